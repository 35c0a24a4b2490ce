"""The graph's tables. Times are milliseconds since 1970 in UTC; an id of 0 means "none"."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    column,
    literal_column,
)

from profiles.decay import HALF_LIVES

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _node(name: str, *items: Any) -> Table:
    """Ids are never reused, so a saved model cannot mistake one node for another."""
    key = Column("id", Integer, primary_key=True)
    return Table(name, metadata, key, *items, sqlite_autoincrement=True)


def _clustered(name: str, key: list[str], *items: Any, **info: Any) -> Table:
    """With `loaded_by`, SQLite is handed many rows in that order."""
    constraint = PrimaryKeyConstraint(*key)
    return Table(name, metadata, *items, constraint, sqlite_with_rowid=False, info=info)


def _key() -> Column[str]:
    return Column("key", Text, nullable=False, unique=True)


def _origin() -> Column[int]:
    """Who gave the row: see `graph.store.origins`."""
    return Column("origin_id", Integer, nullable=False, server_default="0")


def is_recorded(origin_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Whether it has a row in `origins`. A query must say so to use the index by origin."""
    return origin_id > literal_column("0")


def _by_origin() -> Index:
    recorded = is_recorded(column("origin_id"))
    return Index(None, "origin_id", sqlite_where=recorded, postgresql_where=recorded)


STATION_ORIGIN = -2
IS_FEEDBACK = column("event") != literal_column("0")
"""With a literal, so that a query which uses it finds the index."""
_CLAIMED = column("origin_id") == literal_column(str(STATION_ORIGIN))
_ALIASED = column("same_artist").is_not(None)

# Nodes

# `added` is when this installation first met the node.
listeners = _node("listeners", _key(), Column("added", BigInteger))
stations = _node(
    "stations",
    _key(),
    *(Column(name, Text) for name in ("name", "url", "country", "language", "timezone")),
    Column("description", Text),
    Column("votes", BigInteger),
    Column("added", BigInteger),
    Column("origin_id", Integer),
    *(Column(name, Text) for name in ("homepage", "logo", "region")),
    Column("clicks", BigInteger),
    *(Column(name, Double) for name in ("latitude", "longitude")),
    Column("title_format", Text),
    _by_origin(),
)
# Keys that were merged into a `successor`, or deleted: see `graph.store.former_stations`.
former_stations = _clustered(
    "former_stations", ["key"], *_required(Text, "key"), Column("successor", Text)
)
tags = _node("tags", _key(), *_required(Text, "name"))
artists = _node("artists", _key(), *_required(Text, "name"))
# The track with an empty key and title stands for its artist as a whole.
tracks = _node(
    "tracks",
    Column("artist_id", ForeignKey("artists.id"), nullable=False),
    *_required(Text, "key", "title"),
    UniqueConstraint("artist_id", "key"),
)
# An artist and title as somebody wrote them. The log points here, so names can be merged anew.
spellings = _node(
    "spellings",
    *_required(Text, "artist", "title"),
    Column("track_id", ForeignKey("tracks.id"), nullable=False, index=True),
    # The rest is derived: see `graph.store.nodes`. Without a key, it has yet to be.
    Column("artist_key", Text, index=True),
    Column("title_block", Text, index=True),
    Column("same_artist", Text),
    Column("witness", Integer, nullable=False, server_default="0"),
    # Lists with spaces: both parts of `names.credits_by_form`, if it names anybody but its track's
    # artist, and the ids of the stations that use it, if `lookalikes.is_contested`.
    *(Column(name, Text) for name in ("credits", "doubts", "stations")),
    UniqueConstraint("artist", "title"),
    Index(None, "same_artist", "artist_key", sqlite_where=_ALIASED, postgresql_where=_ALIASED),
)
ATTESTED = -1
"""The `witness` of a spelling that a station uses, or several listeners. Else it is the id of the
only listener who does, or 0."""
# An admin's corrections, oldest first: see `profiles.identity.Rule`.
name_rules = _node(
    "name_rules",
    *_required(Text, "kind", "name", "title"),
    *(Column(name, Text) for name in ("target_name", "target_title")),
)

# The log. `wall` is the clock reading of a time that came without a zone, else 0; it is
# negative for the second pass of an hour that clocks repeat.

listens = _clustered(
    "listens",
    ["listener_id", "station_id", "spelling_id", "event", "time", "wall"],
    *_required(Integer, "listener_id", "station_id", "spelling_id"),
    *_required(SmallInteger, "event"),
    *_required(BigInteger, "time", "wall", "count"),
    Column("seconds", Double),
    _origin(),
    Index(None, "station_id", "time"),
    Index(None, "listener_id", "station_id", sqlite_where=_CLAIMED, postgresql_where=_CLAIMED),
    Index(None, "listener_id", "time", sqlite_where=IS_FEEDBACK, postgresql_where=IS_FEEDBACK),
    # A batch holds few listeners, and so few pages of the table, but spans this whole index.
    loaded_by=["station_id", "time"],
)


