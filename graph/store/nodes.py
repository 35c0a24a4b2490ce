"""Finds the node for each name, creates it on first mention, and deletes it after the last."""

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
    bindparam,
    event,
    func,
    select,
    true,
)

from graph.store import aliases, bulk, changes, naming, node_rows, prepared, resolving, tables
from graph.store.database import Database
from graph.store.resolving import STORED, Spelled
from graph.store.tables import ATTESTED
from profiles import lookalikes
from profiles.identity import Identity, Name

_spelling = tables.spellings.c
_SPELLINGS = select(
    _spelling.id.label("spelling_id"),
    *_spelling["artist", "title", "track_id", "witness", "stations"],
).where(
    bulk.among(_spelling.artist, bindparam("artists")),
    # The concatenation keeps SQLite from probing the index for every artist with every title.
    bulk.among(_spelling.title + "", bindparam("titles")),
)
_FEW_ROWS = 100
_ONE_SPELLING = (
    select(*_spelling["id", "track_id", "witness", "stations"])
    .select_from(tables.spellings.join(tables.tracks).join(tables.artists))
    .where(_spelling.artist == bindparam("artist"), _spelling.title == bindparam("title"))
    .where(~naming.DIFFERS)
)
TAG_LOOKUP = "musicbrainz"
"""The service that is asked about stored artists, and so gives no name of its own."""
_artist, _track = tables.artists.c, tables.tracks.c
_JOINED = (
    select(_spelling.artist, _spelling.title, _artist.key, _track.key)
    .select_from(tables.spellings.join(tables.tracks).join(tables.artists))
    .where(bulk.among(_spelling.artist_key, bindparam("keys")))
    .where(bulk.among(_spelling.title_block + "", bindparam("blocks")))
)


