"""What a station can play: its library or, without a library, what it has aired."""

from collections.abc import Iterable, Set
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Connection

from graph.autodj import pool as pools
from graph.autodj.pool import Pool, Song, Songs, Tags
from graph.autodj.programming import Programming
from graph.records import MUSIC
from graph.store import credits, library, placements, revisions
from profiles import matrices
from profiles.decay import HOUR, MINUTE
from server.autodj import programming
from server.core import clock
from server.core.home import Home

MAIN_TAG_SHARE = 0.25
"""A tag counts if it weighs this much of the heaviest on the same track, or artist."""
LINE_BREAK = "[\x00-\x1f\x7f\x85\u2028\u2029]"
"""No playlist can carry a path with one of these."""
_FILE = {"path": pl.String, "seconds": pl.Float64, "album": pl.String, "category": pl.String}
_NO_FILE = None, None, None, MUSIC


class Repertoire(NamedTuple):
    pool: Pool
    is_library: bool
    known_artists: Set[str]
    programming: Programming

    def songs(self, connection: Connection, spelling_ids: Iterable[int]) -> dict[int, Song]:
        """By spelling id, in the pool or not; one that is has its length and album."""
        if not (ids := list(spelling_ids)):
            return {}
        found, named = {}, library.named(connection, ids)
        for spelling_id, track_id, artist, title, *_ in named.rows():
            if (at := self.pool.position(track_id)) is not None:
                song = self.pool.songs[at]
                found[spelling_id] = song._replace(
                    spelling_id=spelling_id, artist=artist, title=title
                )
        if len(others := named.filter(~pl.col("spelling_id").is_in(list(found)))):
            credited = credits.named(connection, self.known_artists, others["track_id"].to_list())
            songs = _songs(connection, _without_files(others), credited)
            found |= {song.spelling_id: song for song in songs}
        return found


class _Read(NamedTuple):
    """A pool without its tags and placements, and what its names were worked out from."""

    pool: Pool
    known: set[str]
    credited: pl.DataFrame
    checksum: object


def of_station(home: Home, station_id: int, before: int) -> Repertoire:
    """`before` bounds the plays that stand in for a missing library."""
    with home.database.reading() as connection:
        stored = revisions.current(connection)
        is_library = library.has_files(connection, station_id)
        placings = revisions.own(connection, "placements", station_id)
        names, hour = stored.get("library", 0) - stored.get("files", 0), clock.now() // HOUR
        depends_on = {"files": revisions.own(connection, "files", station_id), "names": names}
        depends_on["hour"] = hour
        # The planner asks for a past moment and for now by turns.
        whose = station_id, is_library or before > clock.now() - MINUTE
        if not is_library:
            depends_on["plays"] = library.play_count(connection, station_id, before)
            depends_on["placements"] = placings

        def read() -> _Read:
            if is_library:
                rows = library.playable(connection, station_id)
                rows = rows.filter(~pl.col("path").str.contains(LINE_BREAK))
            else:
                rows = _aired_or_placed(connection, station_id, before)
            known, credited = evidence()
            pool = Pool(_songs(connection, rows, credited))
            checksum = library.checksum(connection, station_id)
            return _Read(pool, known, _of_pool(credited, pool), checksum)

        def evidence() -> tuple[set[str], pl.DataFrame]:
            def of_all() -> tuple[set[str], pl.DataFrame]:
                known = credits.known_artists(connection)
                return known, credits.named(connection, known)

            as_of = {name: stored.get(name) for name in ("library", "catalogue")}
            return home.cache.get(("credits",), as_of | {"hour": hour}, of_all)

        def patch(held: _Read, moved: Set[str]) -> _Read | None:
            """Other stations' spellings can change credits, or join tracks, but seldom do."""
            if not is_library or "files" in moved:
                return None
            if "names" in moved and library.checksum(connection, station_id) != held.checksum:
                return None
            known, credited = evidence()
            unchanged = _of_pool(credited, held.pool).equals(held.credited)
            return held._replace(known=known) if unchanged else None

        songs = home.cache.get(("songs", *whose), depends_on, read, patch)
        own = programming.stored(connection, station_id)

        def read_tags() -> Tags:
            with home.database.reading() as connection:
                basis = {"songs": songs.pool, "catalogue": stored.get("catalogue")}
                read = partial(_tags, connection, station_id, songs.pool)
                return home.cache.get(("song tags", *whose), basis, read)

        def placed() -> Pool:
            given = placements.of_station(connection, station_id)
            return songs.pool.placing(
                library.placed(songs.pool.frame, given, own.default, own.folders), read_tags
            )

        basis = {"songs": songs.pool, "placements": placings, "default": own.default}
        basis |= {"folders": own.folders, "catalogue": stored.get("catalogue")}
        pool = home.cache.get(("repertoire", *whose), basis, placed)
        return Repertoire(pool, is_library, songs.known, own)


def _aired_or_placed(connection: Connection, station_id: int, before: int) -> pl.DataFrame:
    aired = library.aired(connection, station_id, before)
    unaired = placements.of_station(connection, station_id).join(aired, "track_id", how="anti")
    named = library.named(connection, pl.concat([aired["spelling_id"], unaired["spelling_id"]]))
    return (
        _without_files(named)
        .update(aired["spelling_id", "seconds"], "spelling_id")
        .sort("track_id")
    )


def _without_files(named: pl.DataFrame) -> pl.DataFrame:
    blank = zip(_FILE.items(), _NO_FILE, strict=True)
    return named.with_columns(pl.lit(value, dtype).alias(name) for (name, dtype), value in blank)


def _of_pool(credited: pl.DataFrame, pool: Pool) -> pl.DataFrame:
    return credited.filter(np.isin(credited["track_id"], pool.track_ids))


def _songs(connection: Connection, rows: pl.DataFrame, credited: pl.DataFrame) -> Songs:
    """A song's artists are its track's, and then everybody whom its spellings name."""
    leads = library.artist_keys(connection, rows["artist_id"])
    rows = rows.join(leads, "artist_id", maintain_order="left")
    guests = credited.join(rows, ["track_id", "key"], how="anti").group_by("track_id")
    rows = rows.join(guests.agg(guests="key"), "track_id", how="left", maintain_order="left")
    artists = pl.concat_list("key", pl.col("guests").fill_null([]))
    return Songs(pools.keyed(rows.with_columns(artists=artists).drop("key", "guests")))


def main_tags(connection: Connection, station_id: int, track_ids: pl.Series) -> pl.DataFrame:
    weight = pl.col("weight")
    return (
        library.taggings(connection, station_id, track_ids)
        .group_by("track_id", "inherited", "tag_id", "name")
        .agg(weight.max())
        .with_columns(weight / weight.max().over("track_id", "inherited"))
        .filter(weight >= MAIN_TAG_SHARE)
    )


def _tags(connection: Connection, station_id: int, pool: Pool) -> Tags:
    placed = pool.frame.select("track_id").with_row_index("position").filter(pool.music)
    taggings = main_tags(connection, station_id, placed["track_id"]).join(placed, on="track_id")
    named = taggings.select("tag_id", "name").unique().sort("tag_id")
    columns = np.searchsorted(named["tag_id"].to_numpy(), taggings["tag_id"].to_numpy())
    rows, values = taggings["position"].to_numpy(), taggings["weight"].to_numpy()
    weights = matrices.matrix(rows, columns, values, (pool.size, len(named)))
    return Tags(weights, named["tag_id"].to_list(), named["name"].to_list())
