"""GAP: passages with one pronoun and two names, as training documents and as a measure."""

from __future__ import annotations

import csv
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .documents import Document, Span
from .people import POSSESSIVE

# No word of a name's own phrase, before the name, is one of these.
LINKING = {"of", "and", "or", "with", "by", "to", "for", "in", "from", "that", "who", ",", "("}


@dataclass(frozen=True)
class Passage:
    key: str
    text: str
    pronoun: Span  # these count characters, and their ends are exclusive
    names: tuple[Span, Span]
    corefers: tuple[bool, bool]


def read(path: Path) -> list[Passage]:
    def span(row: dict[str, str], column: str) -> Span:
        start = int(row[f"{column}-offset"])
        return start, start + len(row[column])

    with path.open(encoding="utf-8", newline="") as file:
        return [
            Passage(
                row["ID"],
                row["Text"],
                span(row, "Pronoun"),
                (span(row, "A"), span(row, "B")),
                (row["A-coref"] == "TRUE", row["B-coref"] == "TRUE"),
            )
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]


def text_lines(passages: list[Passage]) -> Iterator[str]:
    return (json.dumps({"doc_key": own.key, "text": own.text}) + "\n" for own in passages)


def nests(a: Span, b: Span) -> bool:
    return (a[0] <= b[0] and b[1] <= a[1]) or (b[0] <= a[0] and a[1] <= b[1])


def f1(passages: list[Passage], predictions: Path) -> float:
    """A name is chosen when a mention in the pronoun's cluster holds it or lies in it, and does
    not do so for the other name too."""
    counts: Counter[tuple[bool, bool]] = Counter()
    with predictions.open(encoding="utf-8") as lines:
        for passage, line in zip(passages, lines, strict=True):
            clusters = json.loads(line)["char_spans"]
            own: list[Span] = next(
                (spans for spans in clusters if list(passage.pronoun) in spans), []
            )
            for name, other, right in zip(
                passage.names, passage.names[::-1], passage.corefers, strict=True
            ):
                counts[any(nests(m, name) and not nests(m, other) for m in own), right] += 1
    hits = 2 * counts[True, True]
    return hits / (hits + counts[True, False] + counts[False, True])


def word_span(document: Document, text: str, characters: Span) -> Span:
    """The words keep every character but white space, so those before a place can be counted."""
    first, end = (len("".join(text[:place].split())) for place in characters)
    inside, seen = [], 0
    for at, word in enumerate(document.words):
        if seen < end and seen + len(word.text) > first:
            inside.append(at)
        seen += len(word.text)
    return inside[0], inside[-1]


def whole_mention(document: Document, name: Span) -> Span:
    """GAP marks a bare name, where the OntoNotes scheme has its title and its 's too. The
    document's clusters are a model's, which knows how far such a phrase goes."""
    start, end = name
    words = document.words
    if end + 1 < len(words) and words[end + 1].text in POSSESSIVE:
        end += 1
    found = [
        span
        for cluster in document.clusters
        for span in cluster
        if span[0] <= start
        and span[1] >= name[1]
        and not LINKING & {word.text for word in words[span[0] : start]}
        and all(
            word.text[0].isupper() or word.text == "'s" for word in words[end + 1 : span[1] + 1]
        )
    ]
    return min(found, key=lambda span: span[1] - span[0], default=(start, end))


def partly_labelled(passage: Passage, predicted: Document) -> Document:
    pronoun = word_span(predicted, passage.text, passage.pronoun)
    bare = [word_span(predicted, passage.text, name) for name in passage.names]
    names = [whole_mention(predicted, name) for name in bare]
    if names[0] == names[1]:
        names = bare
    right = [name for name, corefers in zip(names, passage.corefers, strict=True) if corefers]
    clusters = [sorted([pronoun, *right]), *([name] for name in names if name not in right)]
    return replace(predicted, clusters=clusters, attributes={}, partly_labelled=True)
