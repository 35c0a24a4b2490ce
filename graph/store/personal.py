"""One listener's own rows: read for them, changed by them, merged into another's, and erased."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl
from sqlalchemy import (
    BindParameter,
    Connection,
    Row,
    Select,
    bindparam,
    func,
    select,
)

from graph.records import Event
from graph.store import (
    bulk,
    changes,
    edge_changes,
    facts,
    log,
    lookup,
    node_rows,
    nodes,
    orphans,
    prepared,
    private,
    revisions,
)
from graph.store.tables import (
    IS_FEEDBACK,
    artists,
    imports,
    listener_stations,
    listener_tags,
    listener_tracks,
    listeners,
    listens,
    spellings,
    stations,
    tags,
    tracks,
)


def _id(listener: str | BindParameter[Any] | None) -> Any:
    return select(listeners.c.id).where(listeners.c.key == listener).scalar_subquery()


_OWN_ID = _id(bindparam("listener"))
_EDGES = select(stations.c.key, listener_stations).where(
    listener_stations.c.listener_id == _OWN_ID, listener_stations.c.station_id == stations.c.id
)
_SOME_EDGES = _EDGES.where(bulk.among(stations.c.key, bindparam("keys")))
_EVENT_COUNT = select(func.count()).where(listens.c.listener_id == _OWN_ID)
_TUNE_INS = select(stations.c.key, listens.c.time).where(
    listens.c.listener_id == _OWN_ID,
    IS_FEEDBACK,
    listens.c.event == Event.tune_in.value,
    listens.c.time >= bindparam("since"),
    stations.c.id == listens.c.station_id,
)
_LENGTH = select(func.coalesce(listens.c.seconds, 0.0)).where(
    listens.c.listener_id == _OWN_ID,
    listens.c.station_id == bindparam("station"),
    listens.c.spelling_id == 0,
    listens.c.event == Event.listen.value,
    listens.c.time == bindparam("time"),
)


def station_edges(
    connection: Connection, listener: str | None, keys: list[str] | None = None
) -> dict[str, Row[Any]]:
    """By station key: all of the listener's edges, or those to the stations named."""
    query, named = (_EDGES, {}) if keys is None else (_SOME_EDGES, {"keys": bulk.listed(keys)})
    return {row.key: row for row in connection.execute(query, {"listener": listener, **named})}


def liked_tracks(connection: Connection, listener: str | None) -> list[tuple[str, str]]:
    """Artists and titles, the latest to be met first. An empty title is the artist as a whole."""
    edge = listener_tracks.c
    query = (
        select(artists.c.name, tracks.c.title)
        .where(edge.listener_id == _id(listener), edge.liked)
        .where(tracks.c.id == edge.track_id, artists.c.id == tracks.c.artist_id)
        .order_by(tracks.c.id.desc())
    )
    return [(artist, title) for artist, title in connection.execute(query)]


def events(connection: Connection, listener: str | None) -> pl.DataFrame:
    return log.events(connection, listens, listens.c.listener_id == _id(listener))


def event_count(connection: Connection, listener: str) -> int:
    return prepared.rows(connection, _EVENT_COUNT, listener=listener)[0][0]


def stored_seconds(connection: Connection, listener: str, station: str, time: int) -> float | None:
    """Of their listen to the station at that time; None if there is none."""
    at = lookup.station(connection, station).id
    found = prepared.rows(connection, _LENGTH, listener=listener, station=at, time=time)
    return found[0][0] if found else None


def tune_ins(connection: Connection, listener: str, since: int) -> list[tuple[str, int]]:
    """Their stations' keys and their times."""
    found = prepared.rows(connection, _TUNE_INS, listener=listener, since=since)
    return [(station, time) for station, time in found]


def named_events(connection: Connection, listener: str) -> pl.DataFrame:
    """With the station's key and the raw spellings, oldest first."""
    event = listens.c
    query: Select = (
        select(stations.c.key.label("station"), spellings.c.artist, spellings.c.title)
        .add_columns(*event["time", "seconds", "count", "event"])
        .select_from(listens)
        .outerjoin(stations, stations.c.id == event.station_id)
        .outerjoin(spellings, spellings.c.id == event.spelling_id)
        .where(event.listener_id == _id(listener))
        .order_by(event.time, event.event)
    )
    return bulk.read(connection, query)


def tag_weights(connection: Connection, listener: str | None) -> dict[str, float]:
    """By the tag's name: above 0 for a boost, below for a mute."""
    stated = listener_tags.c
    query = select(tags.c.name, stated.weight).where(stated.listener_id == _id(listener))
    query = query.where(tags.c.id == stated.tag_id).order_by(tags.c.name)
    return dict(connection.execute(query).all())


