"""A result in a notebook."""

from __future__ import annotations

from ctypes import c_void_p

from ._errors import Error
from ._library import Span, call, formatted, library
from ._report import logger
from ._strings import encode

MOST_CHARACTERS = 10_000


def draw(text: str, char_spans: list[list[tuple[int, int]]]) -> str | None:
    """None, after a warning, makes the notebook show the repr."""
    shown = text
    if len(text) > MOST_CHARACTERS:
        shown = text[: max(text.rfind(" ", 0, MOST_CHARACTERS), MOST_CHARACTERS - 100)]
    spans = [
        Span(number, start, end)
        for number, cluster in enumerate(char_spans)
        for start, end in cluster
        if end <= len(shown)
    ]
    try:
        html = _fragment(encode(shown, "text"), spans)
    except Error as error:
        logger.warning("cannot draw the result: %s", error)
        return None
    if len(shown) < len(text):
        html += f"<p><i>The first {len(shown):,} of {len(text):,} characters.</i></p>"
    return html


def _fragment(text: bytes, spans: list[Span]) -> str:
    """The document is made anew from the values, so a result need not keep the library's."""
    document = c_void_p()
    call("from_spans", document, b"text", text, len(text), (Span * len(spans))(*spans), len(spans))
    try:
        return formatted(document, b"html-fragment")
    finally:
        library().spanlink_document_free(document)
