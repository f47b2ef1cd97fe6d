"""Mentions' attributes, from GUM's trees and entities and from LitBank's tables of mentions."""

from __future__ import annotations

import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .documents import Attributes, Document, Span

QUANTIFIERS = {"each", "every", "any", "no", "neither", "either", "none"}
QUANTIFIED = re.compile(r"(every|any|no)(one|body|thing)|(who|what|which)ever")
NUMBERS = {"Sing": "singular", "Plur": "plural", "Ptan": "plural"}
LITBANK_TYPES = {
    "PER": "person",
    "FAC": "facility",
    "GPE": "geopolitical",
    "LOC": "location",
    "ORG": "organization",
    "VEH": "vehicle",
}


@dataclass(frozen=True)
class Token:
    text: str
    tag: str
    features: dict[str, str]
    parent: int  # counted from the document's start; -1 for a sentence's root
    relation: str
    entities: str


def pairs(column: str) -> dict[str, str]:
    return dict(item.split("=", 1) for item in column.split("|") if "=" in item)


def read_trees(path: Path) -> Iterator[tuple[str, list[Token]]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        documents = file.read().split("# newdoc id = ")[1:]
    for document in documents:
        name, *lines = document.split("\n")
        tokens: list[Token] = []
        for row in (line.split("\t") for line in lines):
            if row[0].isdigit():
                parent = len(tokens) + int(row[6]) - int(row[0]) if int(row[6]) else -1
                entities = pairs(row[9]).get("Entity", "")
                tokens.append(Token(row[1], row[3], pairs(row[5]), parent, row[7], entities))
        yield name, tokens


def entity_types(tokens: list[Token]) -> dict[Span, str]:
    types = {}
    opened = defaultdict(list)
    for at, token in enumerate(tokens):
        for entity, kind, closes, closed in re.findall(
            r"\((\d+)-([a-z]+)[^()]*(\))?|(\d+)\)", token.entities
        ):
            if entity:
                opened[entity].append((at, kind))
            if (closes or closed) and opened[entity or closed]:
                start, own = opened[entity or closed].pop()
                types[start, at] = own
    return types


def head_of(tokens: list[Token], span: Span) -> int:
    def depth(word: int) -> int:
        return 0 if word < 0 else 1 + depth(tokens[word].parent)

    words = range(span[0], span[1] + 1)
    return min(words, key=lambda word: (tokens[word].tag == "PUNCT", depth(word)))


def describe(tokens: list[Token], span: Span, kind: str | None) -> Attributes:
    at = head_of(tokens, span)
    head = tokens[at]
    children = [token for token in tokens[span[0] : span[1] + 1] if token.parent == at]
    joined = any(token.relation == "conj" for token in children) and head.tag != "VERB"
    has_and = any(token.text.lower() == "and" for token in tokens[span[0] : span[1] + 1])
    number = "plural" if joined and has_and else NUMBERS.get(head.features.get("Number", ""))
    quantifying = {token.text.lower() for token in children if token.relation == "det"}
    if QUANTIFIED.fullmatch(head.text.lower()) or QUANTIFIERS & {head.text.lower(), *quantifying}:
        form = "quantified"
    elif head.tag in ("PRON", "DET") and not joined:
        form = "possessive" if "Poss" in head.features else "pronoun"
    else:
        form = "name" if head.tag == "PROPN" else "description"
    return Attributes(at, kind, number, form)


def with_gum_attributes(documents: list[Document], trees: Path) -> Iterator[Document]:
    """For every mention of GUM's own layer, singletons too, and of OntoGUM's."""
    by_name = dict(read_trees(trees))
    for document in documents:
        tokens = by_name[document.key.removesuffix("_0")]
        if len(tokens) != len(document.words):
            raise ValueError(f"{trees}: {document.key} has other words than in OntoGUM")
        types = entity_types(tokens)
        spans = {span for cluster in document.clusters for span in cluster} | types.keys()
        attributes = {span: describe(tokens, span, types.get(span)) for span in spans}
        yield replace(document, attributes=attributes)


def with_litbank_attributes(document: Document, tables: Path) -> Document:
    """LitBank has no heads or numbers, and does not tell possessives or quantifiers apart. So only
    its names get a form, and the rest of what the document has stays."""
    starts: dict[int, int] = {}
    for at, word in enumerate(document.words):
        starts.setdefault(word.sentence, at)
    attributes = dict(document.attributes)
    table = tables / f"{document.key.removesuffix('_0')}.ann"
    for row in (line.split("\t") for line in table.read_text("utf-8").splitlines()):
        if row[0] == "MENTION":
            span = (starts[int(row[2])] + int(row[3]), starts[int(row[4])] + int(row[5]))
            known = attributes.get(span, Attributes())
            form = "name" if row[8] == "PROP" else known.form
            attributes[span] = replace(known, type=LITBANK_TYPES[row[7]], form=form)
    return replace(document, attributes=attributes)
