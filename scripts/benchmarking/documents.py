"""Cuts a corpus into the documents that are timed."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def read(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def words_of(document: Json) -> list[str]:
    return [word for sentence in document["sentences"] for word in sentence]


def word_count(document: Json) -> int:
    return sum(map(len, document["sentences"]))


def joined(documents: list[Json], words: int) -> Json:
    """One document of exactly so many words, from the documents one after another."""
    sentences: list[list[str]] = []
    clusters: list[list[list[int]]] = []
    used = 0
    for document in documents:
        for cluster in document["clusters"]:
            clusters.append([[s + used, e + used] for s, e in cluster if e + used < words])
        for sentence in document["sentences"]:
            sentences.append(sentence[: words - used])
            used += len(sentences[-1])
        if used == words:
            break
    return {"sentences": [s for s in sentences if s], "clusters": [c for c in clusters if c]}


def first(documents: list[Json], words: int) -> list[Json]:
    """The first documents, with the last one cut so that they have at most so many words."""
    chosen = []
    for document in documents:
        if words > 0:
            chosen.append(joined([document], words))
        words -= word_count(document)
    return chosen


def sampled(documents: list[Json], words: int) -> list[Json]:
    """Whole documents from all over the corpus, until they have so many words."""
    chosen = []
    for document in documents[:: max(sum(map(word_count, documents)) // words, 1)]:
        if words > 0:
            chosen.append(document)
        words -= word_count(document)
    return chosen


def as_text(document: Json) -> Json:
    """The words as raw text, without a space before closing punctuation or a clitic."""
    closing = r" (?=(?:[.,;:!?)]|n['’]t|['’](?:s|d|m|ll|re|ve))(?: |$))"
    return {"text": re.sub(closing, "", " ".join(words_of(document)))}


def filling(word_pieces: list[list[int]], pieces: int) -> list[int]:
    """The numbers of the first words that fit in so many pieces, passing over any that do not."""
    chosen = []
    for number, own in enumerate(word_pieces):
        if 0 < len(own) <= pieces:
            chosen.append(number)
            pieces -= len(own)
    return chosen
