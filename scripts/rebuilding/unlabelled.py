"""Passages of raw text, for a teacher model to label."""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

SHORTEST_WORDS = 60
SPARED = 10  # every tenth text is never labelled, and so can measure the students
SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.?!]\n)|(?<=[.?!][\"\u201d]\n)")


def passages(text: str, words: int) -> Iterator[str]:
    """They end where both a line and a sentence do."""
    passage = ""
    for part in SENTENCE_END.split(text):
        passage += part
        if len(passage.split()) >= words:
            yield passage
            passage = ""
    if len(passage.split()) >= SHORTEST_WORDS:
        yield passage


@dataclass(frozen=True)
class Sample:
    source: str
    words: int
    passage_words: int = 550

    def lines(self, folder: Path) -> Iterator[str]:
        """JSON Lines: each text's first passage, then each one's second, and so on."""
        with gzip.open(folder / f"{self.source}.jsonl.gz", "rt", encoding="utf-8") as lines:
            texts = [json.loads(line) for number, line in enumerate(lines, 1) if number % SPARED]
        cut = [
            [
                (f"{own['doc_key']}@{at}", text)
                for at, text in enumerate(passages(own["text"], self.passage_words))
            ]
            for own in texts
        ]
        left = self.words
        for key, text in filter(None, chain.from_iterable(zip_longest(*cut))):
            if left <= 0:
                return
            left -= len(text.split())
            yield json.dumps({"doc_key": key, "text": text}, ensure_ascii=False) + "\n"
