"""A time as somebody typed it in an option or a query."""

from contextlib import suppress
from datetime import datetime

import polars as pl

from graph.errors import SkywaveError
from graph.store import lookup, reader
from profiles import local_time
from profiles.decay import DAY, SECOND
from server.core.home import Home
from server.sources.times import Clock
from server.sources.validation import EARLIEST

LATEST = 365_000 * DAY


def _read(text: str) -> tuple[int, bool]:
    """Milliseconds, read as a file's times are, and whether the text had no offset."""
    time, floating = None, False
    with suppress(ValueError, OverflowError):  # what programs send, without the cost of a frame
        if (stamp := datetime.fromisoformat(text)).tzinfo:
            time = round(stamp.timestamp() * SECOND)
    if time is None:
        time, floating = Clock().read(pl.Series([text.strip()]), pl.Series([1])).row(0)
    if time is None or not EARLIEST < time < LATEST:
        raise SkywaveError(f"{text!r} is not a time. Write it like 2026-03-01T18:30.")
    return int(time), floating


def moment(text: str) -> int:
    """In UTC if it has no offset."""
    return _read(text)[0]


def moment_or_newest(home: Home, text: str | None) -> int:
    """With no text, the time of the newest listen, so that a run can be repeated."""
    if text:
        return moment(text)
    with home.database.reading() as connection:
        return reader.newest_time(connection)


def moment_at(home: Home, station: str, text: str | None) -> int | None:
    """On the station's clock if it has no offset; None if nothing was typed."""
    if not text or not text.strip():
        return None
    time, floating = _read(text)
    if not floating:
        return time
    with home.database.reading() as connection:
        zone = lookup.station(connection, station).timezone
    return local_time.moment(local_time.reading(time, None), zone)
