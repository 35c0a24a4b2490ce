"""Chooses the spelling that each artist, track and tag is shown in: see `profiles.spelling`."""

from collections import defaultdict

import polars as pl
from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    bindparam,
    event,
    func,
    literal,
    select,
    true,
    union,
)

from graph.records import Event
from graph.store import aliases, bulk, revisions
from graph.store.tables import (
    artists,
    library,
    listens,
    name_rules,
    plays,
    spellings,
    station_tags,
    tags,
    track_tags,
    tracks,
)
from profiles import names, spelling
from profiles.identity import Identity, Name, Rule

# Listens have no index by spelling. To count their votes at its commit, a write may read this many,
# and this many for each of its rows.
LISTENS_READ = 50_000
LISTENS_READ_PER_ROW = 500

_SPELLED = select(
    spellings.c.id.label("spelling_id"),
    *spellings.c["artist", "title", "track_id"],
    artists.c.name.label("shown_artist"),
    tracks.c.title.label("shown_title"),
).select_from(spellings.join(tracks).join(artists))
DIFFERS = (spellings.c.artist != artists.c.name) | (spellings.c.title != tracks.c.title)
_DIFFERING = _SPELLED.where(DIFFERS, bulk.among(spellings.c.id, bindparam("ids")))
_OFFER = {"id": int, "spelling_id": int, "name": str, "shown": str, "plain": bool, "chosen": bool}


def rules(connection: Connection) -> list[Rule]:
    rows = connection.execute(select(name_rules).order_by(name_rules.c.id))
    return [
        Rule(
            row.kind,
            Name(row.name, row.title),
            Name(row.target_name, row.target_title) if row.target_name else None,
        )
        for row in rows
    ]


def rename_all(connection: Connection) -> int:
    """Returns how many names changed."""
    renamed = _rename_rivals(connection, bulk.read(connection, _SPELLED.where(DIFFERS)))
    return renamed + _rename_tags(connection, true())


def rename_at_commit(
    connection: Connection, spelling_ids: pl.Series, *, aired: bool, rows: int
) -> None:
    """For the spellings of so many rows that are about to be stored, which then count too.

    A small write to a large log leaves it to `rename_all`, unless it has `aired` a spelling for
    the first time, in place of one that no station uses.
    """
    differing = bulk.read(connection, _DIFFERING, ids=spelling_ids)
    if differing.is_empty():
        return

    def reconsider(connection: Connection) -> None:
        affordable = LISTENS_READ + LISTENS_READ_PER_ROW * rows
        if not connection.scalar(
            select(literal(1)).select_from(listens).offset(affordable).limit(1)
        ):
            _rename_rivals(connection, differing)
        elif aired:
            uses = _by_stations(connection, differing["spelling_id"]).group_by("spelling_id").sum()
            first = uses.filter(pl.col("uses") <= rows)
            new = differing.join(first, "spelling_id", how="semi")
            _rename_rivals(connection, new, only_unaired=True)

    event.listen(connection, "commit", reconsider, once=True)


def rename(connection: Connection, spelled: pl.DataFrame) -> int:
    """Names the nodes of each `artist` and `track_id` by the spellings that they have now."""
    identity = Identity(rules(connection))
    offers = _offers(connection, identity, spelled["artist"], spelled["track_id"])
    return _settle(connection, offers)


def _rename_rivals(
    connection: Connection, differing: pl.DataFrame, only_unaired: bool = False
) -> int:
    if differing.is_empty():
        return 0
    identity = Identity(rules(connection))
    pairs = differing.select("artist", "shown_artist").unique().iter_rows()
    credits = [credit for credit, shown in pairs if names.lead_name(credit) != shown]
    retitled = differing.filter(pl.col("title") != pl.col("shown_title"))["track_id"]
    offers = _offers(connection, identity, pl.Series(credits, dtype=pl.String), retitled)
    if only_unaired:
        aired = _by_stations(connection, offers.filter(name=pl.col("shown"))["spelling_id"])
        offers = offers.join(offers.join(aired, "spelling_id"), "id", how="anti")
    return _settle(connection, offers)


