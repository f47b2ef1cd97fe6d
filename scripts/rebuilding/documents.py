"""Labelled documents in spanlink's JSON Lines, and edits that keep their labels in place."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path

Span = tuple[int, int]


@dataclass(frozen=True)
class Word:
    text: str
    sentence: int
    speaker: str = "-"


@dataclass(frozen=True)
class Attributes:
    head: int | None = None
    type: str | None = None
    number: str | None = None
    form: str | None = None


@dataclass(frozen=True)
class Document:
    key: str
    words: list[Word]
    clusters: list[list[Span]]
    attributes: dict[Span, Attributes] = field(default_factory=dict)
    partly_labelled: bool = False

    def texts(self, span: Span) -> list[str]:
        return [word.text for word in self.words[span[0] : span[1] + 1]]


def parse(line: str) -> Document:
    record = json.loads(line)
    sentences = record["sentences"]
    speakers = record.get("speakers") or [["-"] * len(sentence) for sentence in sentences]
    return Document(
        record["doc_key"],
        [
            Word(text, number, speaker)
            for number, sentence in enumerate(sentences)
            for text, speaker in zip(sentence, speakers[number], strict=True)
        ],
        [[(start, end) for start, end in cluster] for cluster in record["clusters"]],
        {
            tuple(item.pop("span")): Attributes(**item)
            for item in record.get("mention_attributes", [])
        },
        record.get("partly_labelled", False),
    )


def line_of(document: Document) -> str:
    sentences = [list(words) for _, words in groupby(document.words, lambda word: word.sentence)]
    record: dict[str, object] = {
        "doc_key": document.key,
        "sentences": [[word.text for word in sentence] for sentence in sentences],
        "clusters": document.clusters,
    }
    if any(word.speaker != "-" for word in document.words):
        record["speakers"] = [[word.speaker for word in sentence] for sentence in sentences]
    if document.partly_labelled:
        record["partly_labelled"] = True
    if document.attributes:
        record["mention_attributes"] = [
            {"span": span} | {key: value for key, value in vars(own).items() if value is not None}
            for span, own in sorted(document.attributes.items())
        ]
    return json.dumps(record, ensure_ascii=False) + "\n"


def read(path: Path) -> Iterator[Document]:
    with path.open(encoding="utf-8") as lines:
        yield from map(parse, lines)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """The file appears whole or not at all, so one that exists need not be made again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    with unfinished.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    unfinished.replace(path)


def write(path: Path, documents: Iterable[Document]) -> None:
    write_lines(path, map(line_of, documents))


def rewritten(
    document: Document, replacements: Sequence[Sequence[Word]], *, spans_grow: bool = False
) -> Document:
    """Puts a list of words in each word's place. Unless `spans_grow`, a span starts at the last
    word of a list, so words can go before it. It shrinks to those of its words that are left."""
    ends = list(accumulate(map(len, replacements)))

    def moved(span: Span) -> Span | None:
        left = [word for word in range(span[0], span[1] + 1) if replacements[word]]
        if not left:
            return None
        taken = len(replacements[left[0]]) if spans_grow else 1
        return ends[left[0]] - taken, ends[left[-1]] - 1

    attributes = {}
    for span, own in document.attributes.items():
        head = None if own.head is None else moved((own.head, own.head))
        if new := moved(span):
            attributes[new] = replace(own, head=head[0] if head else None)
    clusters = [sorted(set(filter(None, map(moved, cluster)))) for cluster in document.clusters]
    return replace(
        document,
        words=[word for words in replacements for word in words],
        clusters=[cluster for cluster in clusters if cluster],
        attributes=attributes,
    )


def respelled(document: Document, texts: Iterable[str]) -> Document:
    words = [replace(word, text=text) for word, text in zip(document.words, texts, strict=True)]
    return replace(document, words=words)


def excerpt(document: Document, sentences: range) -> Document:
    kept = [[word] if word.sentence in sentences else [] for word in document.words]
    return rewritten(document, kept)