def ensure_listeners(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    return _ensure_keys(connection, tables.listeners, rows, "listener")[0]


def ensure_stations(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    rows, created = _ensure_keys(connection, tables.stations, rows, "station")
    changes.record(connection, "stations", created)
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
    tags = node_rows.ensure_named(connection, tables.tags, keyed, ["key"], "name")
    return rows.join(tags.select("label", tag_id="id"), on="label", how="left")


def ensure_spellings(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `spelling_id` and `track_id`, both 0 where a row has no artist.

    Listens, plays and files are witnesses of their spellings. Once the transaction has stored the
    rows, they vote on the names shown.
    """
    if rows["title"].has_nulls():
        rows = rows.with_columns(rows["title"].fill_null(""))
    if rows["artist"].null_count() == len(rows):
        return rows.hstack([_zeros(name, len(rows)) for name in ("spelling_id", "track_id")])
    found = with_witnesses(connection, rows)
    news = _news(found, used := "time" in rows or "path" in rows)
    if news and resolving.witness(connection, news):
        found = with_witnesses(connection, rows)
    found.drop_in_place("witness")
    contested, aired = found.drop_in_place("stations").is_not_null(), "listener" not in rows
    if used and aired and contested.any():
        ids = found["spelling_id"].filter(contested)
        event.listen(connection, "commit", lambda _: recount_stations(connection, ids), once=True)
    naming.rename_at_commit(connection, found["spelling_id"], aired=aired, rows=len(rows))
    if found["spelling_id"].has_nulls():
        return found.with_columns(pl.col("spelling_id", "track_id").fill_null(0))
    return found


def settled_spelling(
    connection: Connection, artist: str, title: str, listener_id: int | None
) -> tuple[int, int] | None:
    """Its id and its track's, if `ensure_spellings` would do nothing for a listen, or a play."""
    for *ids, witness, stations in prepared.rows(
        connection, _ONE_SPELLING, artist=artist, title=title
    ):
        contested = stations is not None and not listener_id
        if _witness(witness, listener_id or ATTESTED) == witness and not contested:
            return ids[0], ids[1]
    return None


def _witness(before: int | None, new: int) -> int:
    return ATTESTED if before and new and before != new else before or new


def create_spellings(connection: Connection, spelled: pl.DataFrame) -> None:
    """For each `artist` and `title` of rows that later transactions will store, with its witness,
    or 0, in `listener_id`."""
    resolving.resolve(connection, _news(with_witnesses(connection, spelled), aired=False))


def add_witnesses(connection: Connection, heard: pl.DataFrame) -> None:
    """Each `listener` has used that `artist` and `title`. A first witness sways nothing."""
    news = _news(with_witnesses(connection, ensure_listeners(connection, heard)), aired=False)
    resolving.store_witnesses(connection, [n for n in news if n.id and n.witness != ATTESTED])
    resolving.resolve(connection, [n for n in news if n.witness == ATTESTED])


def unknown_spellings(database: Database, names: set[tuple[str, str]]) -> set[tuple[str, str]]:
    artists, titles = map(bulk.listed, zip(*names, strict=True))
    known = database.rows(_SPELLINGS, artists=artists, titles=titles)
    return names - {row[1:3] for row in known}


def with_witnesses(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    known = bulk.read(connection, _SPELLINGS, artists=rows["artist"], titles=rows["title"])
    return rows.join(known, on=["artist", "title"], how="left", maintain_order="left")


def _news(found: pl.DataFrame, aired: bool) -> list[Spelled]:
    """The spellings that are new, or have a new witness."""
    if not found["witness"].has_nulls() and found["witness"].max() == ATTESTED:
        return []
    said = found.get_column("listener_id", default=_zeros("listener_id", len(found)) - aired)
    told = pl.DataFrame([*found["artist", "title", "witness", "spelling_id", "track_id"], said])
    if len(told) > _FEW_ROWS:  # two witnesses are as good as any number
        told = told.unique().group_by("artist", "title").head(2)
    news: dict[tuple[str, str], Spelled] = {}
    for artist, title, stored, *ids, new in told.rows():
        before = news[artist, title].witness if (artist, title) in news else stored
        witness = _witness(before, new)
        if artist is not None and witness != before:
            news[artist, title] = Spelled(artist, title, witness, *ids)
    return list(news.values())


def recount_witnesses(connection: Connection, spelling_ids: Iterable[int] | None = None) -> None:
    """Asks the log who uses those spellings, or all, and resolves again those that it must."""
    rows = resolving.stored(connection, STORED.where(_among(spelling_ids)))
    resolving.resolve(connection, _recounted(connection, rows))


def recount_unattested(connection: Connection, spelling_ids: Iterable[int]) -> None:
    """As `recount_witnesses`, for those of them that are not attested."""
    query = select(_spelling.id).where(_among(spelling_ids), _spelling.witness != ATTESTED)
    if ids := connection.scalars(query).all():
        recount_witnesses(connection, ids)


def recount_stations(connection: Connection, spelling_ids: Iterable[int] | None = None) -> None:
    """As `recount_witnesses`, where only stations can have come to use them, or have merged."""
    contested = STORED.where(_spelling.stations.is_not(None), _among(spelling_ids))
    resolving.resolve(
        connection,
        resolving.with_other_stations(connection, resolving.stored(connection, contested)),
    )


def _among(spelling_ids: Iterable[int] | None) -> ColumnElement[bool]:
    return true() if spelling_ids is None else bulk.among(_spelling.id, spelling_ids)


def resolve_again(connection: Connection, artist_keys: Iterable[str]) -> None:
    """For those artists' spellings and all that share their tracks, after a change of rules."""
    keys = aliases.node_keys(connection, artist_keys)
    theirs = select(_spelling.track_id).where(bulk.among(_spelling.artist_key, keys))
    affected = resolving.stored(
        connection, STORED.where(_spelling.track_id.in_(theirs.correlate(None)))
    )
    resolving.resolve(connection, affected)
    ids = bulk.among(_spelling.id, [row.id for row in affected])
    naming.rename(connection, bulk.read(connection, STORED.where(ids)))


def _recounted(connection: Connection, rows: list[Spelled]) -> list[Spelled]:
    """Those whose witness or stations are others now, or that were never resolved."""
    unaired, listen = {row.id for row in rows}, tables.listens.c
    for table in tables.plays, tables.replaced_plays, tables.library, tables.library_readings:
        used = select(table.c.spelling_id).where(bulk.among(table.c.spelling_id, unaired))
        unaired -= set(connection.scalars(used.distinct()) if unaired else ())
    heard = select(listen.spelling_id, func.min(listen.listener_id), func.max(listen.listener_id))
    heard = heard.where(bulk.among(listen.spelling_id, unaired)).group_by(listen.spelling_id)
    witnesses = dict.fromkeys(unaired, 0)
    for spelling_id, first, last in connection.execute(heard) if unaired else ():
        witnesses[spelling_id] = first if first == last else ATTESTED
    stale = set(resolving.with_other_stations(connection, rows))
    return [
        row._replace(witness=witness)
        for row in rows
        if (witness := witnesses.get(row.id, ATTESTED)) != row.witness
        or row.artist_key is None
        or row in stale
    ]


def prune(
    connection: Connection, spelling_ids: Iterable[int] = (), tag_ids: Iterable[int] = ()
) -> None:
    """Call it after deleting rows, with the spellings and tags that they named.

    Deletes those that no table refers to any more, with the tracks and artists that they leave
    empty, and resolves and names the rest by the evidence that remains.
    """
    spelled = bulk.read(connection, STORED.where(bulk.among(_spelling.id, spelling_ids)))
    rows = list(map(Spelled._make, spelled.rows()))
    deleted = node_rows.delete_unused(connection, tables.spellings, "spelling_id", spelled["id"])
    left = _recounted(connection, [row for row in rows if row.id not in deleted])
    resolving.resolve(connection, left, [row for row in rows if row.id in deleted])
    naming.rename(connection, spelled)
    tags = pl.Series(bulk.listed(tag_ids), dtype=pl.Int64)
    node_rows.delete_unused(connection, tables.tags, "tag_id", tags)
    naming.rename_tags(connection, tags)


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
    unused = node_rows.unused_ids(connection, "spelling_id", theirs["id"], but=tables.track_tags)
    unused -= set(connection.scalars(stated.where(~lookups)))
    gone = theirs.filter(pl.col("id").is_in(unused).all().over("artist_id"))["id"]
    tags = tables.track_tags.delete().where(bulk.among(tagging.spelling_id, gone))
    prune(connection, gone, connection.scalars(tags.returning(tagging.tag_id)).all())


def track_keys(connection: Connection, named: Iterable[tuple[str, str]]) -> list[Name]:
    """The keys of the track of each artist and title, however spelled."""
    resolve = Identity(naming.rules(connection)).resolve
    own = [resolve("track", Name(*pair)) for pair in named]
    nodes = aliases.node_keys(connection, (key.name for key, _ in own))
    blocks = {lookalikes.title_block(shown.title) for _, shown in own} - {""}
    joined = {
        resolve("track", Name(artist, title))[0]: Name(*track)
        for artist, title, *track in connection.execute(
            _JOINED, {"keys": list(nodes), "blocks": list(blocks)}
        )
    }
    return [joined.get(key) or Name(nodes[key.name], key.title) for key, _ in own]


@cache
def _keyed(table: Table) -> Select[Any]:
    return select(table.c.key, table.c.id).where(bulk.among(table.c.key, bindparam("keys")))


def key_ids(
    connection: Connection, table: Table, keys: list[str]
) -> tuple[dict[str, int], list[int]]:
    """The id of each listener or station, and the ids of those that are new."""

    def stored(keys: list[str]) -> dict[str, int]:
        return dict(prepared.rows(connection, _keyed(table), keys=keys) if keys else ())

    ids = stored(keys)
    if new := sorted(key for key in keys if key not in ids):
        bulk.insert(connection, table, pl.DataFrame({"key": new, "added": time.time_ns() // 10**6}))
        ids |= stored(new)
    return ids, [ids[key] for key in new]


def _ensure_keys(
    connection: Connection, table: Table, rows: pl.DataFrame, column: str
) -> tuple[pl.DataFrame, list[int]]:
    keys, name = rows[column], f"{column}_id"
    ids, new = key_ids(connection, table, bulk.listed(keys))
    if len(ids) < 2 and not (ids and keys.has_nulls()):
        found = _zeros(name, len(rows)) + sum(ids.values())
    else:
        found = keys.replace_strict(ids, default=0, return_dtype=pl.Int64).alias(name)
    return rows.hstack([found]), new


def _zeros(name: str, count: int) -> pl.Series:
    return pl.Series(name, np.zeros(count, np.int64))
