"""What a prediction gives."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from functools import cached_property

from ._notebook import draw

_brief = reprlib.Repr()
_brief.maxlist, _brief.maxstring = 8, 60


@dataclass(frozen=True, repr=False)
class Result:
    """A document and its clusters, as plain values that need no model.

    `clusters`, `texts`, `char_spans` and `confidences` are parallel: each has a list for each
    cluster, with its mentions in the order of the text.
    """

    text: str
    """The text as given, or the words joined by spaces."""
    sentences: list[list[str]]
    """The words of each sentence."""
    clusters: list[list[tuple[int, int]]]
    """Each mention's first and last index in `words`, both inclusive."""
    texts: list[list[str]]
    """Each mention's text."""
    char_spans: list[list[tuple[int, int]]]
    """Each mention's `(start, end)`, such that it is `text[start:end]`."""
    confidences: list[list[float]]
    """How sure the model is that each mention belongs to its cluster, from 0 to 1."""
    resolved: str
    """The text with its third-person pronouns replaced by names."""

    @cached_property
    def words(self) -> list[str]:
        """The words of all sentences, which `clusters` counts."""
        return [word for sentence in self.sentences for word in sentence]

    def __repr__(self) -> str:
        return f"<Result of {_brief.repr(self.text)}: {_brief.repr(self.texts)}>"

    def _repr_html_(self) -> str | None:
        return draw(self.text, self.char_spans)
