"""spanlink.h, for ctypes, which releases the GIL in every call."""

from __future__ import annotations

import ctypes
import functools
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from ._errors import BudgetError, Error, UsageError
from ._installation import LIBRARY, explain

OnMessage = CFUNCTYPE(None, c_void_p, c_bool, c_char_p)
OnProgress = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_int64, c_int64)


class Listener(ctypes.Structure):
    _fields_ = [
        ("message", OnMessage),
        ("progress", OnProgress),
        ("should_stop", c_void_p),
        ("context", c_void_p),
    ]


class Span(ctypes.Structure):
    _fields_ = [("cluster", c_size_t), ("char_start", c_size_t), ("char_end", c_size_t)]


class Stopped(Exception):
    """SPANLINK_STOPPED, which callers never see."""


class _Message(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char * 4096)]


_EXCEPTIONS = {2: UsageError, 3: BudgetError, 4: Stopped}
_Out, _Strings, _Sizes = POINTER(c_void_p), POINTER(c_char_p), POINTER(c_size_t)
# These return a status, and take an error after the arguments here.
_FALLIBLE: dict[str, list[Any]] = {
    "load": [_Out, c_char_p, _Strings, POINTER(Listener)],
    "from_markup": [_Out, c_char_p, c_char_p, c_size_t, c_char_p, POINTER(Span), c_size_t],
    "from_words": [_Out, c_char_p, _Strings, _Strings, c_size_t, _Sizes, c_size_t],
    "from_spans": [_Out, c_char_p, c_char_p, c_size_t, POINTER(Span), c_size_t],
    "predict": [c_void_p, POINTER(c_void_p), c_size_t],
    "format": [c_void_p, c_char_p, _Out, _Sizes],
}


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(LIBRARY))
    except OSError as error:
        raise Error(explain(LIBRARY, str(error).removeprefix(f"{LIBRARY}: "))) from None
    loaded.spanlink_version.restype = c_char_p
    loaded.spanlink_model_device.argtypes = [c_void_p]
    loaded.spanlink_model_device.restype = c_char_p
    for name, arguments in _FALLIBLE.items():
        function = getattr(loaded, f"spanlink_{name}")
        function.argtypes, function.restype = [*arguments, POINTER(_Message)], c_int
    for name in ("model", "document", "string"):
        function = getattr(loaded, f"spanlink_{name}_free")
        function.argtypes, function.restype = [c_void_p], None
    return loaded


def call(name: str, *arguments: object) -> None:
    """Calls spanlink_NAME, and raises its failure."""
    message = _Message()
    if status := getattr(library(), f"spanlink_{name}")(*arguments, message):
        raise _EXCEPTIONS.get(status, Error)(message.text.decode(errors="replace"))


def strings(values: list[bytes] | list[bytes | None]) -> ctypes.Array[c_char_p]:
    """An array that ends in NULL."""
    return (c_char_p * (len(values) + 1))(*values)


def formatted(document: c_void_p, form: bytes) -> str:
    string, length = c_void_p(), c_size_t()
    call("format", document, form, string, length)
    try:
        return ctypes.string_at(string, length.value).decode()
    finally:
        library().spanlink_string_free(string)
