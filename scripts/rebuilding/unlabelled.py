"""Passages of raw text, for a teacher model to label."""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

PASSAGE_WORDS = 550
SHORTEST_WORDS = 60
SPARED = 10  # every tenth text is never labelled, and so can measure the students
SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.?!]\n)|(?<=[.?!][\"\u201d]\n)")


def passages(text: str) -> Iterator[str]:
    """They end where both a line and a sentence do."""
    passage = ""
    for part in SENTENCE_END.split(text):
        passage += part
        if len(passage.split()) >= PASSAGE_WORDS:
            yield passage
            passage = ""
    if len(passage.split()) >= SHORTEST_WORDS:
        yield passage


def sample(path: Path, words: int) -> Iterator[str]:
    """JSON Lines with that many words: each text's first passage, then each one's second, and so
    on."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        texts = [json.loads(line) for number, line in enumerate(lines, 1) if number % SPARED]
    cut = [
        [(f"{own['doc_key']}@{at}", text) for at, text in enumerate(passages(own["text"]))]
        for own in texts
    ]
    for key, text in filter(None, chain.from_iterable(zip_longest(*cut))):
        if words <= 0:
            return
        words -= len(text.split())
        yield json.dumps({"doc_key": key, "text": text}, ensure_ascii=False) + "\n"
