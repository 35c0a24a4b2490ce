"""Reads a station's listeners and what they did, for `graph.audience`."""

import polars as pl
from sqlalchemy import Connection, Select, exists, func, select

from graph.records import UNDATED, Event
from graph.store import bulk, hearsay, log
from graph.store.tables import listener_stations, listeners, listens


def station_listens(connection: Connection, station_id: int) -> pl.DataFrame:
    columns = listens.c["listener_id", "time", "count", "seconds"]
    said = hearsay.is_hearsay(connection).label("hearsay")
    heard = listens.c.station_id == station_id, listens.c.event == Event.listen.value
    return bulk.read(connection, select(*columns, said).where(*heard))


def has_undated(connection: Connection, station_id: int) -> bool:
    event = listens.c
    undated = event.station_id == station_id, event.time == UNDATED
    query = select(exists().where(*undated, event.event == Event.listen.value))
    return connection.execute(query).scalar_one()


def track_feedback(connection: Connection, station_id: int, before: int) -> list[pl.DataFrame]:
    """Likes, dislikes and their undoing, given to tracks on this station: those that others
    recorded, and those that are its own word."""
    event, own_word = listens.c, hearsay.is_hearsay(connection)
    said = event.station_id == station_id, event.event > Event.skip.value, event.spelling_id != 0
    return [
        log.events(connection, listens, *said, event.time < before, whose)
        for whose in (~own_word, own_word)
    ]


def events_of(connection: Connection, listener_ids: list[int], before: int) -> pl.DataFrame:
    """Without what any station has said about them."""
    theirs = bulk.among(listens.c.listener_id, listener_ids), listens.c.time < before
    return log.events(connection, listens, *theirs, ~hearsay.is_hearsay(connection))


def events_said(
    connection: Connection, station_id: int, listener_ids: list[int], before: int
) -> pl.DataFrame:
    """Only what this station has said about them."""
    theirs = bulk.among(listens.c.listener_id, listener_ids), listens.c.time < before
    here = listens.c.station_id + 0 == station_id
    return log.events(connection, listens, *theirs, here, hearsay.is_hearsay(connection))


def events_mark(connection: Connection, listener_ids: list[int], before: int) -> tuple[object, ...]:
    """Changes when `events_of` does, and is far quicker to read."""
    sums = func.count(), func.sum(listens.c["count"]), func.sum(listens.c.seconds)
    theirs = bulk.among(listens.c.listener_id, listener_ids)
    return tuple(connection.execute(select(*sums).where(theirs, listens.c.time < before)).one())


def listener_count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(listeners)).scalar_one()


def any_key_starts_with(connection: Connection, listener_ids: pl.Series, prefix: str) -> bool:
    matching = listeners.c.key.startswith(prefix, autoescape=True)
    query = select(exists().where(bulk.among(listeners.c.id, listener_ids), matching))
    return connection.execute(query).scalar_one()


def stations_heard(connection: Connection, listener_ids: pl.Series, before: int) -> pl.DataFrame:
    """How many of these listeners had heard each station by then."""
    edge = listener_stations.c
    query: Select = (
        select(edge.station_id, func.count().label("listeners"))
        .where(bulk.among(edge.listener_id, listener_ids), edge.listens > 0)
        .where(edge.first_time < before)
        .group_by(edge.station_id)
    )
    return bulk.read(connection, query)


def audience_sizes(connection: Connection, station_ids: pl.Series, before: int) -> pl.DataFrame:
    event = listens.c
    query: Select = (
        select(event.station_id, func.count(event.listener_id.distinct()).label("audience"))
        .where(bulk.among(event.station_id, station_ids), event.time < before)
        .where(event.event == Event.listen.value)
        .group_by(event.station_id)
    )
    return bulk.read(connection, query)
