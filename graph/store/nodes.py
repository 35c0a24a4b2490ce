"""Finds the node for each name in a frame, and creates it on first mention.

"Ana Lee & Bo" is an artist of its own, but its "Blue" is Ana Lee's "Blue" once that exists, as it
does when somebody writes "Ana Lee feat. Bo". Ana Lee is then the track's host.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, or_, select

from graph.store import bulk, log, revisions, tables
from profiles import names
from profiles.identity import Identity, Name, Rule

_spelling = tables.spellings.c
_SPELLINGS = select(
    _spelling.artist, _spelling.title, _spelling.id.label("spelling_id"), _spelling.track_id
).where(
    bulk.among(_spelling.artist, bindparam("artists")),
    # The concatenation keeps SQLite from probing the index for every artist with every title.
    bulk.among(_spelling.title + "", bindparam("titles")),
)
MAX_RANGES = 100
_artist, _track = tables.artists.c, tables.tracks.c
_KEYS = _artist.key, _track.key.label("title_key")


def ensure_listeners(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    return _ensure_keys(connection, tables.listeners, rows, "listener")[0]


def ensure_stations(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    rows, created = _ensure_keys(connection, tables.stations, rows, "station")
    if created:
        revisions.advance(connection, "catalogue")
    return rows


def ensure_tags(
    connection: Connection, rows: pl.DataFrame, *, afresh: bool = False
) -> pl.DataFrame:
    """Adds `tag_id` for the `label` column. For `afresh`, see `_ensure_tracks`."""
    resolve = Identity(name_rules(connection)).resolve
    resolved = {label: resolve("tag", Name(label)) for label in rows["label"].unique()}
    keyed = pl.DataFrame(
        [(label, key.name, shown.name) for label, (key, shown) in resolved.items()],
        dict.fromkeys(("label", "key", "name"), pl.String),
        orient="row",
    )
    tags = _ensure_named(connection, tables.tags, keyed, ["key"], "name", afresh)
    return rows.join(tags.select("label", tag_id="id"), on="label", how="left")


def name_tags_by_use(connection: Connection, tag_ids: pl.Series) -> None:
    """Shows each of these tags in the spelling that it is given most often."""
    resolve = Identity(name_rules(connection)).resolve
    uses: dict[int, Counter[str]] = defaultdict(Counter)
    for tagging in tables.station_tags.c, tables.track_tags.c:
        query = select(tagging.tag_id, tagging.label, func.count())
        query = query.where(bulk.among(tagging.tag_id, tag_ids))
        query = query.group_by(tagging.tag_id, tagging.label)
        for tag_id, label, count in connection.execute(query):
            uses[tag_id][resolve("tag", Name(label))[1].name] += count
    shown = [
        {"tag": tag_id, "shown": names.preferred_tag(n for n in own if own[n] == max(own.values()))}
        for tag_id, own in uses.items()
        if len(own) > 1
    ]
    if shown:
        tag = tables.tags.update().where(tables.tags.c.id == bindparam("tag"))
        connection.execute(tag.values(name=bindparam("shown")), shown)


def ensure_spellings(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `spelling_id` and `track_id`, both 0 where a row has no artist."""
    if rows["title"].has_nulls():
        rows = rows.with_columns(rows["title"].fill_null(""))
    if rows["artist"].null_count() == len(rows):
        return rows.hstack([_zeros(name, len(rows)) for name in ("spelling_id", "track_id")])
    spelled = ["artist", "title"]
    found = with_stored_spellings(connection, rows)
    if found["spelling_id"].null_count() > rows["artist"].null_count():
        new = found.filter(pl.col("spelling_id").is_null()).select(spelled).drop_nulls()
        new = _ensure_tracks(connection, new.unique().sort(spelled))
        resolve_again(connection, _guests_of(connection, new))
        bulk.insert(connection, tables.spellings, new)
        found = with_stored_spellings(connection, rows)
    if found["spelling_id"].has_nulls():
        return found.with_columns(pl.col("spelling_id", "track_id").fill_null(0))
    return found


