"""Loading a model, and predicting with it."""

from __future__ import annotations

import json
import operator
import os
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import NoReturn, overload

from . import _documents
from ._documents import Text, Words
from ._errors import UsageError
from ._result import Result
from ._stream import Stream
from ._strings import c_string
from ._worker import Worker

_BATCH_SIZE = 64
_BATCH_SIZE_ON_A_GPU = 1024


def load(
    name: str | os.PathLike[str],
    *,
    budget: str | int | None = None,
    device: str = "auto",
    threads: int | None = None,
    words: int | None = None,
    wait: bool = False,
    settings: Mapping[str, object] | None = None,
) -> Model:
    """Loads a model. The first use of a bundled one downloads a 500 MB encoder.

    Args:
        name: "en", "en-large", "en-fiction", a run's folder, a model folder or an AllenNLP
            model.tar.gz.
        budget: The most memory for this model, as "2GiB" or in bytes: main memory on the CPU,
            device memory on a GPU. The default is what is free, less a margin.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The default is one a core.
        words: Refuse to load unless a document of about so many words fits the budget.
        wait: Wait until a GPU has room.
        settings: Keys that `spanlink predict --set` takes, such as {"precision": "int8"}.

    Raises:
        BudgetError: The model does not fit.
        UsageError: An option is wrong.
        Error: The model cannot be found or read.
    """
    if not isinstance(settings, (Mapping, type(None))):
        raise TypeError(f"settings should be a dict, but is {type(settings).__name__}")
    named = {"budget": budget, "device": device, "threads": threads, "words": words, "wait": wait}
    given = {key: value for key, value in named.items() if value is not None}
    options = [*_options(given), *_options(settings or {})]
    path = os.fsencode(name if isinstance(name, str) else os.path.abspath(name))
    if b"\0" in path:
        raise UsageError("the model's name has a NUL character in it; remove that")

    model = Model.__new__(Model)
    model._name = os.fspath(name)
    model._worker = worker = Worker()
    weakref.finalize(model, worker.close).atexit = False
    try:
        worker.load(path, options)
    except BaseException:
        worker.close()
        raise
    return model


class Model:
    """A loaded model, from `spanlink.load`. Threads may share it, and their calls take turns."""

    _name: str
    _worker: Worker

    def __init__(self, *_arguments: NoReturn) -> None:
        raise TypeError('a Model comes from spanlink.load, such as spanlink.load("en")')

    @overload
    def predict(self, text: str, /, *, batch_size: int | None = None) -> Result: ...  # type: ignore[overload-overlap]
    @overload
    def predict(
        self, texts: Iterable[str], /, *, batch_size: int | None = None
    ) -> Iterator[Result]: ...
    def predict(
        self, texts: str | Iterable[str], /, *, batch_size: int | None = None
    ) -> Result | Iterator[Result]:
        """Finds the clusters of an English text, or lazily and in order those of many.

        Texts go faster several at a time, and `batch_size` is the most that are read ahead. For a
        list it is 64, or 1,024 on a GPU. For an iterator it is 1, as the next text may be slow.
        A text that is refused raises its error in its turn, and the iterator can then go on.
        """
        if batch_size is not None and operator.index(batch_size) < 1:
            raise UsageError(f"batch_size is {batch_size}; it should be 1 or more")
        if isinstance(texts, str):
            return self._run([Text(texts, "text")])[0]
        if isinstance(texts, (bytes, bytearray, Mapping)) or not isinstance(texts, Iterable):
            hint = "; decode it first" if isinstance(texts, (bytes, bytearray)) else ""
            hint = "; read the file first" if isinstance(texts, os.PathLike) else hint
            raise TypeError(
                f"predict takes a str or an iterable of them, not {type(texts).__name__}{hint}"
            )
        if getattr(texts, "ndim", 1) > 1:
            raise TypeError("predict takes one column of texts, not a whole table")
        on_gpu = not self._worker.on_cpu
        if batch_size is None:
            for_a_list = _BATCH_SIZE_ON_A_GPU if on_gpu else _BATCH_SIZE
            batch_size = for_a_list if isinstance(texts, Sized) else 1
        if _looks_like_words(texts):
            warnings.warn(
                "each of these texts is one word; the words of one document go to predict_words",
                stacklevel=2,
            )
        return Stream(texts, batch_size, self._run, on_gpu)

    def predict_words(
        self,
        sentences: Iterable[Iterable[str]],
        /,
        *,
        speakers: Iterable[str | None | Iterable[str | None]] | None = None,
    ) -> Result:
        """Finds the clusters of one document that is already cut into sentences and words.

        A flat list of words is one sentence. `speakers` has a name, or None, for each sentence or
        for each word.
        """
        return self._run([Words(sentences, speakers)])[0]

    def close(self) -> None:
        """Frees the model's memory now. Calls in other threads end with UsageError."""
        self._worker.close()

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Model {self._name!r}{', closed' if self._worker.refusal else ''}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be pickled or copied; call spanlink.load in each process")

    def _run(self, sources: Sequence[Text | Words]) -> list[Result]:
        worker = self._worker
        return worker.run(lambda: _documents.predict(worker.model, sources))


def _looks_like_words(texts: Iterable[object]) -> bool:
    return (
        isinstance(texts, (list, tuple))
        and len(texts) > 2
        and all(isinstance(text, str) and len(text.split(None, 1)) == 1 for text in texts)
    )


def _options(values: Mapping[str, object], section: str = "") -> Iterator[bytes]:
    """As KEY=VALUE. Sections may nest, as they do in a config."""
    for name, value in values.items():
        key = f"{section}{name}"
        if isinstance(value, Mapping):
            yield from _options(value, f"{key}.")
        else:
            as_json = value is None or isinstance(value, (bool, list, tuple))
            yield c_string(
                f"{key}={json.dumps(value) if as_json else value}", f"the option {key!r}"
            )
