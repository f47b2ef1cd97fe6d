"""Variants of labelled documents, each aimed at a kind of text that the corpora lack."""

from __future__ import annotations

import random
import re
from collections import Counter
from dataclasses import dataclass, replace

from . import people
from .documents import Attributes, Document, Word, excerpt, respelled, rewritten

STOPS = {".", "?", "!", ","}


@dataclass(frozen=True)
class Rates:
    """The share of variants that get each change."""

    names: float = 0.3
    genders: float = 0.4
    clashing_genders: float = 0.12  # of GAP's
    lower_case: float = 0.07
    no_stops: float = 0.05
    speaker_lines: float = 0.3  # of those with several speakers
    no_speakers: float = 0.3


def without_stops(document: Document) -> Document:
    """A splitter cannot find the ends of such sentences, so a few at a time are one."""
    kept = [
        [] if word.text in STOPS else [replace(word, sentence=word.sentence // 3)]
        for word in document.words
    ]
    return rewritten(document, kept)


def without_speakers(document: Document) -> Document:
    return replace(document, words=[replace(word, speaker="-") for word in document.words])


def cluster_of_speaker(document: Document, speaker: str, name: list[str]) -> int | None:
    votes = Counter(
        number
        for number, cluster in enumerate(document.clusters)
        for span in cluster
        if document.texts(span) == name
        or (document.texts(span) in (["I"], ["my"]) and document.words[span[0]].speaker == speaker)
    )
    return votes.most_common(1)[0][0] if votes else None


def with_speaker_lines(document: Document) -> Document:
    """Starts each turn with "Name :", and makes that name a mention of its speaker."""
    replacements: list[list[Word]] = []
    labels = []
    length = 0
    for at, word in enumerate(document.words):
        before = document.words[at - 1] if at else Word("", -1)
        name = re.findall(r"[A-Z][a-z]*|\d+", word.speaker)
        turns = name and word.speaker != before.speaker and word.sentence != before.sentence
        added = [replace(word, text=text) for text in (*name, ":")] if turns else []
        if turns:
            labels.append((word.speaker, name, (length, length + len(name) - 1)))
        replacements.append([*added, word])
        length += len(added) + 1
    result = rewritten(document, replacements)
    clusters, attributes = list(result.clusters), dict(result.attributes)
    numbers: dict[str, int | None] = {}
    for speaker, name, span in labels:
        if speaker not in numbers:
            numbers[speaker] = cluster_of_speaker(result, speaker, name)
        if (number := numbers[speaker]) is None:
            number = numbers[speaker] = len(clusters)
            clusters.append([])
        clusters[number] = sorted([*clusters[number], span])
        attributes[span] = Attributes(span[0], "person", "singular", "name")
    return replace(result, clusters=clusters, attributes=attributes)


def variant(
    document: Document, names: people.Names, rates: Rates, chance: random.Random
) -> Document:
    speakers = {word.speaker for word in document.words} - {"-"}
    if len(speakers) > 1 and chance.random() < rates.speaker_lines:
        document = with_speaker_lines(document)
    if chance.random() < rates.no_speakers:
        document = without_speakers(document)
    draw = chance.random()
    if draw < rates.genders + rates.names:
        document = people.with_other_names(
            document, names, chance, other_genders=draw < rates.genders
        )
    if document.partly_labelled and chance.random() < rates.clashing_genders:
        document = people.with_clashing_gender(document, names, chance)
    if chance.random() < rates.lower_case:
        document = respelled(document, (word.text.lower() for word in document.words))
    if chance.random() < rates.no_stops:
        document = without_stops(document)
    return document


def from_first_label(document: Document) -> Document:
    """Leaves out the sentences before a partly labelled document's first mention, which teach
    nothing and take time."""
    first = document.words[min(span[0] for cluster in document.clusters for span in cluster)]
    return excerpt(document, range(first.sentence, document.words[-1].sentence + 1))
