"""The one writer: valid records in, log and edges out. Repeats and order do not matter."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Connection, Table, bindparam, exists, select

from graph.progress import Progress, quietly
from graph.records import UNDATED, Event, Kind, records
from graph.store import bulk, dj_sets, log, nodes, player_duplicates, revisions, tables, zones
from graph.store.database import Database

ROWS_PER_COMMIT = 100_000
MAX_ROWS_PER_COMMIT = 400_000
NAMES_PER_COMMIT = 25_000


class Tally(NamedTuple):
    added: int
    """Rows that were new, or changed what was stored."""
    duplicate: int


def write(
    database: Database,
    kind: Kind,
    rows: pl.DataFrame | Iterable[Mapping[str, Any]],
    *,
    dry_run: bool = False,
    progress: Progress = quietly,
    part_of: int = 0,
) -> Tally:
    """Stores records (see `graph.records`) in short transactions, each whole in itself.

    `part_of` is the size of the whole import, if these rows are only some of it.
    """
    # A commit rewrites most of the index by station, so a very large import takes fewer.
    step = min(max(part_of // 20, ROWS_PER_COMMIT), MAX_ROWS_PER_COMMIT)
    given = records(kind, rows)
    merge_repeats, store = _KINDS[kind]
    distinct = merge_repeats(given)
    added, names_as_of = 0, None
    if kind in ("listens", "plays") and len(distinct) > step and not dry_run:
        distinct, names_as_of = _ensure_spellings_ahead(database, distinct)
    for start in range(0, len(distinct), step):
        progress(f"Storing {kind}", start / len(distinct))
        with database.writing(keep=not dry_run) as connection:
            if names_as_of is not None and names_as_of != _names_revision(connection):
                distinct, names_as_of = distinct.drop("spelling_id", "track_id"), None
            added += store(connection, distinct.slice(start, step))
    return Tally(added, len(given) - added)


# Events


def _ensure_spellings_ahead(
    database: Database, rows: pl.DataFrame
) -> tuple[pl.DataFrame, int | None]:
    """Finds each spelling once for all transactions. The ids hold while the revision stands."""
    if rows["artist"].null_count() == len(rows):
        return rows, None
    spelled = rows.select("artist", "title").drop_nulls().unique().sort("artist", "title")
    for some in spelled.iter_slices(NAMES_PER_COMMIT):
        with database.writing() as connection:
            nodes.ensure_spellings(connection, some)
    with database.reading() as connection:
        revision = _names_revision(connection)
        ids = nodes.with_stored_spellings(connection, spelled)
    if ids["spelling_id"].has_nulls():
        return rows, None
    rows = rows.join(ids, on=["artist", "title"], how="left", maintain_order="left")
    return rows.with_columns(pl.col("spelling_id", "track_id").fill_null(0)), revision


def _names_revision(connection: Connection) -> int:
    """Moves when a spelling goes to another track, and never for events alone."""
    return revisions.current(connection).get("library", 0)


_FILLED = (
    pl.col("time").fill_null(UNDATED),
    pl.col("title").fill_null(""),
    pl.when("floating")
    .then(zones.wall_of(pl.col("time"), pl.col("fold")))
    .fill_null(0)
    .alias("wall"),
)
_EVENT_CODE = (
    pl.col("event").fill_null("listen").cast(pl.Enum(list(Event.__members__))).to_physical()
)


def _distinct_events(rows: pl.DataFrame, *own: pl.Expr) -> pl.DataFrame:
    """One row for each raw key, with the largest count and length given for it."""
    amounts = [name for name in ("count", "seconds", "in_set") if name in rows.columns]
    rows = rows.with_columns(*_FILLED, *own).drop("floating", "fold")
    if len(rows) < 2:
        return rows
    key = [name for name in rows.columns if name not in amounts]
    # Grouping by text is slow, so only rows whose hash repeats are grouped.
    filled = [name for name in key if rows[name].null_count() < len(rows)]
    hashes = rows.select(filled or key).hash_rows()
    if len(repeats := _repeats(hashes)):
        repeated = hashes.is_in(pl.Series(repeats).implode())
        merged = rows.filter(repeated).group_by(key).agg(pl.max(*amounts))
        rows = pl.concat([rows.filter(~repeated), merged.select(rows.columns)])
    if len(rows) <= ROWS_PER_COMMIT:
        return rows
    # With each owner's rows together, a transaction reads few histories.
    owners = pl.Enum(rows[key[0]].unique().sort())
    return rows[np.argsort(rows[key[0]].cast(owners).to_physical().to_numpy(), kind="stable")]


def _distinct_listens(rows: pl.DataFrame) -> pl.DataFrame:
    return _distinct_events(rows, _EVENT_CODE.cast(pl.Int64), pl.col("count").fill_null(1))


def _distinct_plays(rows: pl.DataFrame) -> pl.DataFrame:
    return _distinct_events(rows, pl.col("in_set").fill_null(False).cast(pl.Int64))


# A station's first listen or play changes what it is, so every process must see it at once.
_ANY_UNHEARD = select(
    exists().where(
        bulk.among(tables.stations.c.id, bindparam("ids")),
        ~exists().where(
            tables.listens.c.station_id == tables.stations.c.id,
            tables.listens.c.event == Event.listen.value,
        ),
    )
)


def _store_listens(connection: Connection, rows: pl.DataFrame) -> int:
    rows = player_duplicates.without_duplicates(connection, nodes.ensure_stations(connection, rows))
    if rows.is_empty():
        return 0
    rows = nodes.ensure_listeners(connection, rows)
    listened = rows["station_id"].filter(rows["event"].to_numpy() == Event.listen)
    if connection.scalar(_ANY_UNHEARD, {"ids": bulk.listed(listened)}):
        revisions.advance(connection, "catalogue")
    added = len(_append(connection, tables.listens, rows))
    if added:
        revisions.advance(connection, "listens")
    return added


def _store_plays(connection: Connection, rows: pl.DataFrame) -> int:
    rows = nodes.ensure_stations(connection, rows)
    newest = log.newest_plays(connection, stations := rows["station_id"])
    if len(newest) < stations.n_unique():
        revisions.advance(connection, "catalogue")
    with dj_sets.reconsidering(connection, stations, rows["time"]) as near_sets:
        added = _append(connection, tables.plays, rows)
    if len(added):
        revisions.advance(connection, "plays")
        ends = [newest.get(station, UNDATED) for station in added["station_id"].to_list()]
        if not near_sets and (added["time"].to_numpy() > ends).all():
            revisions.advance(connection, "appended")
    return len(added)


def _append(connection: Connection, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Stores events and their edges. Returns those that were new, or raised an amount."""
    if "spelling_id" not in rows:
        rows = nodes.ensure_spellings(connection, rows)
    if floating := rows["wall"].to_numpy().any():
        rows = zones.resolved(connection, rows)
    stored = log.events_near(connection, table, rows)
    rows, key = rows[stored.columns], table.primary_key.columns.keys()
    moment = [name for name in key if name != "wall"]
    if stored.is_empty() or not _may_share(rows, stored, moment):
        # Nothing is there to be raised, and a plain insert is much the quicker.
        bulk.insert(connection, table, rows.sort(key) if len(rows) > 1 else rows)
        log.store_edges(connection, table, rows, pl.concat([stored, rows]) if len(stored) else rows)
        return rows.unique(moment) if floating else rows
    changed = _raising(rows, stored, key)
    if changed.is_empty():
        return changed
    bulk.upsert(connection, table, changed)
    history = pl.concat([stored.join(changed, on=key, how="anti"), changed])
    log.store_edges(connection, table, changed, history)
    # The same moment given with and without its zone is kept both ways, but is nothing new.
    amounts = [name for name in table.c.keys() if name not in key]  # noqa: SIM118
    seen = stored.group_by(moment).agg(pl.max(*amounts))
    return _raising(changed.select(seen.columns), seen, moment).unique(moment)


