"""What stations play: on air now, lately, on one day, and most. None of it is personal."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from graph.store import airplay, log, lookup, revisions
from graph.store.sequences import newest_play
from profiles import local_time
from profiles.decay import MINUTE, SECOND
from server.core import clock
from server.core.home import Home

FEED_DELAY = MINUTE
"""How long a finished track still counts as on air, while word of the next is on its way."""
CHART_STEP = 10 * MINUTE
"""New plays move a chart once the log has gone on by this much."""


class Play(NamedTuple):
    artist: str
    title: str
    start: datetime
    """In the station's zone."""
    seconds: float | None


class ChartEntry(NamedTuple):
    rank: int
    artist: str
    title: str
    plays: int
    previous_rank: int | None
    """Its rank in the period before, or None if it did not air then."""


def on_air(home: Home, stations: Iterable[str], now: int | None = None) -> dict[str, Play]:
    """What is playing, by station key, in one query. Stations with nothing on air are absent."""
    now = now or clock.now()
    with home.database.reading() as connection:
        last = airplay.latest(connection, stations, now)
    return {row.station: _play(row._asdict(), row.timezone) for row in last if _end(row) > now}


def _end(play: airplay.Latest) -> float:
    if play.seconds is None:
        return play.time + airplay.LONGEST_UNTIMED_PLAY
    return play.time + play.seconds * SECOND + FEED_DELAY


def recent_plays(home: Home, station: str, n: int = 20, now: int | None = None) -> list[Play]:
    """The station's last plays, newest first, however long ago."""
    with home.database.reading() as connection:
        row, now = lookup.station(connection, station), now or clock.now()
        if not airplay.latest(connection, [station], now):  # as for most stations
            return []
        plays = airplay.recent(connection, row.id, now + 1, n)
    return [_play(play._asdict(), row.timezone) for play in plays]


def plays_on(home: Home, station: str, day: date) -> list[Play]:
    """The log of one day on the station's own calendar, in order."""
    with home.database.reading() as connection:
        row = lookup.station(connection, station)
        start, end = (local_time.midnight(day + timedelta(after), row.timezone) for after in (0, 1))
        plays = airplay.between(connection, row.id, start, end)
    return [_play(play, row.timezone) for play in plays.iter_rows(named=True)]


def chart(
    home: Home, station: str, n: int = 20, days: int | None = 7, now: int | None = None
) -> list[ChartEntry]:
    """The most played tracks of the `days` up to the station's last play; None for all time."""
    now, stored = now or clock.now(), revisions.latest(home.database)

    def count() -> list[ChartEntry]:
        entries = airplay.chart(connection, station_id, days, now)
        return [ChartEntry(*entry) for entry in entries.head(n).iter_rows()]

    with home.database.reading() as connection:
        station_id = lookup.station(connection, station).id
        basis = {"catalogue": stored.get("catalogue"), "rewrites": log.rewrites(stored)}
        basis["aired"] = (newest_play(connection, station_id, now + 1) or 0) // CHART_STEP
        return home.cache.get(("chart", station_id, n, days), basis, count)


def _play(row: dict[str, Any], zone: str | None) -> Play:
    return Play(row["artist"], row["title"], local_time.reading(row["time"], zone), row["seconds"])
