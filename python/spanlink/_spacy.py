"""The spaCy component, which spaCy finds through the package's entry point."""

# spaCy evaluates the factory's annotations, so they must be valid in Python 3.9.
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Optional, Union

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import raise_error

from ._errors import Error
from ._model import Model, load
from ._result import Result


class Component:
    """Puts each cluster in doc.spans[f"{prefix}_{N}"], with N from 1."""

    def __init__(self, name: str, model: str, options: dict[str, Any], prefix: str) -> None:
        self.name = name
        self._on_error: Callable[..., object] = raise_error
        self._source, self._options, self._prefix = model, options, prefix
        self._loaded: Optional[Model] = None
        self._model()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self._model().predict(doc.text))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        waiting: deque[Doc] = deque()

        def texts() -> Iterator[str]:
            for doc in docs:
                waiting.append(doc)
                yield doc.text

        results = self._model().predict(texts(), batch_size=batch_size)
        while True:
            try:
                for result in results:
                    yield self._annotate(waiting.popleft(), result)
                return
            except Error as error:
                if not waiting:  # it came from an earlier component
                    raise
                self._on_error(self.name, self, [waiting.popleft()], error)

    def get_error_handler(self) -> Callable[..., object]:
        return self._on_error

    def set_error_handler(self, handler: Callable[..., object]) -> None:
        self._on_error = handler

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": None}

    def _model(self) -> Model:
        """A pickled component loads the model again when it is first used."""
        if not self._loaded:
            self._loaded = load(self._source, **self._options)
        return self._loaded

    def _annotate(self, doc: Doc, result: Result) -> Doc:
        for key in list(doc.spans):
            if re.fullmatch(rf"{re.escape(self._prefix)}_\d+", key):
                del doc.spans[key]
        for index, cluster in enumerate(result.char_spans):
            key = f"{self._prefix}_{index + 1}"
            # A mention that ends inside one of spaCy's tokens takes the whole token.
            spans = [doc.char_span(start, end, alignment_mode="expand") for start, end in cluster]
            exact = [list(span) for span in cluster]
            attrs = {"char_spans": exact, "confidences": result.confidences[index]}
            doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs=attrs)
        return doc


def create(
    nlp: Language,
    name: str,
    model: str,
    budget: Union[int, str, None],
    device: str,
    threads: Optional[int],
    words: Optional[int],
    wait: bool,
    settings: dict[str, Any],
    prefix: str,
) -> Component:
    resources = {"budget": budget, "device": device, "threads": threads, "words": words}
    return Component(name, model, {**resources, "wait": wait, "settings": settings}, prefix)


Language.factory(
    "spanlink",
    assigns=["doc.spans"],
    default_config={
        "model": "en",
        "budget": None,
        "device": "auto",
        "threads": None,
        "words": None,
        "wait": False,
        "settings": {},
        "prefix": "coref_clusters",
    },
    func=create,
)
