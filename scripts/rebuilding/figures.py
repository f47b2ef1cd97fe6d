"""The figures of a model's card, on the development sets."""

from __future__ import annotations

import json
from pathlib import Path

from . import documents, gap, winobias
from .corpora import ontogum
from .workshop import Workshop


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


def measure(shop: Workshop, model: str) -> dict[str, float]:
    """Each is from 0 to 1. The workshop's folder must be new."""
    return evaluation(shop, model, ontogum(shop, "dev", every_genre=True), "OntoGUM") | {
        "GAP, F1": gap_f1(shop, model),
        "WinoBias, with the stereotype": winobias_accuracy(shop, model, "pro"),
        "WinoBias, against it": winobias_accuracy(shop, model, "anti"),
    }
