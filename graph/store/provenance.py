"""Listens that a station posts with its own credentials, about listeners whom it names itself.

They are logged like any other, and shape that listener's own lists. But a station can name anybody,
so reports and models take these claims for a separate listener's, with no other history. Nothing
that a station claims then leads to what others have recorded, unless an admin trusts the station.
"""

from collections.abc import Collection

import polars as pl
from sqlalchemy import ColumnElement, Connection, Select, case, exists, false, select

from graph.records import UNDATED, Event, records
from graph.store import bulk, lookup, nodes, revisions, zones
from graph.store.database import Database
from graph.store.tables import listens, station_claims, stations, trusted_stations

_KEY = station_claims.c.keys()
_FIXED_TIME = case((listens.c.wall == 0, listens.c.time), else_=0)
_MARKED = [
    station_claims.c[name] == (_FIXED_TIME if name == "time" else listens.c[name]) for name in _KEY
]
_UNTRUSTED = station_claims.c.station_id.not_in(select(trusted_stations))


def record_claims(
    database: Database, rows: pl.DataFrame, claiming: Collection[str]
) -> pl.DataFrame:
    """Marks the listens at the `claiming` stations as their claims, before they are written.

    Returns the rows to write: those that somebody else has recorded already are left out, so that
    a station can neither mark them nor raise their amounts.
    """
    rows = records("listens", rows).with_row_index()
    codes = {event.name: event.value for event in Event}
    floating = pl.col("floating").fill_null(False)
    claims = rows.filter(pl.col("station").is_in(list(claiming))).with_columns(
        pl.col("event").fill_null("listen").replace_strict(codes, return_dtype=pl.Int64),
        time=pl.when(~floating).then("time").fill_null(UNDATED),
        wall=pl.when(floating).then(zones.wall_of(pl.col("time"), pl.col("fold"))).fill_null(0),
    )
    if claims.is_empty():
        return rows.drop("index")
    with database.writing() as connection:
        claims = nodes.ensure_listeners(connection, nodes.ensure_stations(connection, claims))
        claims = nodes.ensure_spellings(connection, claims)
        near = [bulk.among(station_claims.c[name], claims[name]) for name in _KEY[:2]]
        stored = bulk.read(connection, select(station_claims).where(*near))
        claims = claims.join(stored, _KEY, how="anti")
        columns = (_FIXED_TIME.label(n) if n == "time" else listens.c[n] for n in _KEY)
        # Adding 0 keeps SQLite from looking through the station's whole log.
        theirs: Select = select(*columns).where(
            bulk.among(listens.c.listener_id, claims["listener_id"]),
            bulk.among(listens.c.station_id + 0, claims["station_id"]),
        )
        logged = bulk.read(connection, theirs)
        new = claims.select(_KEY).unique().join(logged, _KEY, how="anti")
        bulk.insert(connection, station_claims, new)
    return rows.join(claims.join(logged, _KEY), "index", how="anti").drop("index")


def is_claimed(connection: Connection) -> ColumnElement[bool]:
    """A condition on `listens`, which costs nothing where no listen is claimed."""
    if not connection.scalar(select(exists().where(_UNTRUSTED))):
        return false()
    return exists().where(*_MARKED, _UNTRUSTED)


def contested(connection: Connection) -> list[int]:
    """The listeners with both one station's claims and listens from anywhere else."""
    pairs = select(*station_claims.c["listener_id", "station_id"])
    claims = pairs.where(_UNTRUSTED).distinct().subquery()
    others = (listens.c.station_id != claims.c.station_id) | ~is_claimed(connection)
    known = exists().where(listens.c.listener_id == claims.c.listener_id, others)
    return list(connection.scalars(select(claims.c.listener_id).where(known).distinct()))


def with_claims_apart(
    connection: Connection, listeners: pl.DataFrame, events: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """All listeners and listens, with each station's claims on a contested listener given to a
    new one, whose key sorts last. None if nobody is contested."""
    if not (ids := contested(connection)):
        return None
    query = select(listens).where(bulk.among(listens.c.listener_id, ids), is_claimed(connection))
    pair, key = _KEY[:2], listens.primary_key.columns.keys()
    claims = bulk.read(connection, query).select(key)
    apart = claims.select(pair).unique().sort(pair)
    apart = apart.with_columns(new_id=pl.int_range(1, pl.len() + 1) + listeners["id"].max())
    events = events.join(claims.join(apart, pair), key, how="left", maintain_order="left")
    named = apart.select(id="new_id", key=pl.format("\U0010ffff{}", "new_id")).sort("key")
    moved = events.with_columns(listener_id=pl.coalesce("new_id", "listener_id"))
    return pl.concat([listeners, named]), moved.drop("new_id")


def set_trust(connection: Connection, station: str, trusted: bool) -> None:
    """It holds for what the station has claimed already, too."""
    station_id = lookup.station(connection, station).id
    connection.execute(trusted_stations.delete().where(trusted_stations.c.station_id == station_id))
    if trusted:
        connection.execute(trusted_stations.insert().values(station_id=station_id))
    revisions.advance(connection, "catalogue", "listens")


def trusted(connection: Connection) -> list[str]:
    query = select(stations.c.key).where(stations.c.id == trusted_stations.c.station_id)
    return sorted(connection.scalars(query))
