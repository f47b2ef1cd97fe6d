"""The figures of a model's card, on the development sets."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from . import attributes, documents, gap, winobias
from .corpora import ontogum
from .workshop import NOT_COMMERCIAL, Workshop


def evaluation(shop: Workshop, model: str, dev: Path, name: str) -> dict[str, float]:
    scores = json.loads(shop.run("evaluate", model, dev, "--json", *shop.flags))
    figures = {f"{name}, CoNLL F1": scores["coref_f1"]}
    for metric in ("muc", "bcub", "ceafe", "mentions"):
        figures[f"{name}, {metric} F1"] = scores[metric]["f1"]
    for kind, own in scores.get("attributes", {}).items():
        figures[f"{name}, right {kind}"] = own["accuracy"]
    return figures


def gap_f1(shop: Workshop, model: str) -> float:
    passages = gap.read(shop.data / "gap" / "gap-validation.tsv")
    texts = shop.lines("gap-validation.jsonl", lambda: gap.text_lines(passages))
    return gap.f1(passages, shop.predict("gap-predicted", model, texts, {}))


def winobias_accuracy(shop: Workshop, model: str, side: str) -> float:
    conll = shop.lines(f"{side}.conll", lambda: winobias.conll_lines(shop.data / "winobias", side))
    key = shop.lines(f"{side}.jsonl", lambda: [shop.run("convert", conll)])
    response = shop.predict(f"{side}-predicted", model, key, {})
    pairs = list(zip(documents.read(key), documents.read(response), strict=True))
    return sum(winobias.is_right(*pair) for pair in pairs) / len(pairs)


def on_ontogum(shop: Workshop, model: str) -> dict[str, float]:
    dev = ontogum(shop, "dev", every_genre=True)
    if not any(NOT_COMMERCIAL.match(own.key) for own in documents.read(dev)):
        print(
            "warning: OntoGUM lacks five of the cards' genres; run fetch-corpora with --whole-dev",
            file=sys.stderr,
        )
    return evaluation(shop, model, dev, "OntoGUM")


def on_litbank(shop: Workshop, model: str) -> dict[str, float]:
    """Its forms are all names, so only its types say anything."""
    folder = shop.data / "litbank"
    typed = (
        attributes.with_litbank_attributes(own, folder / "mentions")
        for own in documents.read(folder / "dev.jsonl")
    )
    figures = evaluation(shop, model, shop.documents("litbank-dev", lambda: typed), "LitBank")
    return {name: figure for name, figure in figures.items() if not name.endswith("right form")}


def measure(shop: Workshop, model: str, *, litbank: bool) -> dict[str, float]:
    """Each is from 0 to 1. The workshop's folder must be new."""
    return (on_litbank if litbank else on_ontogum)(shop, model) | {
        "GAP, F1": gap_f1(shop, model),
        "WinoBias, with the stereotype": winobias_accuracy(shop, model, "pro"),
        "WinoBias, against it": winobias_accuracy(shop, model, "anti"),
    }