def with_stored_spellings(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """As `ensure_spellings`, but it creates nothing, and leaves null what it does not find."""
    known = bulk.read(connection, _SPELLINGS, artists=rows["artist"], titles=rows["title"])
    return rows.join(known, on=["artist", "title"], how="left", maintain_order="left")


def _ensure_tracks(
    connection: Connection, spelled: pl.DataFrame, *, afresh: bool = False
) -> pl.DataFrame:
    """Adds the `track_id` that each `artist` and `title` resolves to, and its own keys.

    With `afresh`, these are all the spellings that their nodes have, and names are chosen anew.
    """
    identity = Identity(name_rules(connection))

    def resolved(spelling: Name) -> tuple[str | None, ...]:
        key, shown = identity.resolve("track", spelling)
        return (*key, *shown, identity.host(spelling, key))

    columns = dict.fromkeys(("key", "title_key", "name", "title", "host"), pl.String)
    rows = list(map(resolved, map(Name, spelled["artist"].to_list(), spelled["title"].to_list())))
    keyed = pl.DataFrame(rows, columns, orient="row")
    keyed = keyed.with_columns(
        pl.when(_hosted(connection, keyed)).then("host"),
        artist=spelled["artist"],
        spelled=spelled["title"],
    )
    keyed = _ensure_named(connection, tables.artists, keyed, ["key"], "name", afresh)
    if keyed["host"].is_not_null().any():
        query = select(_artist.key.label("host"), _artist.id.label("host_id"))
        hosts = bulk.read(connection, query.where(bulk.among(_artist.key, keyed["host"])))
        keyed = keyed.join(hosts, on="host", how="left")
        keyed = keyed.with_columns(id=pl.coalesce("host_id", "id"))
    keyed = keyed.select(
        "artist", "spelled", "title", artist_key="key", artist_id="id", key="title_key"
    )
    keyed = _ensure_named(connection, tables.tracks, keyed, ["artist_id", "key"], "title", afresh)
    return keyed.select("artist", title="spelled", track_id="id", key="artist_key", title_key="key")


def resolve_again(connection: Connection, spellings: pl.DataFrame, *, afresh: bool = False) -> None:
    """Moves stored spellings, with their edges, to the tracks that they resolve to now."""
    if spellings.is_empty():
        return
    resolved = _ensure_tracks(connection, spellings, afresh=afresh)
    moved = spellings.rename({"track_id": "old_id"}).join(resolved, on=["artist", "title"])
    moved = moved.filter(pl.col("track_id") != pl.col("old_id"))
    if not moved.is_empty():
        bulk.upsert(connection, tables.spellings, moved)
        log.derive_again(connection, pl.concat([moved["old_id"], moved["track_id"]]))
        revisions.advance(connection, "catalogue", "plays", "listens", "library")


def name_rules(connection: Connection) -> list[Rule]:
    rows = connection.execute(select(tables.name_rules).order_by(tables.name_rules.c.id))
    return [
        Rule(
            row.kind,
            Name(row.name, row.title),
            Name(row.target_name, row.target_title) if row.target_name else None,
        )
        for row in rows
    ]


def track_keys(connection: Connection, named: Iterable[tuple[str, str]]) -> list[Name]:
    """The keys of each artist and title, however spelled."""
    resolve = Identity(name_rules(connection)).resolve
    return [resolve("track", Name(*pair))[0] for pair in named]


@cache
def _keyed(table: Table) -> Select[Any]:
    return select(table.c.key, table.c.id).where(bulk.among(table.c.key, bindparam("keys")))


def _ensure_keys(
    connection: Connection, table: Table, rows: pl.DataFrame, column: str
) -> tuple[pl.DataFrame, bool]:
    def stored(keys: list[str]) -> dict[str, int]:
        found: Any = connection.execute(_keyed(table), {"keys": keys}).all() if keys else ()
        return dict(found)

    keys, name = rows[column], f"{column}_id"
    wanted = bulk.listed(keys)
    ids = stored(wanted)
    if new := sorted(key for key in wanted if key not in ids):
        bulk.insert(connection, table, pl.DataFrame({"key": new, "added": time.time_ns() // 10**6}))
        ids |= stored(new)
    if len(ids) < 2 and not (ids and keys.has_nulls()):
        found = _zeros(name, len(rows)) + sum(ids.values())
    else:
        found = keys.replace_strict(ids, default=0, return_dtype=pl.Int64).alias(name)
    return rows.hstack([found]), bool(new)


def _zeros(name: str, count: int) -> pl.Series:
    return pl.Series(name, np.zeros(count, np.int64))


def _ensure_named(
    connection: Connection,
    table: Table,
    rows: pl.DataFrame,
    unique: list[str],
    shown: str,
    afresh: bool,
) -> pl.DataFrame:
    """Adds each row's node `id`. A node shows the preferred of all the spellings it has had."""
    query = select(table).where(bulk.among(table.c[unique[0]], rows[unique[0]]))
    known = bulk.read(connection, query).join(rows, on=unique, how="semi")
    preferred = names.preferred_tag if table is tables.tags else names.preferred_name
    sources = [rows] if afresh else [rows, known]
    offered = pl.concat([frame.select(*unique, shown) for frame in sources])
    nodes = offered.unique()
    if (rivalled := nodes.select(unique).is_duplicated()).any():
        rivals = nodes.filter(rivalled).group_by(unique).agg(shown)
        best = pl.Series(shown, map(preferred, rivals[shown].to_list()), dtype=pl.String)
        nodes = pl.concat([nodes.filter(~rivalled), rivals.with_columns(best)])
    changed = nodes.join(known, on=[*unique, shown], how="anti")
    if changed.is_empty():
        return rows.join(known.select(*unique, "id"), on=unique)
    bulk.upsert(connection, table, changed.join(known.drop(shown), on=unique))
    bulk.insert(connection, table, changed.join(known, on=unique, how="anti").sort(unique))
    return rows.join(bulk.read(connection, query).select(*unique, "id"), on=unique)


def _hosted(connection: Connection, keyed: pl.DataFrame) -> pl.Series:
    """For each row, whether its `host` has a track with its `title_key`, here or in the store."""
    wanted = keyed.drop_nulls("host")
    if wanted.is_empty():
        return keyed["host"].is_not_null()
    query = select(*_KEYS).join_from(tables.tracks, tables.artists)
    query = query.where(bulk.among(_artist.key, wanted["host"]))
    held = pl.concat([bulk.read(connection, query), keyed.select("key", "title_key")]).unique()
    held = held.rename({"key": "host"}).with_columns(found=True)
    found = keyed.join(held, on=["host", "title_key"], how="left", maintain_order="left")["found"]
    return found.is_not_null()


def starts_with_any(keys: list[str]) -> ColumnElement[bool]:
    """Artists whose key begins with one of these. For many keys, that may be any artist."""
    if len(keys) > MAX_RANGES:
        return _artist.key.is_not(None)
    return or_(False, *(_artist.key.between(key, key + "\U0010ffff") for key in keys))


def _guests_of(connection: Connection, new: pl.DataFrame) -> pl.DataFrame:
    """Stored spellings that a new track, given by `key` and `title_key`, may be the host of."""
    query = (
        select(tables.spellings, *_KEYS)
        .select_from(tables.spellings.join(tables.tracks).join(tables.artists))
        .where(starts_with_any(new["key"].unique().to_list()))
        .where(bulk.among(_track.key + "", new["title_key"]))
    )
    stored = bulk.read(connection, query)
    # Every beginning of a stored key, so that matching is a join however common the title.
    beginnings = stored.with_columns(length=pl.int_ranges(1, pl.col("key").str.len_chars()))
    beginnings = beginnings.explode("length", empty_as_null=False).with_columns(
        pl.col("key").str.head(pl.col("length"))
    )
    guests = beginnings.join(new, on=["key", "title_key"], how="semi")
    return stored.join(guests, on="id", how="semi").select(tables.spellings.c.keys())