def _offers(
    connection: Connection, identity: Identity, credits: pl.Series, track_ids: pl.Series
) -> pl.DataFrame:
    """The name that each spelling offers to those artists and tracks. Artists' ids are negative."""
    rows = []
    titled = bulk.read(connection, _SPELLED.where(bulk.among(spellings.c.track_id, track_ids)))
    for spelling_id, artist, title, track, _, shown in titled.iter_rows():
        key, name = identity.resolve("track", Name(artist, title))
        plain, chosen = names.is_plain_title(name.title), identity.is_chosen("track", key)
        rows.append((track, spelling_id, name.title, shown, plain, chosen))
    own = {identity.resolve("artist", Name(credit))[0].name for credit in credits.unique()}
    keys = aliases.node_keys(connection, own)
    nodes = select(artists).where(bulk.among(artists.c.key, keys))
    known = {node.key: node for node in connection.execute(nodes)}
    billed = bulk.read(connection, _SPELLED.where(bulk.among(spellings.c.artist_key, keys)))
    resolved = {a: identity.resolve("artist", Name(a)) for a in billed["artist"].unique()}
    upright = {name: names.is_upright(name) for _, (name, _) in resolved.values()}
    for spelling_id, artist in billed["spelling_id", "artist"].iter_rows():
        key, name = resolved[artist]
        if node := known.get(keys.get(key.name)):
            plain, chosen = upright[name.name], identity.is_chosen("artist", key)
            rows.append((-node.id, spelling_id, name.name, node.name, plain, chosen))
    offers = pl.DataFrame(rows, _OFFER, orient="row")
    return offers.filter((pl.col("name") != pl.col("shown")).any().over("id"))


def _settle(connection: Connection, offers: pl.DataFrame) -> int:
    if offers.is_empty():
        return 0
    ids, listen = offers["spelling_id"], listens.c
    heard = select(*listen["spelling_id", "station_id", "listener_id"]).distinct()
    heard = heard.where(bulk.among(listen.spelling_id, ids), listen.event == Event.listen.value)
    tagged = select(track_tags.c.spelling_id).where(bulk.among(track_tags.c.spelling_id, ids))
    best = spelling.elected(
        offers,
        _by_stations(connection, ids),
        bulk.read(connection, heard),
        bulk.read(connection, tagged.distinct()),
    )
    changed = best.join(offers.select("id", name="shown"), ["id", "name"], how="anti")
    for table, column, sign in (artists, "name", -1), (tracks, "title", 1):
        own = changed.with_columns(pl.col("id") * sign).filter(pl.col("id") > 0)
        _store(connection, table, column, dict(own["id", "name"].iter_rows()))
    # A name that has no votes is nowhere on air, and so in nobody's memory.
    if changed["votes"].sum():
        revisions.advance(connection, "catalogue", "plays", "library")
    return len(changed)


def _by_stations(connection: Connection, spelling_ids: pl.Series) -> pl.DataFrame:
    """`spelling_id`, `station_id` and `uses`, in plays and in libraries."""
    return pl.concat(
        bulk.read(
            connection,
            select(*table.c["spelling_id", "station_id"], func.count().label("uses"))
            .where(bulk.among(table.c.spelling_id, spelling_ids))
            .group_by(*table.c["spelling_id", "station_id"]),
        )
        for table in (plays, library)
    )


def rename_tags(connection: Connection, tag_ids: pl.Series) -> int:
    return _rename_tags(connection, bulk.among(tags.c.id, tag_ids))


def _rename_tags(connection: Connection, which: ColumnElement[bool]) -> int:
    resolve = Identity(made := rules(connection)).resolve
    if all(rule.kind != "tag" for rule in made):  # then only a label that differs can rename a tag
        rivalled = (
            select(tags.c.id).where(which, tags.c.id == t.c.tag_id, t.c.label != tags.c.name)
            for t in (station_tags, track_tags)
        )
        which = bulk.among(tags.c.id, connection.scalars(union(*rivalled)))
    uses: dict[tuple[int, str], dict[str, list[int]]] = defaultdict(dict)
    for place, tagging in enumerate((station_tags.c, track_tags.c)):
        named = tags.c.id, tags.c.name, tagging.label
        query = select(*named, func.count()).where(which, tags.c.id == tagging.tag_id)
        for tag, shown, label, count in connection.execute(query.group_by(*named)):
            name = resolve("tag", Name(label))[1].name
            uses[tag, shown].setdefault(name, [0, 0])[place] += count
    changed = {
        tag: best
        for (tag, shown), own in uses.items()
        if (best := spelling.elected_tag(own)) != shown
    }
    if changed:
        _store(connection, tags, "name", changed)
        revisions.advance(connection, "catalogue")
    return len(changed)


def _store(connection: Connection, table: Table, column: str, shown: dict[int, str]) -> None:
    if shown:
        update = table.update().where(table.c.id == bindparam("node"))
        rows = [{"node": node, "shown": name} for node, name in shown.items()]
        connection.execute(update.values({column: bindparam("shown")}), rows)
