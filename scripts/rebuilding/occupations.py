"""Excerpts in which people are called by occupations, so that only the sentence, and no stereotype,
can tell whom a pronoun means."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from . import people
from .documents import Document, Span, excerpt, respelled, rewritten

# By the gender that a stereotype gives them. None is among WinoBias's forty, so that it measures
# what carries over to others.
OCCUPATIONS = {
    "female": """aide babysitter barista beautician bookkeeper caregiver caretaker caterer
        cheerleader choreographer coordinator cosmetologist dancer decorator dietitian dressmaker
        educator florist homemaker hygienist illustrator intern interpreter manicurist midwife model
        nanny novelist nutritionist organizer paralegal pediatrician pharmacist planner psychologist
        publicist singer stenographer stylist teller therapist translator tutor typist veterinarian
        volunteer weaver""",
    "male": """admiral architect astronaut athlete banker barber blacksmith boss boxer bricklayer
        broker builder butcher captain chef coach colonel commander conductor contractor courier
        detective director economist electrician engineer entrepreneur executive firefighter
        forester gardener governor hunter inspector inventor investor judge locksmith lumberjack
        machinist mathematician merchant miner officer philosopher physicist pilot plumber
        politician president professor programmer ranger roofer sailor scientist senator sergeant
        soldier surgeon surveyor technician trucker welder""",
}
MOST_WORDS = 90


def is_person(document: Document, span: Span) -> bool:
    """GAP marks nothing else."""
    own = document.attributes.get(span)
    return (own.type, own.number) == ("person", "singular") if own else document.partly_labelled


def is_pronoun(document: Document, span: Span) -> bool:
    own = document.attributes.get(span)
    said = " ".join(document.texts(span)).lower()
    return said in people.PRONOUNS or bool(own and own.form in ("pronoun", "possessive"))


def people_only(document: Document) -> Document:
    clusters = [own for own in document.clusters if all(is_person(document, s) for s in own)]
    return replace(document, clusters=clusters, partly_labelled=True)


def called(document: Document) -> list[list[Span]]:
    """Each person's names and descriptions."""
    return [[span for span in own if not is_pronoun(document, span)] for own in document.clusters]


def is_choice(document: Document) -> bool:
    """Two people are called something before some "he" or "she" of one of them, and what they are
    called holds no other mention."""
    labelled, calls = list(chain(*document.clusters)), called(document)
    if any(a <= c <= d <= b and (a, b) != (c, d) for a, b in chain(*calls) for c, d in labelled):
        return False
    return any(
        people.gender_among(document, [span])
        and own[0] < span
        and sum(other[0] < span for other in calls if other) > 1
        for cluster, own in zip(document.clusters, calls, strict=True)
        if own
        for span in cluster
    )


def choices(whole: Document) -> Iterator[Document]:
    """Excerpts of a sentence or two, with their people's labels alone."""
    document = people_only(whole)
    sentences = {
        document.words[span[0]].sentence
        for span in chain(*document.clusters)
        if people.gender_among(document, [span])
    }
    for last in sorted(sentences):
        parts = (excerpt(document, range(last - back, last + 1)) for back in (0, 1))
        if (part := next(filter(is_choice, parts), None)) and len(part.words) <= MOST_WORDS:
            yield part


def occupations_for(document: Document, against: float, chance: random.Random) -> Iterator[str]:
    """One for each person. The stereotype would give the pronouns to those who have none."""
    left = {gender: nouns.split() for gender, nouns in OCCUPATIONS.items()}
    commonest = people.gender_among(document, chain(*document.clusters))
    for cluster in document.clusters:
        own = people.gender_among(document, cluster)
        misleading = people.OPPOSITE[own] if own else commonest
        is_against = chance.random() < against
        nouns = left[misleading if misleading and is_against else chance.choice(list(left))]
        yield nouns.pop(chance.randrange(len(nouns)))


def with_occupations(document: Document, nouns: Iterable[str]) -> Document:
    """Puts "the" and a person's occupation in the place of each of their names and descriptions."""
    replacements = [[word] for word in document.words]
    for spans, noun in zip(called(document), nouns, strict=True):
        for start, last in spans:
            end = last + 1 - (last > start and document.words[last].text in people.POSSESSIVE)
            word = document.words[start]
            opens = not start or document.words[start - 1].sentence != word.sentence
            new = [replace(word, text=text) for text in ("The" if opens else "the", noun)]
            replacements[start:end] = [new, *[[]] * (end - start - 1)]
    return rewritten(document, replacements, spans_grow=True)


def excerpts(
    documents: Iterable[Document], against: float, chance: random.Random
) -> Iterator[Document]:
    """Half of them have their genders turned over. The share `against` of their people get an
    occupation that would mislead, and the others any."""
    for number, part in enumerate(chain.from_iterable(map(choices, documents))):
        turned = respelled(part, (people.counterpart(part, at) for at in range(len(part.words))))
        own = chance.choice((part, turned))
        own = with_occupations(own, occupations_for(own, against, chance))
        yield replace(own, key=f"{own.key}#{number}", attributes={})
