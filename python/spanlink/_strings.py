"""A caller's strings as UTF-8, with errors that name the argument."""

from ._errors import UsageError


def encode(value: object, place: str) -> bytes:
    if not isinstance(value, str):
        hint = "; decode it first" if isinstance(value, (bytes, bytearray)) else ""
        raise TypeError(f"{place} should be a str, but is {type(value).__name__}{hint}")
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"{place}: character {error.start} is the lone surrogate {value[error.start]!a}, which "
            'is not text; .encode(errors="replace").decode() mends that and keeps the offsets'
        ) from None


def c_string(value: object, place: str) -> bytes:
    encoded = encode(value, place)
    if b"\0" in encoded:
        raise UsageError(f"{place} has a NUL character in it; remove that")
    return encoded
