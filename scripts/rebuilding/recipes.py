"""How each bundled model is trained, up to its last stage."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from .attributes import LITBANK_TYPES
from .corpora import Variants, gap_passages, gap_texts, litbank, model_labelled, ontogum
from .unlabelled import Sample
from .workshop import ROOT, Workshop

# While training, short documents need no spare spans. int8 is for speed alone.
WARMING_UP = {"precision": "int8", "model.extra_spans": 0, "model.compact": "false"}
# The teacher misses more mentions than it invents, and a lower threshold evens that out.
LABELLING = {"precision": "int8", "prediction.link_threshold": -0.5}
# Texts with many people get more than their share.
UNLABELLED_WORDS = {
    "audits": 60_000,
    "inquiry": 150_000,
    "newspapers": 90_000,
    "nonfiction": 170_000,
    "novels": 270_000,
    "science": 160_000,
    "travel": 100_000,
}
NOVELS = Sample("novels", 400_000, passage_words=1400)
# en-fiction's first pass over LitBank, in which most documents stay whole.
GENTLY = {
    "training.max_words": 2400,
    "training.learning_rate": 0.0004,
    "training.encoder_learning_rate": 0.00025,
    "model.dropout": 0.15,
}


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


TAUGHT = one_at_a_time(epochs=1, words=1000) | {
    "training.documents_per_step": 2,
    "training.grad_norm": 150,
    "model.dropout": 0.1,
    "model.lexical_dropout": 0.05,
}


def variants_of(shop: Workshop, finder: Path) -> Variants:
    return Variants(shop, (ontogum(shop, "train"), gap_passages(shop, finder)))


def gold_mix(shop: Workshop, finder: Path, weights: tuple[float, float]) -> dict[Path, float]:
    variants = variants_of(shop, finder)
    return {
        variants.make("ontogum-variants", ontogum(shop, "train"), copies=5): weights[0],
        variants.make("gap-variants", gap_passages(shop, finder), copies=3): weights[1],
    }


def on_gold(shop: Workshop, config: str, init: Path, finder: Path) -> Path:
    corpora = gold_mix(shop, finder, (0.2, 0.2))
    dev = ontogum(shop, "dev")
    return shop.train(config, config, corpora, dev=dev, init=init, settings={"precision": "int8"})


def teachers_texts(shop: Workshop, config: str, teacher: Path, percent: int) -> dict[Path, float]:
    """That share of the unlabelled words, with the teacher's labels."""
    variants = variants_of(shop, teacher)
    corpora = {}
    for source, words in UNLABELLED_WORDS.items():
        labelled = model_labelled(shop, teacher, Sample(source, words * percent // 100), LABELLING)
        corpora[variants.make(f"{source}-for-{config}", labelled, copies=1)] = 1.0
    return corpora


def on_teachers_labels(shop: Workshop, config: str, init: Path | None, teacher: Path) -> Path:
    corpora = teachers_texts(shop, config, teacher, percent=100)
    gap = shop.predict("gap-labelled", teacher, gap_texts(shop)[1], LABELLING)
    corpora[variants_of(shop, teacher).make(f"gap-for-{config}", gap, copies=1)] = 1.0
    dev = ontogum(shop, "dev")
    return shop.train(
        f"{config}-taught", config, corpora, dev=dev, init=init, settings=WARMING_UP | TAUGHT
    )


def rebuilt_or_bundled(shop: Workshop, name: str) -> Path:
    """If rebuilt, as it was before its last stage."""
    rebuilt = shop.folder / "teachers" / name
    return rebuilt if rebuilt.exists() else ROOT / "models" / name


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
    return on_gold(shop, "en-large", plain, plain)


def en(shop: Workshop) -> Path:
    teacher = rebuilt_or_bundled(shop, "en-large")
    return on_gold(shop, "en", on_teachers_labels(shop, "en", None, teacher), teacher)


def en_fast(shop: Workshop) -> Path:
    """Starts from the lowest layers of en."""
    teacher = rebuilt_or_bundled(shop, "en-large")
    taught = on_teachers_labels(shop, "en-fast", rebuilt_or_bundled(shop, "en"), teacher)
    return on_gold(shop, "en-fast", taught, teacher)


def fiction_teacher(shop: Workshop, corpora: dict[Path, float], dev: Path) -> Path:
    """en-large, taught LitBank's scheme. It is not bundled."""
    settings = {
        "precision": "int8",
        "model.entity_types": ",".join(LITBANK_TYPES.values()),
        "model.singletons": "true",
        "model.mention_loss": 1,
        "model.spans_per_word": 0.2,
        "model.extra_spans": 0,
        "prediction.mention_threshold": 0,
        "training.epochs": 3,
        "training.max_words": 1400,
        "training.documents_per_step": 2,
        "training.learning_rate": 0.0006,
        "training.encoder_learning_rate": 0.0004,
    }
    init = rebuilt_or_bundled(shop, "en-large")
    return shop.train("fiction-teacher", "en-large", corpora, dev=dev, init=init, settings=settings)


def en_fiction(shop: Workshop) -> Path:
    describer = rebuilt_or_bundled(shop, "en-fast")
    gold, dev = litbank(shop, "train", describer), litbank(shop, "dev", describer)
    variants = Variants(shop, (gold,))
    corpora = {variants.make("litbank-variants", gold, copies=4): 1 / 4}
    teacher = fiction_teacher(shop, corpora, dev)
    labelled = model_labelled(shop, teacher, NOVELS, {"precision": "int8"})
    taught = shop.train(
        "en-fiction-taught",
        "en-fiction",
        {variants.make("novels-for-en-fiction", labelled, copies=1): 1},
        dev=dev,
        init=rebuilt_or_bundled(shop, "en"),
        settings=WARMING_UP
        | TAUGHT
        | {"training.max_words": 2000, "training.documents_per_step": 1},
    )
    int8 = {"precision": "int8"}
    whole = shop.train(
        "en-fiction-whole", "en-fiction", corpora, dev=dev, init=taught, settings=int8 | GENTLY
    )
    return shop.train("en-fiction", "en-fiction", corpora, dev=dev, init=whole, settings=int8)


RECIPES: dict[str, Callable[[Workshop], Path]] = {
    "en-large": en_large,
    "en": en,
    "en-fast": en_fast,
    "en-fiction": en_fiction,
}
