"""Finds, adds and changes stations by hand. Unlike an import, this can take something off."""

from collections.abc import Mapping, Sequence

import polars as pl
from sqlalchemy import ColumnElement, Connection, func, or_, select

from graph.errors import SkywaveError
from graph.records import records
from graph.store import (
    bulk,
    changes,
    former_stations,
    lookup,
    nodes,
    origins,
    private,
    writer,
)
from graph.store.origins import Word
from graph.store.tables import removed_tags, station_tag_readings, station_tags, stations, tags
from profiles import names

_NAME = func.coalesce(stations.c.name, stations.c.key)


def add(
    connection: Connection, key: str, details: Mapping[str, str | None], labels: Sequence[str]
) -> None:
    if bulk.count(connection, stations, stations.c.key == key):
        raise SkywaveError(f"There is a station {key!r} already.")
    former_stations.forget(connection, key)
    row = records("stations", [{"station": key, **details, "tags": list(labels)}])
    writer.store(connection, "stations", row, Word(origins.EDIT))


def set_details(connection: Connection, key: str, details: Mapping[str, str | None]) -> None:
    before = lookup.station(connection, key)
    changes = {name: new or "" for name, new in details.items() if new != getattr(before, name)}
    if changes:
        row = records("stations", [{"station": key, **changes}])
        writer.store(connection, "stations", row, Word(origins.EDIT))


def tags_on(connection: Connection, station_id: int) -> list[str]:
    """The tags put on the station itself, the weightiest first."""
    query = (
        select(tags.c.name)
        .join(station_tags, station_tags.c.tag_id == tags.c.id)
        .where(station_tags.c.station_id == station_id)
        .group_by(tags.c.name)
        .order_by(func.sum(station_tags.c.weight).desc(), tags.c.name)
    )
    return list(connection.scalars(query))


def set_tags(connection: Connection, key: str, labels: Sequence[str]) -> None:
    """Leaves exactly these tags. One that stays keeps its weight; a new one gets the heaviest."""
    station_id = lookup.station(connection, key).id
    its = station_tags.c.station_id == station_id
    distinct = {names.tag_key(label): label for label in reversed(labels)}
    given = pl.DataFrame([[*distinct.values()]], {"label": str}, orient="col")
    wanted = nodes.ensure_tags(connection, given)
    stored = bulk.read(connection, select(station_tags).where(its))
    unwanted = stored.join(wanted, on="tag_id", how="anti")
    for table in station_tags, station_tag_readings:
        theirs = table.c.station_id == station_id, bulk.among(table.c.label, unwanted["label"])
        connection.execute(table.delete().where(*theirs))
    removed = select(tags.c.key).where(bulk.among(tags.c.id, unwanted["tag_id"]))
    bulk.upsert(
        connection, removed_tags, bulk.read(connection, removed).with_columns(station_id=station_id)
    )
    nodes.prune(connection, tag_ids=unwanted["tag_id"])
    added = wanted.join(stored, on="tag_id", how="anti").select(
        tag="label", station=pl.lit(key), weight=pl.lit(stored["weight"].max() or 1.0)
    )
    writer.store(connection, "tags", added, Word(origins.EDIT))
    changes.record(connection, "stations", [station_id])


def named(
    connection: Connection, keys: frozenset[str] | None, text: str, limit: int
) -> pl.DataFrame:
    """The `key` and `name` of those stations, or of any, whose name or key holds `text`."""
    query = select(stations.c.key, _NAME.label("name")).order_by(func.lower(_NAME)).limit(limit)
    if keys is not None:
        query = query.where(bulk.among(stations.c.key, keys))
    return bulk.read(connection, query.where(holding(text, _NAME, stations.c.key)))


def listed(connection: Connection, text: str, limit: int, offset: int) -> tuple[pl.DataFrame, int]:
    """By name, some public ones whose name, key or address holds `text`, and their number."""
    found = [~private.IS_PRIVATE]
    found += [holding(text, *stations.c["name", "key", "url"])] if text else []
    shown = stations.c["name", "description", "url", "country", "language", "timezone"]
    query = select(stations.c.key.label("station"), *shown).where(*found)
    query = query.order_by(stations.c.key != text, func.lower(_NAME), stations.c.key)
    rows = bulk.read(connection, query.limit(limit).offset(offset))
    return rows, bulk.count(connection, stations, *found)


def holding(text: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """The database folds the case of ASCII alone, so the usual cases are all tried."""
    cases = {text} if text.isascii() else {text, text.lower(), text.upper(), text.title()}
    return or_(*(each.icontains(case, autoescape=True) for each in columns for case in cases))
