"""Reads what stations have played."""

from collections.abc import Iterable
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Connection, Row, Select, bindparam, func, select

from graph.edges import not_repeated, station_tracks
from graph.records import UNDATED
from graph.store import bulk, log, prepared
from graph.store.sequences import newest_play
from graph.store.tables import artists, plays, spellings, stations, tracks
from profiles.decay import DAY, MINUTE

LONGEST_UNTIMED_PLAY = 15 * MINUTE
_NAMES = artists.c.name.label("artist"), tracks.c.title


def _named(*columns: Any) -> Select[Any]:
    joined = plays.join(spellings, spellings.c.id == plays.c.spelling_id).join(tracks).join(artists)
    return select(*columns, *_NAMES).select_from(joined)


class Latest(NamedTuple):
    station: str
    timezone: str | None
    time: int
    seconds: float | None
    artist: str
    title: str


@cache
def _latest_query() -> Select[Any]:
    earlier = plays.alias()
    last_time = (
        select(func.max(earlier.c.time))
        .where(earlier.c.station_id == stations.c.id, earlier.c.time <= bindparam("until", 0))
        .scalar_subquery()
    )
    return (
        _named(stations.c.key, stations.c.timezone, plays.c.time, plays.c.seconds)
        .join(stations, stations.c.id == plays.c.station_id)
        .where(bulk.among(stations.c.key, bindparam("keys")), plays.c.time == last_time)
        .order_by(plays.c.spelling_id.desc())
    )


def latest(connection: Connection, station_keys: Iterable[str], until: int) -> list[Latest]:
    """Each station's last play that began by `until`. Of two at once, the older spelling's."""
    rows = prepared.rows(connection, _latest_query(), keys=bulk.listed(station_keys), until=until)
    return list({row[0]: Latest._make(row) for row in rows}.values())


def _newest_first(station_id: int, start: int, end: int) -> Select[Any]:
    return (
        _named(plays.c.time, plays.c.seconds, spellings.c.track_id)
        .where(plays.c.station_id == station_id)
        .where(plays.c.time >= max(start, UNDATED + 1), plays.c.time < end)
        .order_by(plays.c.time.desc(), plays.c.spelling_id.desc())
    )


def between(connection: Connection, station_id: int, start: int, end: int) -> pl.DataFrame:
    """The plays that began from `start` to before `end`, oldest first.

    A play that was logged twice, by two sources or under two spellings, appears once.
    """
    rows = bulk.read(connection, _newest_first(station_id, start, end)).reverse()
    return rows.filter(not_repeated(rows["time"].to_numpy(), rows["track_id"].to_numpy()))


def recent(connection: Connection, station_id: int, end: int, most: int) -> list[Row[Any]]:
    """Likewise, newest first. A frame would make a page wait for polars' threads."""
    rows = connection.execute(_newest_first(station_id, 0, end).limit(2 * most)).all()[::-1]
    times, track_ids = np.array([(row.time, row.track_id) for row in rows], int).reshape(-1, 2).T
    return list(compress(rows, not_repeated(times, track_ids)))[::-1][:most]


def counts(connection: Connection, station_id: int, start: int, end: int) -> pl.DataFrame:
    """How often each track aired from `start` to before `end`."""
    within = plays.c.station_id == station_id, plays.c.time >= start, plays.c.time < end
    aired = station_tracks(log.events(connection, plays, *within)).select("track_id", "plays")
    return aired.join(track_names(connection, aired["track_id"]), on="track_id")


def track_names(connection: Connection, track_ids: pl.Series) -> pl.DataFrame:
    query = select(tracks.c.id.label("track_id"), *_NAMES).join_from(tracks, artists)
    return bulk.read(connection, query.where(bulk.among(tracks.c.id, track_ids)))


def chart(connection: Connection, station_id: int, days: int | None, now: int) -> pl.DataFrame:
    """Tracks by their plays in the `days` up to the station's last play, or in all time, each with
    its rank in the days before."""
    end = (newest_play(connection, station_id, now + 1) or 0) + 1
    length = days * DAY if days else end
    current, previous = (
        counts(connection, station_id, until - length, until)
        .filter(pl.col("title") != "")
        .sort("plays", "artist", "title", descending=[True, False, False])
        .with_row_index("rank", offset=1)
        for until in (end, end - length)
    )
    before = previous.select("track_id", previous_rank="rank")
    entries = current.join(before, on="track_id", how="left", maintain_order="left")
    return entries.select("rank", "artist", "title", "plays", "previous_rank")
