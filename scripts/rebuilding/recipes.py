"""How each bundled model is trained."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from .corpora import Variants, gap_passages, ontogum
from .workshop import Workshop

# While training, short documents need no spare spans. int8 is for speed alone.
WARMING_UP = {"precision": "int8", "model.extra_spans": 0, "model.compact": "false"}


def on_litbank(shop: Workshop, config: str) -> Path:
    """LitBank's scheme is another, but it teaches pronouns and people cheaply."""
    settings = {"model.entity_types": "", "model.singletons": "true", "model.mention_loss": 1}
    return shop.train(
        f"{config}-litbank",
        config,
        {shop.data / "litbank" / "train.jsonl": 1},
        dev=shop.data / "litbank" / "dev.jsonl",
        init=None,
        settings=WARMING_UP | settings | one_at_a_time(epochs=1, words=400),
    )


def one_at_a_time(*, epochs: int, words: int) -> dict[str, object]:
    return {
        "training.epochs": epochs,
        "training.max_words": words,
        "training.documents_per_step": 1,
        "training.grad_norm": 1,
        "training.learning_rate": 0.001,
        "training.encoder_learning_rate": 0.0005,
    }


def en_large(shop: Workshop) -> Path:
    gold, dev = ontogum(shop, "train"), ontogum(shop, "dev")
    plain = shop.train(
        "en-large-ontogum",
        "en-large",
        {gold: 1},
        dev=dev,
        init=on_litbank(shop, "en-large"),
        settings=WARMING_UP | one_at_a_time(epochs=2, words=700),
    )
    passages = gap_passages(shop, plain)
    variants = Variants(shop, (gold, passages))
    corpora = {
        variants.make("ontogum-variants", gold, copies=5): 1 / 5,
        variants.make("gap-variants", passages, copies=3): 1 / 5,
    }
    return shop.train(
        "en-large", "en-large", corpora, dev=dev, init=plain, settings={"precision": "int8"}
    )


RECIPES: dict[str, Callable[[Workshop], Path]] = {"en-large": en_large}
