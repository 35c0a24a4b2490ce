"""Template filters for figures, times and heat maps. A missing value shows as a dash."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import wraps
from typing import Any
from zoneinfo import ZoneInfo

from server.core import clock

_UNITS = {"year": 31_557_600, "month": 2_629_800, "day": 86_400, "hour": 3600, "minute": 60}
SHADES = 8


def _or_dash(show: Callable[..., str]) -> Callable[..., str]:
    @wraps(show)
    def shown(value: Any, *args: Any, **kwargs: Any) -> str:
        missing = value is None or not math.isfinite(value)
        return "–" if missing else show(value, *args, **kwargs)

    return shown


@_or_dash
def number(value: float, digits: int = 0) -> str:
    return f"{value:z,.{digits}f}"


@_or_dash
def percent(share: float, digits: int = 0) -> str:
    return f"{share:z.{digits}%}"


@_or_dash
def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    return f"{hours:,} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")


@_or_dash
def moment(time: int, zone: str | None = None, pattern: str = "%d %b %Y, %H:%M %Z") -> str:
    """A stored time, in UTC unless a zone is named."""
    return datetime.fromtimestamp(time / 1000, ZoneInfo(zone) if zone else UTC).strftime(pattern)


@_or_dash
def ago(time: int) -> str:
    seconds = (clock.now() - time) / 1000
    for unit, length in _UNITS.items():
        if abs(seconds) >= length:
            span = counted(round(abs(seconds) / length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now" if seconds >= 0 else "in a moment"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def heat_levels(rows: Iterable[Iterable[float | None]]) -> list[list[int]]:
    """Each value's shade: 0 for none or missing, else 1 to `SHADES` by its share of the largest."""
    values = [[value if value and value > 0 else 0 for value in row] for row in rows]
    largest = max((value for row in values for value in row), default=0) or 1
    return [[math.ceil(SHADES * value / largest) for value in row] for row in values]


FILTERS = [number, percent, duration, moment, ago, counted]
