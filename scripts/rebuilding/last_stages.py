"""Each model's last epoch. It comes when all have had their recipes, since they label for each
other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from .corpora import gap_passages, litbank, occupation_excerpts, ontogum
from .recipes import gold_mix, rebuilt_or_bundled, teachers_texts
from .workshop import Workshop

ONE_EPOCH = {"precision": "int8", "training.epochs": 1}
# Most documents are a sentence or two, and the model should move little.
NUDGING = ONE_EPOCH | {
    "training.documents_per_step": 32,
    "training.learning_rate": 0.0001,
    "training.encoder_learning_rate": 0.00015,
}
RETAUGHT = ONE_EPOCH | {
    "training.documents_per_step": 8,
    "training.learning_rate": 0.0005,
    "training.encoder_learning_rate": 0.0004,
}


def excerpts(shop: Workshop, against: float) -> Path:
    corpora = (
        ontogum(shop, "train"),
        gap_passages(shop, rebuilt_or_bundled(shop, "en")),
        litbank(shop, "train", rebuilt_or_bundled(shop, "en-fast")),
    )
    return occupation_excerpts(shop, f"occupations-{against}", corpora, against)


def against_stereotypes(config: str, shop: Workshop, init: Path) -> Path:
    corpora = gold_mix(shop, init, (0.2, 0.2)) | {excerpts(shop, against=0.7): 0.5}
    dev = ontogum(shop, "dev")
    return shop.train(f"{config}-last", config, corpora, dev=dev, init=init, settings=NUDGING)


def en_large(shop: Workshop, init: Path) -> Path:
    """Learns from its student's labels."""
    student = rebuilt_or_bundled(shop, "en")
    corpora = gold_mix(shop, student, (0.3, 0.1)) | {excerpts(shop, against=0): 0.25}
    corpora |= teachers_texts(shop, "en-large", student, percent=30)
    dev = ontogum(shop, "dev")
    return shop.train("en-large-last", "en-large", corpora, dev=dev, init=init, settings=RETAUGHT)


LAST_STAGES: dict[str, Callable[[Workshop, Path], Path]] = {
    "en-large": en_large,
    "en": partial(against_stereotypes, "en"),
    "en-fast": partial(against_stereotypes, "en-fast"),
}
