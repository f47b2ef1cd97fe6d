"""Swaps names and genders, so that a model cannot lean on the ones that it has seen."""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .documents import Attributes, Document, Span, respelled

PRONOUNS = {
    **dict.fromkeys(("he", "him", "his", "himself"), "male"),
    **dict.fromkeys(("she", "her", "hers", "herself"), "female"),
}
POSSESSIVE = ("'s", "\u2019s")
INITIAL = re.compile(r"[A-Z]\.?")
OPPOSITE = {"male": "female", "female": "male"}
PAIRS = """he:she himself:herself man:woman men:women boy:girl boys:girls father:mother
    fathers:mothers son:daughter sons:daughters brother:sister brothers:sisters husband:wife
    husbands:wives uncle:aunt nephew:niece grandfather:grandmother grandson:granddaughter dad:mom
    daddy:mommy papa:mama grandpa:grandma boyfriend:girlfriend stepfather:stepmother king:queen
    prince:princess emperor:empress duke:duchess baron:baroness gentleman:lady gentlemen:ladies
    mr:mrs mr.:mrs. sir:madam actor:actress widower:widow male:female guy:gal monk:nun
    chairman:chairwoman spokesman:spokeswoman businessman:businesswoman"""
COUNTERPARTS = {"him": "her", "hers": "his", "ms": "mr", "ms.": "mr.", "lord": "lady"} | {
    a: b for pair in PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])
}
OTHER_TITLES = """the miss dr dr. doctor professor prof. president senator governor judge justice
    chief captain general colonel major minister prime secretary saint st. pope bishop rev. count
    countess earl dame master"""
TITLES = {*COUNTERPARTS, *OTHER_TITLES.split()}
# After one of these, "her" and "his" own nothing.
NOT_OWNED = """a an the to and or but in on at for with from by of as that if when because so up out
    off back about into what how this it he she i you we they not was is again"""


def is_name_word(text: str) -> bool:
    return text.isalpha() and text.istitle() and len(text) > 2 and text.lower() not in TITLES


def gender_among(document: Document, spans: Iterable[Span]) -> str | None:
    votes = Counter(PRONOUNS.get(" ".join(document.texts(span)).lower()) for span in spans)
    del votes[None]
    return votes.most_common(1)[0][0] if votes else None


def bare(mention: list[str]) -> list[str]:
    """The name at a mention's end. A title in the place of a first name becomes ""."""
    texts = [text for text in mention if text not in POSSESSIVE]
    name: list[str] = []
    while texts and (is_name_word(texts[-1]) or (name and INITIAL.fullmatch(texts[-1]))):
        name.insert(0, texts.pop())
    if not name or name[0].lower() in PRONOUNS or {"of", "and"} & set(texts):
        return []
    return ["", *name] if len(name) == 1 and texts and texts[-1].lower() in TITLES else name


def name_mentions(document: Document, kinds: set[str]) -> Iterator[tuple[list[str], str | None]]:
    """The words of each name of these types, with its cluster's gender if that is known.
    A partly labelled document is GAP's, whose names are people of its pronoun's gender."""
    unlisted = Attributes(type="person", form="name") if document.partly_labelled else Attributes()
    everyone = [span for cluster in document.clusters for span in cluster]
    for cluster in document.clusters:
        gender = gender_among(document, everyone if document.partly_labelled else cluster)
        for span in cluster:
            own, texts = document.attributes.get(span, unlisted), document.texts(span)
            if own.form == "name" and own.type in kinds and texts[0].lower() not in PRONOUNS:
                yield texts, gender


def named(document: Document, kinds: set[str]) -> Iterator[tuple[list[str], str | None]]:
    """Those that are plain enough to take apart."""
    for texts, gender in name_mentions(document, kinds):
        if name := bare(texts):
            yield name, gender


def roles(document: Document) -> dict[str, str]:
    """What each word of a name is: a male or female first name, a surname, a place and so on."""
    found: dict[str, str] = {}
    people = list(named(document, {"person"}))
    for kind in ("place", "organization"):
        found |= {name[0]: kind for name, _ in named(document, {kind}) if len(name) == 1}
    found |= {name[0]: gender for name, gender in people if gender and is_name_word(name[0])}
    return found | {name[-1]: "surname" for name, _ in people if len(name) > 1}


