"""What the graph holds, for an admin: its totals, and nodes of any kind by id or by name."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    exists,
    func,
    literal,
    select,
    union,
)

from graph.records import UNDATED, Event
from graph.store import bulk, tables
from graph.store.details import holding
from profiles import names
from profiles.decay import DAY

NodeKind = Literal["listener", "station", "tag", "artist", "track"]
KINDS: tuple[NodeKind, ...] = ("station", "tag", "artist", "track", "listener")
Query = Select[*tuple[Any, ...]]

_listener, _station, _tag = tables.listeners.c, tables.stations.c, tables.tags.c
_artist, _track = tables.artists.c, tables.tracks.c


class Node(NamedTuple):
    kind: NodeKind
    id: int
    name: str
    """For a track, its artist's."""
    title: str
    key: str
    """Of a listener or a station; else empty."""

    @property
    def label(self) -> str:
        return f"{self.name} – {self.title}" if self.title else self.name


def listing(kind: NodeKind) -> Query:
    """`id`, `name`, `title` and `key`. Nodes that a merge has left empty are not among them."""
    none = literal("")
    spelled = exists().where(tables.spellings.c.track_id == _track.id)
    conditions: list[ColumnElement[bool]] = []
    columns: tuple[ColumnElement[Any], ...]
    match kind:
        case "listener":
            columns = _listener.id, _listener.key, none, _listener.key
        case "station":
            columns = _station.id, func.coalesce(_station.name, _station.key), none, _station.key
        case "tag":
            columns = _tag.id, _tag.name, none, none
        case "artist":
            columns = _artist.id, _artist.name, none, none
            conditions = [exists().where(_track.artist_id == _artist.id, spelled)]
        case "track":
            columns = _track.id, _artist.name, _track.title, none
            conditions = [_track.artist_id == _artist.id, _track.key != "", spelled]
    labelled = (column.label(name) for column, name in zip(columns, Node._fields[1:], strict=True))
    return select(*labelled).where(*conditions)


def _nodes(connection: Connection, kind: NodeKind, query: Query) -> list[Node]:
    return [Node(kind, *row) for row in connection.execute(query)]


def by_id(connection: Connection, kind: NodeKind, ids: Iterable[int]) -> dict[int, Node]:
    query = listing(kind)
    found = _nodes(connection, kind, query.where(bulk.among(query.selected_columns.id, ids)))
    return {node.id: node for node in found}


def by_key(connection: Connection, kind: NodeKind, key: str) -> Node | None:
    query = listing(kind)
    found = _nodes(connection, kind, query.where(query.selected_columns["key"] == key).limit(1))
    return found[0] if found else None


def station_keys_among(connection: Connection, keys: Iterable[str]) -> set[str]:
    return set(connection.scalars(select(_station.key).where(bulk.among(_station.key, keys))))


def search(connection: Connection, kind: NodeKind, text: str, limit: int) -> list[Node]:
    """Nodes whose name holds the text, the shortest and so the closest first."""
    query = listing(kind)
    shown = query.selected_columns
    searched: ColumnElement[str]
    if kind in ("listener", "station"):
        searched = shown.name
        holds = holding(text, searched, shown["key"])
    elif kind == "tag":
        searched = _tag.key
        used = union(select(tables.station_tags.c.tag_id), select(tables.track_tags.c.tag_id))
        holds = searched.contains(names.tag_key(text), autoescape=True) & _tag.id.in_(used)
    else:
        searched = _artist.key if kind == "artist" else _artist.key + _track.key
        # Keys drop an article, and may spell "and" otherwise.
        words = [word for word in names.words(text) if word not in ("the", "and")] or [text]
        holds = and_(*(searched.contains(word, autoescape=True) for word in words))
        holds |= holding(text, shown.name)
    query = query.where(holds).order_by(func.length(searched), searched, shown.id)
    return _nodes(connection, kind, query.limit(limit))


def sizes(connection: Connection) -> dict[str, int]:
    return {t.name: bulk.count(connection, t) for t in (tables.listeners, tables.stations)}


def newest_listener(connection: Connection) -> int:
    """The highest id; 0 if there is nobody."""
    return connection.scalar(select(func.max(tables.listeners.c.id))) or 0


def holdings(connection: Connection) -> dict[str, bool]:
    """Whether there is anything of each sort that an evaluation may need."""
    any_of = {
        "listens": exists().select_from(tables.listens),
        "station listens": exists().select_from(tables.listener_stations),
        "timed listens": exists().where(tables.listens.c.time > UNDATED),
        "plays": exists().select_from(tables.plays),
    }
    return dict(zip(any_of, connection.execute(select(*any_of.values())).one(), strict=True))


def totals(connection: Connection) -> dict[str, int]:
    counted = tables.stations, tables.listeners, tables.listens, tables.plays
    counts = {table.name: bulk.count(connection, table) for table in counted}
    return counts | {"tracks": bulk.count(connection, tables.tracks, _track.key != "")}


def stations_holding(connection: Connection, text: str, limit: int) -> dict[str, str | None]:
    """The names, by key, of the first stations whose key or name holds the text."""
    holds = holding(text, _station.key, _station.name)
    query = select(_station.key, _station.name).where(holds).order_by(_station.key)
    return dict(connection.execute(query.limit(limit)).all())


def daily_listens(connection: Connection, days: int) -> dict[int, int]:
    """Listens to stations by the start of their day in UTC, up to the day of the newest event."""
    listen, station = tables.listens.c, tables.stations.c
    # Going station by station lets both queries use the index, in place of reading the whole log.
    own_newest = select(func.max(listen.time)).where(listen.station_id == station.id)
    each = own_newest.correlate(tables.stations).scalar_subquery()
    newest = connection.scalar(select(func.max(each)).select_from(tables.stations))
    if newest is None or newest == UNDATED:
        return {}
    first = newest // DAY - days + 1
    day = listen.time // DAY
    query = select(day, func.count()).where(
        listen.station_id.in_(select(station.id)),
        listen.time >= first * DAY,
        listen.event == Event.listen.value,
    )
    counts = dict(connection.execute(query.group_by(day)).all())
    return {number * DAY: counts.get(number, 0) for number in range(first, first + days)}
