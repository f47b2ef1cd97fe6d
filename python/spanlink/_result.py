"""What a prediction gives."""

from __future__ import annotations

import operator
import reprlib
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property

from ._errors import UsageError
from ._notebook import draw

_brief = reprlib.Repr()
_brief.maxlist, _brief.maxstring = 8, 60


@dataclass(frozen=True)
class Entity:
    """What a cluster refers to."""

    cluster: int
    """Its index in a result's `clusters`."""
    name: str
    """Such as "Harriet Smith" or "the adapter"."""
    type: str | None
    """One of the model's, such as "person". None if the model has none."""
    mentions: int
    """How often it is mentioned."""
    aliases: list[str]
    """Its other names and then its descriptions, each the commonest first."""


@dataclass(frozen=True)
class Edit:
    """`replacement` takes the place of `text[start:end]`, a mention of that cluster."""

    start: int
    end: int
    replacement: str
    cluster: int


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
    """The text with its third-person pronouns replaced by names, where that is safe."""
    entities: list[Entity] = field(default_factory=list, compare=False)
    """One for each cluster."""
    edits: list[Edit] = field(default_factory=list, compare=False)
    """The changes that turn `text` into `resolved`, in order."""
    # Each has a start, an end, a replacement, and where its entity was last named before it.
    _excerpt_edits: list[tuple[int, int, str, int]] = field(default_factory=list, compare=False)

    @cached_property
    def words(self) -> list[str]:
        """The words of all sentences, which `clusters` counts."""
        return [word for sentence in self.sentences for word in sentence]

    def excerpt(self, start: int, end: int) -> str:
        """`text[start:end]`, changed to stand alone.

        Each entity is named where it first comes up in that stretch, and its later pronouns stay.
        As in a slice, `end` may be past the text's.
        """
        if not 0 <= operator.index(start) <= operator.index(end):
            raise UsageError(f"({start}, {end}) is no stretch; an excerpt is of text[start:end]")
        edits, parts, copied = self._excerpt_edits, [], start
        inside = edits[bisect_left(edits, (start,)) : bisect_left(edits, (end,))]
        for first, stop, replacement, last_named in inside:
            if stop <= end and last_named < start:
                parts += [self.text[copied:first], replacement]
                copied = stop
        return "".join([*parts, self.text[copied:end]])

    def __repr__(self) -> str:
        return f"<Result of {_brief.repr(self.text)}: {_brief.repr(self.texts)}>"

    def _repr_html_(self) -> str | None:
        return draw(self.text, self.char_spans)