def first_of_several(document: Document) -> set[str]:
    return {name[0] for name, _ in named(document, {"person"}) if len(name) > 1}


class Names:
    """The names in the training data, by their roles."""

    def __init__(self, documents: Iterable[Document]) -> None:
        seen, common = defaultdict(set), set()
        for document in documents:
            common |= {word.text.title() for word in document.words if word.text.islower()}
            full = first_of_several(document)
            for word, role in roles(document).items():
                if role not in OPPOSITE or word in full:
                    seen[word].add(role)
        self.role = {
            word: min(own)
            for word, own in sorted(seen.items())
            if len(own) == 1 and word not in common
        }
        self.by_role = defaultdict(list)
        for word, role in self.role.items():
            self.by_role[role].append(word)

    def draw(self, role: str, taken: dict[str, str], chance: random.Random) -> str:
        """Some of the names without a gender start like another, as two real names may."""
        alike = [word for word, own in taken.items() if own == role and len(word) > 5]
        free = [word for word in self.by_role[role] if word not in taken]
        while True:
            word: str = chance.choice(free or self.by_role[role])
            if role not in OPPOSITE and alike and chance.random() < 0.3:
                word = chance.choice(alike)[:4] + word[-chance.randint(2, 4) :].lower()
            if word not in taken or not free:
                taken[word] = role
                return word


def counterpart(document: Document, at: int) -> str:
    text = document.words[at].text
    other = COUNTERPARTS.get(text.lower())
    if text.lower() in ("her", "his"):
        following = "".join(document.texts((at + 1, at + 1))).lower()
        owns = following[:1].isalnum() and following not in NOT_OWNED.split()
        if text.lower() == "her" and (own := document.attributes.get((at, at))) and own.form:
            owns = own.form == "possessive"
        other = ("his" if owns else "him") if text.lower() == "her" else "her" if owns else "hers"
    if text == "Miss":
        other = "mr."
    return text if not other else other.capitalize() if text[0].isupper() else other


def with_other_names(
    document: Document, names: Names, chance: random.Random, *, other_genders: bool
) -> Document:
    """Renames the people and some places. With `other_genders` everyone's gender turns over,
    unless someone's name cannot."""
    own, first_names = roles(document), first_of_several(document)
    taken = {word.text: "" for word in document.words}
    if other_genders:
        own = {word: role for word in taken if (role := names.role.get(word, "")) in OPPOSITE} | own
    new = {}
    for word, role in own.items():
        if role in OPPOSITE and word not in first_names and names.role.get(word) != role:
            new[word] = names.draw("surname", taken, chance)  # which it may well be
        elif role in OPPOSITE:
            new[word] = names.draw(OPPOSITE[role] if other_genders else role, taken, chance)
        elif role == "surname" or chance.random() < 0.4:
            new[word] = names.draw(role, taken, chance)
    stays = any(
        gender and not new.keys() & texts for texts, gender in name_mentions(document, {"person"})
    )
    if other_genders and stays:
        return with_other_names(document, names, chance, other_genders=False)
    return respelled(
        document,
        (
            new.get(word.text) or (counterpart(document, at) if other_genders else word.text)
            for at, word in enumerate(document.words)
        ),
    )


def with_clashing_gender(document: Document, names: Names, chance: random.Random) -> Document:
    """For GAP: gives the pronoun's antecedent a first name of the other gender, after which the
    two are apart, however well they fit otherwise. The other name's label is then unknown."""
    own = replace(document, clusters=document.clusters[:1])
    for name, gender in named(own, {"person"}):
        plain = len(own.clusters[0]) == 2 and min(map(len, map(own.texts, own.clusters[0]))) == 1
        if gender and plain and names.role.get(name[0]) == gender:
            other = names.draw(OPPOSITE[gender], {word.text: "" for word in own.words}, chance)
            texts = (other if word.text == name[0] else word.text for word in own.words)
            return replace(respelled(own, texts), clusters=[[span] for span in own.clusters[0]])
    return document
