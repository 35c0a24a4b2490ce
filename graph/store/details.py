"""Changes a station by hand. Unlike an import, this can blank a detail and take a tag off."""

from collections.abc import Mapping, Sequence

import polars as pl
from sqlalchemy import Connection, func, or_, select

from graph.records import records
from graph.store import bulk, lookup, nodes, origins, revisions, writer
from graph.store.origins import Word
from graph.store.tables import station_tag_readings, station_tags, stations, tags
from profiles import names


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
    nodes.prune(connection, tag_ids=unwanted["tag_id"])
    added = wanted.join(stored, on="tag_id", how="anti").select(
        tag="label", station=pl.lit(key), weight=pl.lit(stored["weight"].max() or 1.0)
    )
    writer.store(connection, "tags", added, Word(origins.EDIT))
    revisions.advance(connection, "catalogue")


def named(
    connection: Connection, keys: frozenset[str] | None, text: str, limit: int
) -> pl.DataFrame:
    """The `key` and `name` of those stations, or of any, whose name or key holds `text`."""
    name = func.coalesce(stations.c.name, stations.c.key)
    query = select(stations.c.key, name.label("name")).order_by(func.lower(name)).limit(limit)
    if keys is not None:
        query = query.where(bulk.among(stations.c.key, keys))
    holds = (column.icontains(text, autoescape=True) for column in (name, stations.c.key))
    return bulk.read(connection, query.where(or_(*holds)))
