"""Removes a station, and hands what it had to a successor or deletes that too.

Events go in short transactions and the node goes last, so either may be stopped and begun again.
A table joins in by naming a column `station` (the key) or `station_id`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import orjson
import polars as pl
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    TableClause,
    func,
    select,
)

from graph.progress import Progress, quietly
from graph.store import (
    bulk,
    changes,
    facts,
    former_stations,
    log,
    node_rows,
    nodes,
    origins,
    orphans,
    revisions,
    stream_titles,
    tables,
    zones,
)
from graph.store.database import Database
from graph.store.origins import SEVERAL, Origin, Word
from graph.store.readings import LIBRARY, LISTENS, PLAYS, STATION_TAGS, STATIONS, Facts

ROWS_PER_COMMIT = 20_000
NAMES_PER_COMMIT = 5_000
PACKS_PER_COMMIT = 20

Station = Row[Any]

_LOGS = {LISTENS: [tables.listens], PLAYS: [tables.plays, tables.replaced_plays]}
_CUT_BY = {LISTENS: "listener_id", PLAYS: "spelling_id"}
"""So that a transaction derives few edges again."""
_OF_EVENTS = {table.name for held, logs in _LOGS.items() for table in (*logs, held.readings)}
_NOT_INHERITED = {
    "listener_stations",
    "station_tracks",
    "rosters",
    "trusted_stations",
    "stream_faults",
    "stream_readers",
}
"""Edges are derived anew, listeners are admitted five at a time, only an admin gives trust, and a
listing that its directory dropped says nothing of the one that stays."""
_OUTLASTING = {"origins", "live_mounts"}
"""A mount that forgot its deleted station would become a new one."""
_MIXED = Origin(origins.PREVIEW_ID)
"""Speaks for rows that each carry their own origin."""
_EARLIER = 2**20


def _holders(connection: Connection) -> Iterator[tuple[TableClause, str, str]]:
    """Each table that refers to stations, its column, and which of a station's that holds."""
    for held, by in ("station_id", "id"), ("station", "key"):
        yield from ((holder, held, by) for holder in node_rows.tables_with(connection, held))


def holdings(connection: Connection, station: Station) -> dict[str, int]:
    """By table: how many rows would go with the station."""
    counts = {
        holder.name: connection.scalar(
            select(func.count()).where(holder.c[held] == getattr(station, by))
        )
        for holder, held, by in _holders(connection)
        if holder.name not in _OUTLASTING
    }
    return {name: count for name, count in counts.items() if count}


def remove(
    database: Database,
    station: Station,
    successor: Station | None,
    prepare: Callable[[Connection], None],
    progress: Progress = quietly,
) -> set[str]:
    """`prepare` begins the first transaction, after which new rows go to the successor.

    Returns the tables in which a row gave way to the successor's own.
    """
    named: dict[str, set[int]] = {"listener_id": set(), "spelling_id": set(), "tag_id": set()}

    def note(rows: pl.DataFrame) -> None:
        for name in named.keys() & rows.columns if successor is None else ():
            named[name].update(rows[name].unique())

    with database.writing() as connection:
        prepare(connection)
        keys = [station.key, *former_stations.merged_into(connection, station.key)]
        former_stations.record(connection, station.key, successor and successor.key)
        yielded = _clear_tables(connection, station, successor, note, besides=_NOT_INHERITED)
    for held, cut_by in _CUT_BY.items():
        for done, ids in enumerate(batches := _batches(database, held, station)):
            progress(f"{'Moving' if successor else 'Deleting'} {held.table}", done / len(batches))
            with database.writing() as connection:
                note(_clear_events(connection, held, station, successor, {cut_by: ids}))
    if successor is None:
        rekey_shelved(database, keys, None)
    with database.writing() as connection:  # with whatever has come meanwhile
        for held in _LOGS:
            note(_clear_events(connection, held, station, successor, {}))
        _clear_tables(connection, station, successor, note, besides=set())
        connection.execute(tables.stations.delete().filter_by(id=station.id))
        revisions.record_deleted_id(connection, "stations", station.id)
        changes.record(connection, "stations", [station.id])
        stream_titles.after_removal(connection, successor and successor.id)
        nodes.recount_stations(connection)
    for name, unused in named.items():
        for some in pl.DataFrame({name: sorted(unused)}).iter_slices(NAMES_PER_COMMIT):
            with database.writing() as connection:
                orphans.delete_among(connection, some)
    return yielded


# Events