def _play_log(name: str, *indexes: Index) -> Table:
    """`in_set` is 1 for a play from a DJ's own software, else 0."""
    return _clustered(
        name,
        ["station_id", "time", "spelling_id", "wall"],
        *_required(Integer, "station_id", "spelling_id"),
        *_required(BigInteger, "time", "wall"),
        Column("seconds", Double),
        Column("in_set", SmallInteger, nullable=False, server_default="0"),
        _origin(),
        _by_origin(),
        *indexes,
    )


plays = _play_log("plays", Index(None, "spelling_id", "station_id"))
replaced_plays = _play_log("replaced_plays", Index(None, "spelling_id"))
# What a stream showed, uncut, once for each origin: see `graph.store.stream_titles`.
stream_titles = _clustered(
    "stream_titles",
    ["station_id", "time", "wall", "stream_title", "origin_id"],
    *_required(Integer, "station_id"),
    *_required(BigInteger, "time", "wall"),
    *_required(Text, "stream_title"),
    Column("seconds", Double),
    _origin(),
    _by_origin(),
)
# The artists whose being `known` decided how the titles from `time` on were read.
awaited_artists = _clustered(
    "awaited_artists",
    ["station_id", "time", "key"],
    *_required(Integer, "station_id"),
    *_required(BigInteger, "time"),
    *_required(Text, "key"),
    *_required(Boolean, "known"),
    Index(None, "key"),
)
# Titles that were read from a stream now and then, and their songs: see `graph.store.samples`.
samples = _clustered(
    "samples",
    ["station_id", "time"],
    *_required(Integer, "station_id", "spelling_id"),
    *_required(BigInteger, "time", "last_seen"),
    *_required(Text, "stream_title"),
    *(Column(name, Text) for name in ("artist", "title")),
    _origin(),
    Index(None, "spelling_id"),
)
# When our own player was connected to a stream: see `graph.store.player_duplicates`.
player_marks = _clustered("player_marks", ["slot", "mark"], *_required(BigInteger, "slot", "mark"))
library = _clustered(
    "library",
    ["station_id", "path"],
    *_required(Integer, "station_id", "spelling_id"),
    *_required(Text, "path"),
    Column("seconds", Double),
    Column("album", Text),
    Column("tags", Text),
    Column("category", Text),
    _origin(),
    _by_origin(),
    Index(None, "spelling_id"),
)
# The category that a DJ gave a file, which stands above that of any listing.
library_corrections = _clustered(
    "library_corrections",
    ["station_id", "path"],
    *_required(Integer, "station_id"),
    *_required(Text, "path", "category"),
)
# The category of music that staff gave a track, and the ISO dates between which it may air.
placements = _clustered(
    "placements",
    ["station_id", "spelling_id"],
    *_required(Integer, "station_id", "spelling_id"),
    *(Column(name, Text) for name in ("category", "first_day", "last_day")),
    *_required(BigInteger, "time"),
)

# Direct edges that people state. `label` is the tag as they spelled it.


def _tagging(name: str, owner: str) -> Table:
    return _clustered(
        name,
        [owner, "label"],
        *_required(Integer, owner, "tag_id"),
        *_required(Text, "label"),
        *_required(Double, "weight"),
        _origin(),
        _by_origin(),
    )


station_tags = _tagging("station_tags", "station_id")
track_tags = _tagging("track_tags", "spelling_id")
# Tags that were taken off by hand, by key, which no live service puts back.
removed_tags = _clustered(
    "removed_tags",
    ["station_id", "key"],
    *_required(Integer, "station_id"),
    *_required(Text, "key"),
)
# A positive weight boosts the tag for that listener, a negative one mutes it.
listener_tags = _clustered(
    "listener_tags",
    ["listener_id", "tag_id"],
    *_required(Integer, "listener_id", "tag_id"),
    *_required(Double, "weight"),
)

# Where facts came from: see `graph.store.origins` and `graph.store.readings`.

