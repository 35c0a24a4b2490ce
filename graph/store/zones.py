"""Resolves times that came without a zone, now and again when their station's zone arrives."""

from collections.abc import Iterable
from functools import partial

import polars as pl
from sqlalchemy import Connection, select

from graph.store import bulk, log, revisions, tables
from profiles.decay import HOUR


def wall_of(reading: pl.Expr, fold: pl.Expr) -> pl.Expr:
    """A clock reading as the log holds it: negative if it is the second of its kind."""
    return pl.when(fold).then(-reading).otherwise(reading)


def in_zone(wall: pl.Expr, zone: str) -> pl.Expr:
    """The moment when clocks in `zone` showed `wall`.

    An hour that happens twice is taken the first time, unless `wall` is negative. One that is
    skipped runs on in the offset before it.
    """

    def moment(reading: pl.Expr) -> pl.Expr:
        # Given an expression for `ambiguous`, polars panics on an empty frame.
        zoned = partial(reading.cast(pl.Datetime("ms")).dt.replace_time_zone, non_existent="null")
        first, second = zoned(zone, ambiguous="earliest"), zoned(zone, ambiguous="latest")
        return pl.when(wall < 0).then(second).otherwise(first).dt.epoch("ms")

    return pl.coalesce(moment(wall.abs()), moment(wall.abs() - 24 * HOUR) + 24 * HOUR)


def resolved(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Sets `time` from `wall`, where there is one, by the zone of each row's station."""
    floating = pl.col("wall") != 0
    station_ids = rows.filter(floating)["station_id"]
    if station_ids.is_empty():
        return rows
    station = tables.stations.c
    query = select(station.id.label("station_id"), station.timezone)
    zones = bulk.read(connection, query.where(bulk.among(station.id, station_ids)))
    zoned = rows.join(zones, on="station_id", how="left")
    return pl.concat(
        own.with_columns(
            time=pl.when(floating).then(in_zone(pl.col("wall"), zone or "UTC")).otherwise("time")
        )
        for (zone,), own in zoned.partition_by("timezone", as_dict=True).items()
    ).drop("timezone")


def resolve_again(connection: Connection, station_ids: pl.Series) -> None:
    for table in tables.listens, tables.plays:
        floating = bulk.among(table.c.station_id, station_ids), table.c.wall != 0
        moved = resolved(connection, log.with_origins(connection, table, *floating))
        if not moved.is_empty():
            connection.execute(table.delete().where(*floating))
            bulk.insert(connection, table, moved)
            log.store_edges(connection, table, moved, log.events_near(connection, table, moved))
            revisions.advance(connection, "listens" if table is tables.listens else "plays")
    for table in tables.listen_readings, tables.play_readings:
        floating = bulk.among(table.c.station_id, station_ids), table.c.wall != 0
        moved = resolved(connection, bulk.read(connection, select(table).where(*floating)))
        connection.execute(table.delete().where(*floating))
        bulk.upsert(connection, table, moved)


def of_stations(connection: Connection, keys: Iterable[str]) -> dict[str, str]:
    """The zone of each of those stations that has one."""
    station = tables.stations.c
    query = select(station.key, station.timezone).where(station.timezone.is_not(None))
    return dict(connection.execute(query.where(bulk.among(station.key, keys))).all())