def _batches(database: Database, held: Facts, station: Station) -> list[pl.Series]:
    sizes: Counter[int] = Counter()
    with database.reading() as connection:
        for table in *_LOGS[held], held.readings:
            query = select(cut := table.c[_CUT_BY[held]], func.count()).group_by(cut)
            sizes.update(dict(connection.execute(query.filter_by(station_id=station.id)).all()))
    sized = pl.DataFrame(sorted(sizes.items()), {"id": int, "size": int}, orient="row")
    numbered = sized.with_columns(batch=pl.col("size").cum_sum() // ROWS_PER_COMMIT)
    return [batch["id"] for batch in numbered.partition_by("batch")]


def _clear_events(
    connection: Connection,
    held: Facts,
    station: Station,
    successor: Station | None,
    only: dict[str, pl.Series],
) -> pl.DataFrame:
    """Returns the events that left the station."""

    def take(table: Table) -> pl.DataFrame:
        those: list[ColumnElement[bool]] = [table.c.station_id == station.id]
        those += (bulk.among(table.c[name], ids) for name, ids in only.items())
        rows = log.with_origins(connection, table, *those)
        if len(rows):
            connection.execute(table.delete().where(*those))
        return rows

    rows, apart = pl.concat(map(take, _LOGS[held])), take(held.readings)
    if rows.is_empty():
        return rows
    log.delete_edges(connection, held.table, rows)
    log.store_edges(connection, held.table, rows, log.events_near(connection, held.table, rows))
    revisions.advance(connection, "listens" if held is LISTENS else "plays")
    if successor:
        moved = _readings(held, rows, apart.join(rows, held.key, how="semi"), successor)
        for part in _distinct_parts(held, zones.resolved(connection, moved)):
            revise = facts.revise_listens if held is LISTENS else facts.revise_plays
            revise(connection, part, Word(_MIXED))
    return rows


def _readings(held: Facts, rows: pl.DataFrame, apart: pl.DataFrame, of: Station) -> pl.DataFrame:
    """What each origin gave, as if for that station."""
    sole = rows.filter(pl.col("origin_id") != SEVERAL).with_columns(turn=pl.lit(0, pl.Int64))
    return pl.concat([sole[apart.columns], apart]).with_columns(station_id=pl.lit(of.id, pl.Int64))


def _distinct_parts(held: Facts, readings: pl.DataFrame) -> list[pl.DataFrame]:
    numbered = readings.with_columns(part=pl.int_range(pl.len()).over(held.key))
    return numbered.partition_by("part", include_key=False)


# All else


def _clear_tables(
    connection: Connection,
    station: Station,
    successor: Station | None,
    note: Callable[[pl.DataFrame], None],
    besides: set[str],
) -> set[str]:
    stated = _hand_over_statements(connection, station, successor) if successor else set()
    yielded = set()
    for holder, held, by in _holders(connection):
        if holder.name in _OF_EVENTS | besides or (holder.name in _OUTLASTING and not successor):
            continue
        its = holder.c[held] == getattr(station, by)
        if successor and holder.name not in stated | _NOT_INHERITED:
            if node_rows.rekey(connection, holder, held, its, getattr(successor, by)):
                yielded.add(holder.name)
            continue
        for name in {"spelling_id", "tag_id"} & {*holder.c.keys()}:
            note(pl.DataFrame({name: connection.scalars(select(holder.c[name]).where(its)).all()}))
        connection.execute(holder.delete().where(its))
    revisions.advance(connection, "catalogue", "listens", "plays", "library", "outages")
    return yielded


def _hand_over_statements(connection: Connection, station: Station, successor: Station) -> set[str]:
    """Copies details, files and tags with their origins, and returns the tables that hold them.

    Details and files count as given before the successor's own, and so only fill its gaps.
    """

    def readings(held: Facts) -> pl.DataFrame:
        owner = held.table.c.id if held is STATIONS else held.table.c.station_id
        own = select(owner.label("station_id"), *held.table.c[tuple(held.columns[1:])])
        rows = bulk.read(connection, own.where(owner == station.id))
        apart = bulk.read(connection, select(held.readings).filter_by(station_id=station.id))
        return _readings(held, rows, apart, successor)

    for held, revise in (STATIONS, facts.revise_stations), (LIBRARY, facts.revise_library):
        if len(given := readings(held)):
            bulk.insert(connection, held.readings, given.with_columns(pl.col("turn") - _EARLIER))
            # Withdrawing nothing folds the readings anew.
            revise(connection, given.with_columns(origin_id=_MIXED.id), Word(_MIXED, "withdraw"))
    connection.execute(tables.stations.update().filter_by(id=station.id).values(origin_id=None))
    for part in _distinct_parts(STATION_TAGS, readings(STATION_TAGS)):
        facts.revise_tags(connection, STATION_TAGS, part, Word(_MIXED))
    return {
        table.name
        for held in (STATIONS, LIBRARY, STATION_TAGS)
        for table in (held.table, held.readings)
    }


def rekey_shelved(database: Database, keys: list[str], successor: str | None) -> None:
    """In the earlier readings that an undo would bring back. With no successor, the rows go."""
    shelf = tables.shelved_rows
    with database.reading() as connection:
        naming = {
            number
            for key in keys
            for number in connection.scalars(
                select(shelf.c.id).where(
                    shelf.c.rows.contains(orjson.dumps(key).decode(), autoescape=True)
                )
            )
        }
    for some in pl.DataFrame({"id": sorted(naming)}).iter_slices(PACKS_PER_COMMIT):
        with database.writing() as connection:
            packs = select(shelf.c.id, shelf.c.rows).where(bulk.among(shelf.c.id, some["id"]))
            for number, text in connection.execute(packs).all():
                columns = orjson.loads(text)
                given = columns["station"]
                columns["station"] = [successor if key in keys else key for key in given]
                kept = [at for at, key in enumerate(given) if successor or key not in keys]
                left = {name: [cells[at] for at in kept] for name, cells in columns.items()}
                values = {"rows": orjson.dumps(left).decode(), "size": len(kept)}
                change = shelf.update().values(values) if kept else shelf.delete()
                connection.execute(change.where(shelf.c.id == number))
