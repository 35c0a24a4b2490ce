"""JSON that others wrote, within limits that keep its parsing and its readers in bounds."""

from typing import Any

import orjson

from graph.errors import SkywaveError

MAX_VALUES = 10_000_000
"""Each takes far more memory than the two bytes in which it can be written."""
MAX_NESTING = 100
"""Python cannot print or compare what is nested a thousand deep, as orjson allows."""

_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_OTHERS = bytes(byte for byte in range(256) if byte not in b'"[]{}')


def check_count(values: int, most: int = MAX_VALUES) -> None:
    """Before a document is built, with the number of marks that may each start a value."""
    if values > most:
        raise SkywaveError(f"It holds more than {most:,} values: split it.")


def check(text: bytes, most: int = MAX_VALUES) -> None:
    opened = text.count(b"[") + text.count(b"{")
    check_count(opened + text.count(b","), most)
    if opened > MAX_NESTING and _is_too_deep(text):
        raise SkywaveError(f"It is nested more than {MAX_NESTING} deep.")


def parsed(text: str | bytes) -> Any:
    """Raises `orjson.JSONDecodeError` for what is not JSON."""
    check(text.encode(errors="replace") if isinstance(text, str) else text)
    return orjson.loads(text)


def _is_too_deep(text: bytes) -> bool:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    marks = unescaped.translate(_AS_BRACKETS, _OTHERS).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(MAX_NESTING):
        if not (brackets := brackets.replace(b"[]", b"")):
            return False
    return b"[]" in brackets