def set_tag_weights(connection: Connection, listener: str, weights: Mapping[int, float]) -> None:
    """By tag id. A weight of 0 takes the tag's setting away."""
    rows = pl.DataFrame({"tag_id": list(weights), "weight": map(float, weights.values())})
    rows = nodes.ensure_listeners(connection, rows.with_columns(listener=pl.lit(listener)))
    bulk.upsert(connection, listener_tags, rows)
    stated = listener_tags.c
    unset = stated.listener_id == _id(listener), stated.weight == 0
    connection.execute(listener_tags.delete().where(*unset))
    touched = rows.select("listener_id", "tag_id").iter_rows()
    edge_changes.record(connection, [(owner, 0, 0, tag) for owner, tag in touched])


def artists_beginning(connection: Connection, start: str, limit: int) -> pl.DataFrame:
    """`id`, `key` and `name` of artists whose key begins so."""
    within = artists.c.key >= start, artists.c.key < start + "\U0010ffff"
    query = select(artists).where(*within).order_by(artists.c.key)
    return bulk.read(connection, query.limit(limit))


def artist_name(connection: Connection, spelled: str) -> str | None:
    """What the artist is called here; None for one who is not known."""
    key = nodes.track_keys(connection, [(spelled, "")])[0]
    return connection.scalar(select(artists.c.name).where(artists.c.key == key.name))


def keyed_rows(connection: Connection, listener: str) -> dict[str, list[dict[str, Any]]]:
    """By table: the rows that hold their key in a column `listener`."""
    return {
        holder.name: [row._asdict() for row in rows]
        for holder in node_rows.tables_with(connection, "listener")
        if (rows := connection.execute(select(holder).where(holder.c.listener == listener)).all())
    }


def erase(connection: Connection, listener: str) -> dict[str, int]:
    """Deletes their rows from every table that has a column `listener` (their key) or
    `listener_id`, then their node and the stations and names that only they gave.
    Returns how many rows each table lost."""
    marks = {"listener": listener, "listener_id": lookup.listener_id(connection, listener)}
    erased: Counter[str] = Counter()
    before = revisions.current(connection).get("catalogue")
    brought = private.brought_by(connection, listener)
    own = listens.c.origin_id.in_(select(imports.c.origin_id).filter_by(listener=listener))
    heard = select(listens.c.station_id).distinct().filter_by(listener_id=_id(listener))
    mentioned = bulk.read(connection, heard.where(own))
    named: dict[str, set[int]] = {"spelling_id": set(), "tag_id": set()}
    for held, mark in marks.items():
        for holder in node_rows.tables_with(connection, held) if mark is not None else ():
            theirs = holder.c[held] == mark
            for name in named.keys() & holder.c.keys():
                named[name] |= set(connection.scalars(select(holder.c[name]).where(theirs)))
            erased[holder.name] += connection.execute(holder.delete().where(theirs)).rowcount
    private.delete_abandoned(connection, brought)
    orphans.delete_among(connection, mentioned)
    nodes.prune_looked_up(connection, named["spelling_id"])
    nodes.prune(connection, named["spelling_id"], named["tag_id"])
    if revisions.current(connection).get("catalogue") != before:  # stations or names have gone
        changes.revoke_tokens(connection)
    node = listeners.delete().where(listeners.c.key == listener)
    erased[listeners.name] = connection.execute(node).rowcount
    if erased[listeners.name]:
        revisions.advance(connection, "listens")
    if erased[listens.name]:  # a station may now be one that nobody has heard
        revisions.advance(connection, "catalogue")
    return {name: rows for name, rows in erased.items() if rows}


def merge_listeners(connection: Connection, source: str, target: str) -> None:
    """Moves all that is kept about the source to another listener, and deletes the source."""
    source_id, target_id = (lookup.listener_id(connection, key) for key in (source, target))
    for holder in node_rows.tables_with(connection, "listener"):
        node_rows.rekey(connection, holder, "listener", holder.c.listener == source, target)
    if source_id is None or target_id is None:
        return
    facts.move_listens(connection, source_id, target_id)
    theirs = listener_tags.c.listener_id.in_([source_id, target_id])
    both = bulk.read(connection, select(listener_tags).where(theirs))
    moved = both.with_columns(listener_id=pl.lit(target_id)).group_by("listener_id", "tag_id").max()
    bulk.upsert(connection, listener_tags, moved)
    erase(connection, source)
