"""The counted edges at a few nodes, and every stored edge, as pairs of ids with a weight."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    cast,
    column,
    func,
    literal,
    select,
    table,
    union_all,
)

from graph.records import UNDATED, Event
from graph.store import bulk, tables
from graph.store.explore import NodeKind, Query
from profiles.decay import DAY, SECOND

AIRINGS_READ = 100
"""Who heard a track on air is read from this many of its latest plays."""

Pair = tuple[int, int, float]
Ids = Collection[int] | None

_visit, _heard, _aired = (
    edges.c for edges in (tables.listener_stations, tables.listener_tracks, tables.station_tracks)
)
_listen, _play, _spelling, _track = (
    rows.c for rows in (tables.listens, tables.plays, tables.spellings, tables.tracks)
)
_airing = table(
    "airings",
    *(column(name, BigInteger) for name in ("station_id", "track_id")),
    *(column(name, BigInteger) for name in ("start_time", "end_time", "first_time")),
).c


def _strongest(
    connection: Connection, query: Query, limit: int | None, ones: Ids, others: Ids
) -> list[Pair]:
    one, other, weight = query.selected_columns
    query = query.where(
        *(bulk.among(end, ids) for end, ids in ((one, ones), (other, others)) if ids is not None)
    )
    found = connection.execute(query.order_by(weight.desc(), one, other).limit(limit))
    return [(row[0], row[1], row[2]) for row in found]


def visits(
    connection: Connection, listeners: Ids, stations: Ids, limit: int | None = None
) -> list[Pair]:
    """Listener, station and the number of listens."""
    query = select(_visit.listener_id, _visit.station_id, _visit.listens).where(_visit.listens > 0)
    if listeners is None and stations is not None:  # only the log has an index by station
        theirs = select(_listen.listener_id).where(bulk.among(_listen.station_id, stations))
        query = query.where(_visit.listener_id.in_(theirs))
    return _strongest(connection, query, limit, listeners, stations)


def plays(
    connection: Connection, stations: Ids, tracks: Ids, limit: int | None = None
) -> list[Pair]:
    """Station, track and the number of plays."""
    query = select(_aired.station_id, _aired.track_id, _aired.plays)
    if stations is None and tracks is not None:
        airing = select(_play.station_id).where(_plays_of(tracks))
        query = query.where(_aired.station_id.in_(airing))
    return _strongest(connection, query, limit, stations, tracks)


def _plays_of(tracks: Collection[int]) -> ColumnElement[bool]:
    return _play.spelling_id.in_(select(_spelling.id).where(bulk.among(_spelling.track_id, tracks)))


def _during(aired: Any) -> Query:
    """Each listener with each airing that one of their visits overlaps.

    The view `edge_listener_track` has the same rule, but SQLite reads the whole log for it.
    """
    length = func.coalesce(func.nullif(_listen.seconds, 0) * SECOND, 1)
    query = select(_listen.listener_id, aired.track_id, aired.station_id, aired.first_time)
    return query.distinct().where(
        _listen.station_id == aired.station_id,
        _listen.time < aired.end_time,
        aired.start_time < _listen.time + length,
        # The same bound as an integer, without which PostgreSQL reads all later plays.
        aired.start_time <= _listen.time + cast(length, BigInteger),
        _listen.time != UNDATED,
        _listen.event == Event.listen.value,
        _listen.spelling_id == 0,
    )


def _totals(by: str, named: ColumnElement[bool], on_air: Query) -> Query:
    """Listens that name a track, and airings heard, summed for each value of one column."""
    aired = on_air.subquery().c[by]
    both = union_all(
        select(_heard[by], _heard.listens).where(named), select(aired, func.count()).group_by(aired)
    ).subquery()
    node, total = both.c[by], func.sum(both.c.listens)
    return select(node, total).group_by(node).having(total > 0).order_by(total.desc(), node)


def tracks_heard(connection: Connection, listener: int) -> list[tuple[int, int]]:
    """Tracks, and how often the listener heard each, by name or on air."""
    playing = select(func.max(_play.time)).where(
        _play.station_id == _listen.station_id, _play.time <= _listen.time
    )
    first = func.coalesce(playing.correlate(tables.listens).scalar_subquery(), _listen.time)
    on_air = _during(_airing).where(_listen.listener_id == listener, _airing.start_time >= first)
    query = _totals("track_id", _heard.listener_id == listener, on_air)
    return [(row[0], row[1]) for row in connection.execute(query)]


def named_listens(connection: Connection, tracks: Collection[int], limit: int) -> list[Pair]:
    """Listener, track and the number of listens that name it."""
    query = select(_heard.listener_id, _heard.track_id, _heard.listens).where(_heard.listens > 0)
    return _strongest(connection, query, limit, None, tracks)


def hearers(connection: Connection, tracks: Collection[int], limit: int) -> list[tuple[int, int]]:
    """Listeners, and how often they heard any of the tracks, by name or in its latest airings."""
    latest = select(*_airing).where(bulk.among(_airing.track_id, tracks))
    aired = latest.order_by(_airing.start_time.desc()).limit(AIRINGS_READ).subquery().c
    on_air = _during(aired).where(_listen.time > aired.start_time - DAY)
    query = _totals("listener_id", bulk.among(_heard.track_id, tracks), on_air)
    return [(row[0], row[1]) for row in connection.execute(query.limit(limit))]


def boosters(connection: Connection, tag: int, limit: int) -> list[int]:
    stated = tables.listener_tags.c
    query = select(stated.listener_id).where(stated.tag_id == tag, stated.weight > 0)
    return list(connection.scalars(query.limit(limit)))


def tracks_by(connection: Connection, artist: int) -> list[int]:
    query = select(_track.id).where(_track.artist_id == artist).order_by(_track.key)
    return list(connection.scalars(query))


def artist_of(connection: Connection, track: int) -> int:
    return connection.execute(select(_track.artist_id).where(_track.id == track)).scalar_one()


def stand_ins(connection: Connection, tracks: Collection[int]) -> dict[int, int]:
    """The artist for each of the tracks that stands for an artist as a whole."""
    query = select(_track.id, _track.artist_id).where(bulk.among(_track.id, tracks))
    return dict(connection.execute(query.where(_track.key == "")).all())


def stored() -> Iterator[tuple[NodeKind, NodeKind, str, Query]]:
    """Every direct edge: the kinds at its ends, what its weight counts, and a query for it."""
    stated, on_station, on_track = (
        edges.c for edges in (tables.listener_tags, tables.station_tags, tables.track_tags)
    )
    query = select(_visit.listener_id, _visit.station_id, _visit.listens)
    yield "listener", "station", "listens", query
    yield "listener", "tag", "boost", select(stated.listener_id, stated.tag_id, stated.weight)
    pair = on_station.station_id, on_station.tag_id
    yield "station", "tag", "stated", select(*pair, func.sum(on_station.weight)).group_by(*pair)
    ends: dict[NodeKind, tuple[ColumnElement[int], ColumnElement[bool]]] = {
        "track": (_track.id, _track.key != ""),
        "artist": (_track.artist_id, _track.key == ""),
    }
    for kind, (end, is_kind) in ends.items():
        query = select(_heard.listener_id, end, _heard.listens)
        yield "listener", kind, "listens", query.where(_heard.track_id == _track.id, is_kind)
        query = select(_aired.station_id, end, _aired.plays)
        yield "station", kind, "plays", query.where(_aired.track_id == _track.id, is_kind)
        query = select(end, on_track.tag_id, func.sum(on_track.weight)).where(
            on_track.spelling_id == _spelling.id, _spelling.track_id == _track.id, is_kind
        )
        yield kind, "tag", "stated", query.group_by(end, on_track.tag_id)
    query = select(_track.artist_id, _track.id, literal(1))
    spelled = _track.id.in_(select(_spelling.track_id))
    yield "artist", "track", "by", query.where(_track.key != "", spelled)
