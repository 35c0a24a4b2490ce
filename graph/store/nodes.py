"""Finds the node for each name, creates it on first mention, and deletes it after the last.

"Ana Lee & Bo" is an artist of its own, but its "Blue" is Ana Lee's "Blue" once that exists, as it
does when somebody writes "Ana Lee feat. Bo". Ana Lee is then the track's host.
"""

import time
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    TableClause,
    bindparam,
    column,
    inspect,
    or_,
    select,
)

from graph.store import bulk, log, naming, revisions, tables
from profiles import names
from profiles.identity import Identity, Name

_spelling = tables.spellings.c
_SPELLINGS = select(
    _spelling.artist, _spelling.title, _spelling.id.label("spelling_id"), _spelling.track_id
).where(
    bulk.among(_spelling.artist, bindparam("artists")),
    # The concatenation keeps SQLite from probing the index for every artist with every title.
    bulk.among(_spelling.title + "", bindparam("titles")),
)
MAX_RANGES = 100
TAG_LOOKUP = "musicbrainz"
"""The service that is asked about stored artists, and so gives no name of its own."""
_artist, _track = tables.artists.c, tables.tracks.c
_KEYS = _artist.key, _track.key.label("title_key")


def ensure_listeners(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    return _ensure_keys(connection, tables.listeners, rows, "listener")[0]


def ensure_stations(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    rows, created = _ensure_keys(connection, tables.stations, rows, "station")
    if created:
        revisions.advance(connection, "catalogue")
    return rows


def ensure_tags(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `tag_id` for the `label` column."""
    resolve = Identity(naming.rules(connection)).resolve
    resolved = {label: resolve("tag", Name(label)) for label in rows["label"].unique()}
    keyed = pl.DataFrame(
        [(label, key.name, shown.name) for label, (key, shown) in resolved.items()],
        dict.fromkeys(("label", "key", "name"), pl.String),
        orient="row",
    )
    tags = _ensure_named(connection, tables.tags, keyed, ["key"], "name")
    return rows.join(tags.select("label", tag_id="id"), on="label", how="left")


def ensure_spellings(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `spelling_id` and `track_id`, both 0 where a row has no artist.

    Once the transaction has stored the rows, they have their say in the names shown.
    """
    if rows["title"].has_nulls():
        rows = rows.with_columns(rows["title"].fill_null(""))
    if rows["artist"].null_count() == len(rows):
        return rows.hstack([_zeros(name, len(rows)) for name in ("spelling_id", "track_id")])
    spelled = ["artist", "title"]
    found = with_stored_spellings(connection, rows)
    if found["spelling_id"].null_count() > rows["artist"].null_count():
        new = found.filter(pl.col("spelling_id").is_null()).select(spelled).drop_nulls()
        new = _ensure_tracks(connection, new.unique().sort(spelled))
        resolve_again(connection, guests := _guests_of(connection, new))
        bulk.insert(connection, tables.spellings, new)
        _delete_unused(connection, tables.tracks, "track_id", guests["track_id"])
        found = with_stored_spellings(connection, rows)
    naming.rename_at_commit(connection, found["spelling_id"], aired="listener" not in rows)
    if found["spelling_id"].has_nulls():
        return found.with_columns(pl.col("spelling_id", "track_id").fill_null(0))
    return found


def with_stored_spellings(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """As `ensure_spellings`, but it creates nothing, and leaves null what it does not find."""
    known = bulk.read(connection, _SPELLINGS, artists=rows["artist"], titles=rows["title"])
    return rows.join(known, on=["artist", "title"], how="left", maintain_order="left")


def _ensure_tracks(
    connection: Connection, spelled: pl.DataFrame, vacated: Iterable[int] = ()
) -> pl.DataFrame:
    """Adds the `track_id` that each `artist` and `title` resolves to, and its own keys.

    The `vacated` tracks have no spellings but these, and so host nobody by themselves.
    """
    identity = Identity(naming.rules(connection))

    def resolved(spelling: Name) -> tuple[str | None, ...]:
        key, shown = identity.resolve("track", spelling)
        return (*key, *shown, identity.host(spelling, key))

    columns = dict.fromkeys(("key", "title_key", "name", "title", "host"), pl.String)
    rows = list(map(resolved, map(Name, spelled["artist"].to_list(), spelled["title"].to_list())))
    keyed = pl.DataFrame(rows, columns, orient="row")
    keyed = keyed.with_columns(
        pl.when(_hosted(connection, keyed, vacated)).then("host"),
        artist=spelled["artist"],
        spelled=spelled["title"],
    )
    keyed = _ensure_named(connection, tables.artists, keyed, ["key"], "name")
    if keyed["host"].is_not_null().any():
        query = select(_artist.key.label("host"), _artist.id.label("host_id"))
        hosts = bulk.read(connection, query.where(bulk.among(_artist.key, keyed["host"])))
        keyed = keyed.join(hosts, on="host", how="left")
        keyed = keyed.with_columns(id=pl.coalesce("host_id", "id"))
    keyed = keyed.select(
        "artist", "spelled", "title", artist_key="key", artist_id="id", key="title_key"
    )
    keyed = _ensure_named(connection, tables.tracks, keyed, ["artist_id", "key"], "title")
    return keyed.select("artist", title="spelled", track_id="id", key="artist_key", title_key="key")


def resolve_again(connection: Connection, spellings: pl.DataFrame, *, afresh: bool = False) -> None:
    """Moves stored spellings, with their edges, to the tracks that they resolve to now.

    With `afresh`, these are all the spellings that their tracks have.
    """
    if spellings.is_empty():
        return
    resolved = _ensure_tracks(connection, spellings, spellings["track_id"] if afresh else ())
    moved = spellings.rename({"track_id": "old_id"}).join(resolved, on=["artist", "title"])
    moved = moved.filter(pl.col("track_id") != pl.col("old_id"))
    if not moved.is_empty():
        bulk.upsert(connection, tables.spellings, moved)
        log.derive_again(connection, pl.concat([moved["old_id"], moved["track_id"]]))
        naming.rename(connection, pl.concat([moved, moved.with_columns(track_id="old_id")]))
        revisions.advance(connection, "catalogue", "plays", "listens", "library")


def prune(
    connection: Connection, spelling_ids: Iterable[int] = (), tag_ids: Iterable[int] = ()
) -> None:
    """Call it after deleting rows, with the spellings and tags that they named.

    Deletes those that no table refers to any more, with the tracks and artists that they leave
    empty, and names the rest by the evidence that remains.
    """
    named = bulk.among(_spelling.id, spelling_ids)
    spelled = bulk.read(connection, select(tables.spellings).where(named))
    if _delete_unused(connection, tables.spellings, "spelling_id", spelled["id"]):
        left = select(tables.spellings).where(bulk.among(_spelling.track_id, spelled["track_id"]))
        resolve_again(connection, bulk.read(connection, left), afresh=True)
        _prune_artists(connection, spelled)
    naming.rename(connection, spelled)
    tags = pl.Series(bulk.listed(tag_ids), dtype=pl.Int64)
    _delete_unused(connection, tables.tags, "tag_id", tags)
    naming.rename_tags(connection, tags)


def _prune_artists(connection: Connection, spelled: pl.DataFrame) -> None:
    """Those of each `artist`, with their tracks that have no spelling."""
    identity = Identity(naming.rules(connection))
    owners = select(_track.artist_id).where(bulk.among(_track.id, spelled["track_id"]))
    owning = bulk.among(_artist.id, connection.scalars(owners).all())
    credited = naming.credited_to(identity, spelled["artist"]) | owning
    theirs = select(_track.id).join_from(tables.tracks, tables.artists).where(credited)
    _delete_unused(connection, tables.tracks, "track_id", connection.scalars(theirs).all())
    # A guest whose tracks are all with their host is still an artist.
    credits = connection.scalars(theirs.with_only_columns(_spelling.artist).join(tables.spellings))
    keys = {identity.resolve("artist", Name(credit))[0].name for credit in set(credits)}
    nameless = select(_artist.id).where(credited, ~bulk.among(_artist.key, keys))
    _delete_unused(connection, tables.artists, "artist_id", connection.scalars(nameless).all())


def prune_looked_up(connection: Connection, spelling_ids: Iterable[int]) -> None:
    """Deletes the artists of those spellings that nothing names but the tags looked up for them."""
    tagging, origin = tables.track_tags.c, tables.origins.c
    lookups = tagging.origin_id.in_(select(origin.id).where(origin.service == TAG_LOOKUP))
    spelled = select(_track.artist_id, _spelling.id).join_from(tables.spellings, tables.tracks)
    owners = spelled.with_only_columns(_track.artist_id)
    named = connection.scalars(owners.where(bulk.among(_spelling.id, spelling_ids))).all()
    tagged = _spelling.id.in_(select(tagging.spelling_id).where(lookups))
    found = connection.scalars(owners.where(bulk.among(_track.artist_id, named), tagged)).all()
    theirs = bulk.read(connection, spelled.where(bulk.among(_track.artist_id, found)))
    stated = select(tagging.spelling_id).where(bulk.among(tagging.spelling_id, theirs["id"]))
    unused = _unused(connection, "spelling_id", theirs["id"], but=tables.track_tags)
    unused -= set(connection.scalars(stated.where(~lookups)))
    gone = theirs.filter(pl.col("id").is_in(unused).all().over("artist_id"))["id"]
    tags = tables.track_tags.delete().where(bulk.among(tagging.spelling_id, gone))
    prune(connection, gone, connection.scalars(tags.returning(tagging.tag_id)).all())


def _unused(
    connection: Connection, held: str, ids: Iterable[int], but: Table | None = None
) -> set[int]:
    """Of those ids, the ones that no table has in a column `held`."""
    unused = set(bulk.listed(ids))
    holders = tables_with(connection, held) if unused else []
    # Listeners' tables are the largest, and have no index for this.
    for holder in sorted(holders, key=lambda holder: "listener_id" in holder.c):
        if unused and (but is None or holder.name != but.name):
            used = select(holder.c[held]).where(bulk.among(holder.c[held], unused)).distinct()
            unused -= set(connection.scalars(used))
    return unused


def _delete_unused(connection: Connection, nodes: Table, held: str, ids: Iterable[int]) -> bool:
    """Returns whether any of those nodes went."""
    if unused := _unused(connection, held, ids):
        connection.execute(nodes.delete().where(bulk.among(nodes.c.id, unused)))
        revisions.record_deleted_id(connection, nodes.name, max(unused))
        revisions.advance(connection, "catalogue", "plays", "listens", "library")
    return bool(unused)


def tables_with(connection: Connection, held: str) -> list[TableClause]:
    """The database itself is asked, so that no table can be forgotten."""
    return [
        TableClause(name, *(column(each["name"]) for each in columns))
        for (_, name), columns in inspect(connection).get_multi_columns().items()
        if any(each["name"] == held for each in columns)
    ]


def track_keys(connection: Connection, named: Iterable[tuple[str, str]]) -> list[Name]:
    """The keys of each artist and title, however spelled."""
    resolve = Identity(naming.rules(connection)).resolve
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
) -> pl.DataFrame:
    """Adds each row's node `id`. A new one shows the preferred spelling, until there are votes."""
    query = select(table).where(bulk.among(table.c[unique[0]], rows[unique[0]]))
    known = bulk.read(connection, query)
    new = rows.join(known, on=unique, how="anti").select(*unique, shown).unique()
    if new.is_empty():
        return rows.join(known.select(*unique, "id"), on=unique)
    if (rivalled := new.select(unique).is_duplicated()).any():
        preferred = names.preferred_tag if table is tables.tags else names.preferred_name
        rivals = new.filter(rivalled).group_by(unique).agg(shown)
        best = pl.Series(shown, map(preferred, rivals[shown].to_list()), dtype=pl.String)
        new = pl.concat([new.filter(~rivalled), rivals.with_columns(best)])
    bulk.insert(connection, table, new.sort(unique))
    return rows.join(bulk.read(connection, query).select(*unique, "id"), on=unique)


def _hosted(connection: Connection, keyed: pl.DataFrame, vacated: Iterable[int]) -> pl.Series:
    """For each row, whether its `host` has a track with its `title_key`, here or in the store."""
    wanted = keyed.drop_nulls("host")
    if wanted.is_empty():
        return keyed["host"].is_not_null()
    query = select(*_KEYS).join_from(tables.tracks, tables.artists)
    query = query.where(bulk.among(_artist.key, wanted["host"]), ~bulk.among(_track.id, vacated))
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
