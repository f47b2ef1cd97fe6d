"""WinoBias, which only measures: nothing is trained on it."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from pathlib import Path

from .documents import Document

SIDES = ("pro", "anti")
NAMES = [f"dev_type{kind}_{side}_stereotype.v4_auto_conll" for kind in (1, 2) for side in SIDES]


def conll_lines(folder: Path, side: str) -> Iterator[str]:
    """Both types of sentence, with or against the stereotype."""
    for name in (name for name in NAMES if side in name):
        with gzip.open(folder / f"{name}.gz", "rt", encoding="utf-8") as file:
            yield file.read().rstrip("\n") + "\n"


def is_right(key: Document, response: Document) -> bool:
    """Its marked mentions end in one cluster."""
    return all(
        any(set(marked) <= set(cluster) for cluster in response.clusters) for marked in key.clusters
    )
