"""A station's tracks, ranked by how often it plays them."""

import polars as pl
from sqlalchemy import Connection

from graph.store import airplay
from profiles.decay import DAY


def by_plays(connection: Connection, station_id: int, days: int | None, now: int) -> pl.DataFrame:
    """The `days` up to the station's last play, or all time, with each rank of the days before."""
    end = (airplay.last_time(connection, station_id, now) or 0) + 1
    length = days * DAY if days else end
    current, previous = (
        airplay.counts(connection, station_id, until - length, until)
        .filter(pl.col("title") != "")
        .sort("plays", "artist", "title", descending=[True, False, False])
        .with_row_index("rank", offset=1)
        for until in (end, end - length)
    )
    before = previous.select("track_id", previous_rank="rank")
    entries = current.join(before, on="track_id", how="left", maintain_order="left")
    return entries.select("rank", "artist", "title", "plays", "previous_rank")
