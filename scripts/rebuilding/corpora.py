"""The files that the models are trained on."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from . import attributes, augment, documents, gap, occupations, people, unlabelled
from .documents import Document
from .workshop import NOT_COMMERCIAL, Settings, Workshop


def ontogum(shop: Workshop, split: str, *, every_genre: bool = False) -> Path:
    def make() -> Iterator[Document]:
        read = documents.read(shop.data / "ontogum" / f"{split}.jsonl")
        usable = [own for own in read if every_genre or not NOT_COMMERCIAL.match(own.key)]
        return attributes.with_gum_attributes(usable, shop.data / "gum" / f"{split}.conllu.gz")

    return shop.documents(f"ontogum-{split}{'-whole' if every_genre else ''}", make)


def litbank(shop: Workshop, split: str, describer: Path) -> Path:
    """With its own types and names. The model `describer` gives the other attributes."""
    path = shop.data / "litbank" / f"{split}.jsonl"
    given = ("--mentions-field", "clusters")
    described = shop.predict(f"litbank-{split}-described", describer, path, {}, *given)

    def make() -> Iterator[Document]:
        for gold, own in zip(documents.read(path), documents.read(described), strict=True):
            both = replace(gold, attributes=own.attributes)
            yield attributes.with_litbank_attributes(both, shop.data / "litbank" / "mentions")

    return shop.documents(f"litbank-{split}", make)


def gap_texts(shop: Workshop) -> tuple[list[gap.Passage], Path]:
    """GAP's development set, which is for training."""
    passages = gap.read(shop.data / "gap" / "gap-development.tsv")
    return passages, shop.lines("gap-texts.jsonl", lambda: gap.text_lines(passages))


def gap_passages(shop: Workshop, finder: Path) -> Path:
    """The model `finder` says where the names' mentions start and end."""
    passages, texts = gap_texts(shop)
    settings = {"model.singletons": "true", "precision": "int8"}
    found = shop.predict("gap-mentions", finder, texts, settings)
    return shop.documents("gap", lambda: map(gap.partly_labelled, passages, documents.read(found)))


@dataclass(frozen=True)
class Variants:
    """Files with several variants of each document. With a weight of 1 / epochs, a run sees each
    variant once."""

    shop: Workshop
    named_in: tuple[Path, ...]  # the corpora whose names are swapped in

    def make(self, name: str, corpus: Path, copies: int) -> Path:
        def varied() -> Iterator[Document]:
            chance, names = random.Random(name), names_in(self.named_in)
            for whole in list(documents.read(corpus)) * copies:
                if whole.partly_labelled and chance.random() < 0.8:
                    whole = augment.from_first_label(whole)
                yield augment.variant(whole, names, augment.Rates(), chance)

        return self.shop.documents(name, varied)


def occupation_excerpts(
    shop: Workshop, name: str, corpora: tuple[Path, ...], against: float
) -> Path:
    """Each comes twice, with occupations and genders drawn anew."""
    read = (own for corpus in corpora * 2 for own in documents.read(corpus))
    return shop.documents(name, lambda: occupations.excerpts(read, against, random.Random(1)))


@cache
def names_in(corpora: tuple[Path, ...]) -> people.Names:
    return people.Names(own for corpus in corpora for own in documents.read(corpus))


def model_labelled(
    shop: Workshop, teacher: Path, sample: unlabelled.Sample, settings: Settings
) -> Path:
    """A sample of one file of unlabelled/, with the teacher's clusters and attributes."""
    name = f"{sample.source}-{sample.words}"
    texts = shop.lines(f"{name}.jsonl", lambda: sample.lines(shop.data / "unlabelled"))
    return shop.predict(f"{name}-labelled", teacher, texts, settings)