def _may_share(rows: pl.DataFrame, others: pl.DataFrame, key: list[str]) -> bool:
    """False only if no key is in both."""
    return len(_repeats(pl.concat([rows.select(key), others.select(key)]).hash_rows())) > 0


def _repeats(hashes: pl.Series) -> np.ndarray:
    ordered = np.sort(hashes.to_numpy())
    return ordered[1:][ordered[1:] == ordered[:-1]]


def _raising(rows: pl.DataFrame, stored: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """The rows that are new or raise a stored amount, each amount at its maximum."""
    if stored.is_empty():
        return rows
    amounts = [name for name in ("count", "seconds", "weight", "in_set") if name in rows.columns]
    highest = rows.join(stored.select(*key, *amounts), on=key, how="left").select(
        pl.max_horizontal(name, f"{name}_right") if name in amounts else name
        for name in rows.columns
    )
    return highest.join(stored, on=[*key, *amounts], how="anti", nulls_equal=True)


# Tags


def _distinct_tags(rows: pl.DataFrame) -> pl.DataFrame:
    """A row that names an artist tags that artist or track, whatever station it names."""
    rows = rows.with_columns(
        pl.col("title").fill_null(""),
        pl.col("weight").fill_null(1.0),
        station=pl.when(pl.col("artist").is_null()).then("station"),
    )
    key = ["station", "artist", "title", "tag"]
    return rows.group_by(key).agg(pl.max("weight")).sort(key)


def _store_tags(connection: Connection, rows: pl.DataFrame) -> int:
    rows = rows.rename({"tag": "label"})
    of_stations = nodes.ensure_stations(connection, rows.drop_nulls("station"))
    of_tracks = nodes.ensure_spellings(connection, rows.drop_nulls("artist"))
    added = len(_store_labels(connection, tables.station_tags, of_stations))
    return added + len(_store_labels(connection, tables.track_tags, of_tracks))


def _store_labels(connection: Connection, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Stores labels and their weights; returns those that changed."""
    key = table.primary_key.columns.keys()
    stored = bulk.read(connection, select(table).where(bulk.among(table.c[key[0]], rows[key[0]])))
    changed = _raising(rows.select(*key, "weight").unique(key), stored, key)
    if not changed.is_empty():
        tagged = nodes.ensure_tags(connection, changed)
        bulk.upsert(connection, table, tagged)
        nodes.name_tags_by_use(connection, tagged["tag_id"])
        revisions.advance(connection, "catalogue")
    return changed


def _listed_tags(rows: pl.DataFrame, owner: str) -> pl.DataFrame:
    labels = rows.select(owner, label="tags").explode("label", empty_as_null=True).drop_nulls()
    return labels.with_columns(weight=pl.lit(1.0))


# Stations and libraries: a later row fills in or replaces details, and never blanks one.


def _latest_details(rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    tags = pl.col("tags").explode(empty_as_null=True).drop_nulls().unique(maintain_order=True)
    return rows.group_by(key).agg(pl.exclude("tags").drop_nulls().last(), tags).sort(key)


def _amended(rows: pl.DataFrame, stored: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """The rows that differ from those stored, with the gaps in them filled from there."""
    merged = rows.select(stored.columns).join(stored, on=key, how="left")
    filled = merged.select(
        name if name in key else pl.coalesce(name, f"{name}_right") for name in stored.columns
    )
    return filled.join(stored, on=stored.columns, how="anti", nulls_equal=True)


def _store_stations(connection: Connection, rows: pl.DataFrame) -> int:
    query = select(tables.stations).where(bulk.among(tables.stations.c.key, rows["station"]))
    stored = bulk.read(connection, query).drop("added")
    rows = nodes.ensure_stations(connection, rows)
    changed = _amended(rows.rename({"station": "key", "station_id": "id"}), stored, ["id"])
    if not changed.is_empty():
        bulk.upsert(connection, tables.stations, changed)
        rezoned = changed.drop_nulls("timezone").join(stored, on=["id", "timezone"], how="anti")
        if not rezoned.is_empty():
            with dj_sets.reconsidering(connection, rezoned["id"], None):
                zones.resolve_again(connection, rezoned["id"])
        revisions.advance(connection, "catalogue")
    retagged = _store_labels(connection, tables.station_tags, _listed_tags(rows, "station_id"))
    return pl.concat([changed["id"], retagged["station_id"]]).n_unique()


def _store_library(connection: Connection, rows: pl.DataFrame) -> int:
    rows = nodes.ensure_spellings(connection, nodes.ensure_stations(connection, rows))
    _store_labels(connection, tables.track_tags, _listed_tags(rows, "spelling_id"))
    held = bulk.among(tables.library.c.station_id, rows["station_id"])
    stored = bulk.read(connection, select(tables.library).where(held))
    listed = rows.with_columns(pl.col("tags").list.join(";").replace("", None))
    changed = _amended(listed, stored, ["station_id", "path"])
    if not changed.is_empty():
        bulk.upsert(connection, tables.library, changed)
        revisions.advance(connection, "library")
    return len(changed)


_KINDS: dict[
    Kind, tuple[Callable[[pl.DataFrame], pl.DataFrame], Callable[[Connection, pl.DataFrame], int]]
] = {
    "stations": (lambda rows: _latest_details(rows, ["station"]), _store_stations),
    "listens": (_distinct_listens, _store_listens),
    "plays": (_distinct_plays, _store_plays),
    "tags": (_distinct_tags, _store_tags),
    "library": (lambda rows: _latest_details(rows, ["station", "path"]), _store_library),
}
