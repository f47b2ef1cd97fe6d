"""Loading a model, and predicting with it."""

from __future__ import annotations

import json
import operator
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import repeat
from typing import Any, NoReturn, overload

from . import _documents, _shared
from ._documents import MARKUPS, Text, Words
from ._errors import UsageError
from ._result import Result
from ._shared import Recipe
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
        name: "en", "en-fast", "en-large", "en-fiction", a run's folder, a model folder or its
            tarball, OWNER/NAME on the hub, or an AllenNLP model.tar.gz.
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

    model = _unpickled(os.fspath(name), Recipe(_anchored(path), tuple(options)))
    model._own = worker = Recipe(path, tuple(options)).load()
    weakref.finalize(model, worker.close).atexit = False
    return model


def _anchored(name: bytes) -> bytes:
    """Another process may have another working directory. A folder of texts called "en" is no
    model."""
    signs = (b"model.safetensors", b"model.tar.gz", b"log.jsonl", b"best/config.json")
    is_path = os.path.isfile(name) or any(os.path.isfile(os.path.join(name, s)) for s in signs)
    return os.path.abspath(name) if is_path else name


def _unpickled(name: str, recipe: Recipe) -> Model:
    model = Model.__new__(Model)
    model._name, model._recipe, model._own = name, recipe, None
    return model


class Model:
    """A loaded model, from `spanlink.load`. Threads may share it, and their calls take turns.

    It pickles as its name and options. The copies in a process share one model, which loads when
    the first of them predicts.
    """

    _name: str
    _recipe: Recipe
    _own: Worker | None  # None in a copy

    @property
    def _worker(self) -> Worker:
        return self._own or _shared.worker_for(self._recipe)

    def __init__(self, *_arguments: NoReturn) -> None:
        raise TypeError('a Model comes from spanlink.load, such as spanlink.load("en")')

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        text: str,
        /,
        *,
        batch_size: int | None = None,
        markup: str | None = None,
        mentions: Iterable[Any] | None = None,
    ) -> Result: ...
    @overload
    def predict(
        self,
        texts: Iterable[str],
        /,
        *,
        batch_size: int | None = None,
        markup: str | None = None,
        mentions: Iterable[Iterable[Any] | None] | None = None,
    ) -> Iterator[Result]: ...
    def predict(
        self,
        texts: str | Iterable[str],
        /,
        *,
        batch_size: int | None = None,
        markup: str | None = None,
        mentions: Iterable[Any] | None = None,
    ) -> Result | Iterator[Result]:
        """Finds the clusters of an English text, or lazily and in order those of many.

        Texts go faster several at a time, and `batch_size` is the most that are read ahead. For a
        list it is 64, or 1,024 on a GPU. For an iterator it is 1, as the next text may be slow.
        A text that is refused raises its error in its turn, and the iterator can then go on.

        `markup` is "markdown" or "html", of which only the prose is read, or "transcript", for
        lines of "Name: text". With `mentions`, each `(start, end)` in characters, just those are
        clustered. Many texts take a list of them for each.
        """
        if markup is not None and markup not in MARKUPS:
            raise UsageError(f"markup is {markup!r}; it takes {', '.join(map(repr, MARKUPS))}")
        if batch_size is not None and operator.index(batch_size) < 1:
            raise UsageError(f"batch_size is {batch_size}; it should be 1 or more")
        if isinstance(texts, str):
            return self._run([Text(texts, "text", markup, mentions)])[0]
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
        if isinstance(texts, Sized) and isinstance(mentions, Sized) and len(texts) != len(mentions):
            raise UsageError(f"mentions has {len(mentions)} lists for {len(texts)} texts")
        return Stream(texts, batch_size, self._run, on_gpu, _maker(markup, mentions))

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
        if self._own:
            self._own.close()
        else:
            _shared.close(self._recipe)

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Model {self._name!r}{', closed' if self._own and self._own.refusal else ''}>"

    def __reduce__(self) -> tuple[Callable[[str, Recipe], Model], tuple[str, Recipe]]:
        return _unpickled, (self._name, self._recipe)

    def _run(self, sources: Sequence[Text | Words]) -> list[Result]:
        worker = self._worker
        return worker.run(lambda: _documents.predict(worker.model, sources))


def _maker(markup: str | None, mentions: Iterable[Any] | None) -> Callable[[str, str], Text]:
    lists = repeat(None) if mentions is None else iter(mentions)

    def make(text: str, place: str) -> Text:
        for own in lists:
            return Text(text, place, markup, own)
        raise UsageError(f"mentions has no list for {place}; give one for each text")

    return make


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
