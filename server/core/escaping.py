"""Users' text stays text in a line of a playlist and in a URL's path."""

import re
from urllib.parse import quote

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_FRAGILE = re.compile(r"/|\A\.(?=\.?\Z)|~(?=~(?:2F|2E|7E))")
_ESCAPED = re.compile(r"~~(2F|2E|7E)")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def key_to_path(key: str) -> str:
    """A slash becomes `~~2F`, so that `..` or `jazz/widget` is not taken for another address."""
    return quote(_FRAGILE.sub(lambda match: f"~~{ord(match[0]):02X}", key), safe="")


def key_from_path(decoded: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), decoded)