# An import, which has an `uploader`, or a live `service`. Nothing here is about a person.
origins = _node(
    "origins",
    *(Column(name, Text) for name in ("uploader", "service", "station", "state")),
    Column("time", BigInteger),
)
# What erasure takes of an import that was one listener's.
imports = _clustered(
    "imports",
    ["origin_id"],
    Column("origin_id", Integer, nullable=False, autoincrement=False),
    Column("listener", Text),
    *_required(Text, "file", "digest"),
    *_required(JSON, "options", "report"),
)
# Where to look for an import's listens. An index by origin would hold every key a third time.
imported_listeners = _clustered(
    "imported_listeners",
    ["origin_id", "listener_id"],
    *_required(Integer, "origin_id", "listener_id"),
)
# Whose a linked listener's readings are: see `graph.store.linked_listens`.
linked_listens = _clustered(
    "linked_listens",
    ["listener_id", "station_id", "spelling_id", "event", "moment", "wall", "origin_id"],
    *_required(Integer, "listener_id", "station_id", "spelling_id", "origin_id"),
    *_required(SmallInteger, "event"),
    *_required(BigInteger, "moment", "wall"),
    *_required(Boolean, "brought", "had"),
)
# The records of an import that a later reading of its file has replaced, as JSON.
shelved_rows = _node(
    "shelved_rows",
    Column("origin_id", Integer, nullable=False, index=True),
    Column("listener", Text),
    *_required(Text, "kind", "rows"),
    *_required(Integer, "size"),
)


def _readings(name: str, of: Table, values: str, *, in_turn: bool = False) -> Table:
    """Each origin's own values, for a row of which it is not the only origin."""
    key = {"station_id" if of is stations else c.name: c.type for c in of.primary_key}
    numbers = ["origin_id", "turn"] if in_turn else ["origin_id"]
    return _clustered(
        name,
        [*key, numbers[-1]],
        *(Column(own, kind, nullable=False) for own, kind in key.items()),
        *(Column(own, of.c[own].type) for own in values.split()),
        *_required(Integer, *numbers),
        *([] if of is listens else [_by_origin()]),
    )


listen_readings = _readings("listen_readings", listens, "count seconds")
play_readings = _readings("play_readings", plays, "seconds in_set")
station_tag_readings = _readings("station_tag_readings", station_tags, "weight")
track_tag_readings = _readings("track_tag_readings", track_tags, "weight")
library_readings = _readings(
    "library_readings", library, "spelling_id seconds album tags category", in_turn=True
)
station_readings = _readings(
    "station_readings",
    stations,
    "name url country language timezone description votes homepage logo clicks region latitude "
    "longitude title_format",
    in_turn=True,
)

# Direct edges derived from the log by `graph.edges`. Weights are as of `last_time`.


def _listener_edge(name: str, target: str) -> Table:
    return _clustered(
        name,
        ["listener_id", target],
        *_required(Integer, "listener_id", target),
        *_required(BigInteger, "listens", "skips", "first_time", "last_time"),
        # The clock columns add up each listen's time of day as a point on the unit circle.
        *_required(Double, "seconds", "undated", *HALF_LIVES, "clock_x", "clock_y"),
        *_required(Boolean, "liked", "favourite", "disliked"),
        # Of an edge with many events, so that a post need not read them all.
        Column("last_visit", Text),
    )


listener_stations = _listener_edge("listener_stations", "station_id")
listener_tracks = _listener_edge("listener_tracks", "track_id")
station_tracks = _clustered(
    "station_tracks",
    ["station_id", "track_id"],
    *_required(Integer, "station_id", "track_id"),
    *_required(BigInteger, "plays", "last_time"),
    *_required(Double, *HALF_LIVES),
    Index(None, "track_id"),
)

# What each of the latest steps of the revision `listens` changed.
edge_changes = _clustered(
    "edge_changes",
    ["revision", "listener_id", "kind", "target_id"],
    *_required(BigInteger, "revision"),
    *_required(Integer, "listener_id", "kind", "target_id"),
)
# The revision at which each station last changed. Its `id` outlasts a station that is deleted.
station_changes = _clustered(
    "station_changes",
    ["topic", "id"],
    *_required(Text, "topic"),
    *_required(BigInteger, "id", "revision"),
    Index(None, "topic", "revision"),
)
# Counters that tell a process when what it holds in memory is out of date.
revisions = _clustered(
    "revisions", ["topic"], *_required(Text, "topic"), *_required(BigInteger, "revision")
)


# Privacy: what keeps a station from reading one listener's history.

trusted_stations = Table(
    "trusted_stations",
    metadata,
    Column("station_id", Integer, primary_key=True, autoincrement=False),
)
# Whose taste a station's reports rest on. Station 0 is the whole network.
admitted_listeners = Table(
    "rosters",
    metadata,
    *(Column(name, Integer, primary_key=True) for name in ("station_id", "listener_id")),
    sqlite_with_rowid=False,
)
