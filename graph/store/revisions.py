"""Counters that tell a process when what it holds in memory is out of date."""

from typing import Literal, get_args

from sqlalchemy import Connection, literal_column, select, text

from graph.store import prepared
from graph.store.database import Database
from graph.store.tables import revisions

Topic = Literal[
    "catalogue",
    "stations",
    "heard",
    "plays",
    "listens",
    "library",
    "files",
    "appended",
    "outages",
    "experiments",
]
"""`catalogue` moves when stations, tags or names change, and with a station's first play.
`stations` and `heard` are those of `graph.store.changes`.
`files` moves beside `library` when the change was to a station's files, and not to names.
`appended` moves beside `plays` when the only change was to samples, or plays later than each
station's newest."""
OwnTopic = Literal["files", "placements"]
"""Each station has a counter of its own for these."""

_DELETED = "deleted from "
_ALL = select(revisions.c.topic, revisions.c.revision)
_SHARED = _ALL.where(revisions.c.topic.in_([literal_column(f"'{t}'") for t in get_args(Topic)]))
_ADVANCE = text(
    "INSERT INTO revisions (topic, revision) VALUES (:topic, 1)"
    " ON CONFLICT (topic) DO UPDATE SET revision = revisions.revision + 1 RETURNING revision"
)


def advance(connection: Connection, *topics: Topic) -> int:
    """Returns the last one's new revision."""
    return [prepared.rows(connection, _ADVANCE, topic=topic) for topic in topics][-1][0][0]


def advance_own(connection: Connection, topic: OwnTopic, station_id: int) -> None:
    connection.execute(_ADVANCE, {"topic": f"{topic} of {station_id}"})
    if topic == "files":
        advance(connection, "library", "files")


def own(connection: Connection, topic: OwnTopic, station_id: int) -> int:
    return _counter(connection, f"{topic} of {station_id}")


def _counter(connection: Connection, topic: str) -> int:
    return connection.scalar(select(revisions.c.revision).where(revisions.c.topic == topic)) or 0


def current(connection: Connection) -> dict[str, int]:
    """Each `Topic`'s counter; one that never moved is absent."""
    return dict(prepared.rows(connection, _SHARED))


def latest(database: Database) -> dict[str, int]:
    """`current`, outside any transaction and quick enough for every request."""
    return dict(database.rows(_SHARED))


def record_deleted_id(connection: Connection, table: str, node_id: int) -> None:
    """Arrays that are indexed by id must not shrink under the models that were fitted to them."""
    if node_id > _counter(connection, _DELETED + table):
        connection.execute(revisions.delete().where(revisions.c.topic == _DELETED + table))
        connection.execute(revisions.insert().values(topic=_DELETED + table, revision=node_id))


def deleted_ids(connection: Connection) -> dict[str, int]:
    """By table: the highest id that was deleted from it."""
    stored = connection.execute(_ALL.where(revisions.c.topic.startswith(_DELETED)))
    return {topic.removeprefix(_DELETED): at for topic, at in stored}
