"""Python's texts and words into the library's documents, and those into results."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable, Mapping, Sequence, Set
from ctypes import c_size_t, c_void_p
from itertools import accumulate, chain
from typing import Any

from ._errors import UsageError
from ._library import Span, call, formatted, library, strings
from ._result import Edit, Entity, Result
from ._strings import c_string, encode

MARKUPS = ("markdown", "html", "transcript", "text")


def _span(mention: Any, place: str) -> Span:
    """Also from a dict or an object, as entity taggers give them."""
    if isinstance(mention, Mapping):
        edges = [mention.get(f"{edge}_char", mention.get(edge)) for edge in ("start", "end")]
    elif hasattr(mention, "start_char"):
        edges = [mention.start_char, mention.end_char]
    else:
        edges = _list(mention, place, "; a mention is (start, end)")[:2]
    try:
        start, end = map(operator.index, edges)
    except (TypeError, ValueError):
        raise TypeError(f"{place} should be (start, end), in whole numbers") from None
    if not 0 <= start < end < 2**63:
        raise UsageError(f"{place} is ({start}, {end}); a mention is text[start:end]")
    return Span(0, start, end)


class Text:
    def __init__(
        self,
        text: str,
        place: str,
        markup: str | None = None,
        mentions: Iterable[Any] | None = None,
    ) -> None:
        if isinstance(text, (list, tuple)):
            raise TypeError(
                f"{place} should be a str, but is {type(text).__name__}; words go to predict_words"
            )
        self.place = place
        self.encoded = encode(text, place)
        self.markup = markup and markup.encode()
        self.mentions = None
        if mentions is not None:
            given = enumerate(_list(mentions, f"the mentions of {place}"))
            self.mentions = [_span(own, f"mention {i} of {place}") for i, own in given]

    def create(self, document: c_void_p) -> None:
        count = len(self.mentions or ())
        spans = None if self.mentions is None else (Span * (count + 1))(*self.mentions)
        text = (self.encoded, len(self.encoded), self.markup)
        call("from_markup", document, self.place.encode(), *text, spans, count)


class Words:
    def __init__(self, sentences: Iterable[Any], speakers: Iterable[Any] | None) -> None:
        given = _list(sentences, "sentences", "; raw text goes to predict")
        flat = bool(given) and isinstance(given[0], str)
        rows = [given] if flat else [_list(row, f"sentences[{i}]") for i, row in enumerate(given)]
        if flat and sum(" " in word for word in given if isinstance(word, str)) * 2 > len(given):
            raise UsageError(
                "sentences has strings of several words; give each sentence as a list of words, or "
                "give texts to predict"
            )
        self.lengths = [len(row) for row in rows]
        self.words = [
            c_string(word, f"sentences[{j}]" if flat else f"sentences[{i}][{j}]")
            for i, row in enumerate(rows)
            for j, word in enumerate(row)
        ]
        self.speakers = None if speakers is None else self._speakers(_list(speakers, "speakers"))

    def _speakers(self, given: list[Any]) -> list[bytes | None]:
        """From a name for each sentence, or for each word with or without the sentences' shape."""
        names = given
        if len(given) == len(self.lengths):
            names = []
            for i, (row, length) in enumerate(zip(given, self.lengths)):
                one_name = isinstance(row, (str, bytes)) or not isinstance(row, Iterable)
                row = [row] * length if one_name else _list(row, f"speakers[{i}]")
                if len(row) != length:
                    raise UsageError(f"speakers[{i}] has {len(row)} names for {length} words")
                names += row
        if len(names) != len(self.words):
            raise UsageError(
                f"speakers has {len(given)} items; give one for each of the {len(self.lengths)} "
                f"sentences, or for each of the {len(self.words)} words"
            )
        return [
            None if name is None else c_string(name, f"the speaker of word {i}")
            for i, name in enumerate(names)
        ]

    def create(self, document: c_void_p) -> None:
        speakers = None if self.speakers is None else strings(self.speakers)
        lengths = (c_size_t * len(self.lengths))(*self.lengths)
        words, count = strings(self.words), len(self.words)
        call("from_words", document, b"sentences", words, speakers, count, lengths, len(lengths))


def predict(model: c_void_p, sources: Sequence[Text | Words]) -> list[Result]:
    documents = [c_void_p() for _ in sources]
    try:
        for source, document in zip(sources, documents):
            source.create(document)
        call("predict", model, (c_void_p * len(documents))(*documents), len(documents))
        return [_result(document) for document in documents]
    finally:
        for document in documents:
            library().spanlink_document_free(document)


def _result(document: c_void_p) -> Result:
    record = json.loads(formatted(document, b"jsonl"))
    char_spans = record.get("char_spans")
    if char_spans is None:
        starts = [0, *accumulate(len(word) + 1 for word in chain(*record["sentences"]))]
        char_spans = [
            [(starts[first], starts[last + 1] - 1) for first, last in cluster]
            for cluster in record["clusters"]
        ]
    return Result(
        sentences=record["sentences"],
        clusters=[[(first, last) for first, last in cluster] for cluster in record["clusters"]],
        texts=record["texts"],
        char_spans=[[(start, end) for start, end in cluster] for cluster in char_spans],
        confidences=record["confidences"],
        **_answers(document),
    )


def _answers(document: c_void_p) -> dict[str, Any]:
    record = json.loads(formatted(document, b"edits-for-binding"))
    return {
        "text": record["text"],
        "resolved": record["resolved"],
        "entities": [Entity(**own) for own in record["entities"]],
        "edits": [Edit(**own) for own in record["edits"]],
        "_excerpt_edits": [
            (own["start"], own["end"], own["replacement"], own["last_named"])
            for own in record["excerpt_edits"]
        ],
    }


def _list(value: object, place: str, hint: str = "") -> list[Any]:
    if isinstance(value, (str, bytes, Mapping, Set)) or not isinstance(value, Iterable):
        raise TypeError(f"{place} should be a list, but is {type(value).__name__}{hint}")
    return list(value)
