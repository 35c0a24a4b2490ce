"""The planner: the running order that DJs work on. Only its pinned rows reach the air."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl
from sqlalchemy import Connection

from graph.autodj.scheduler import Order, Pick, Scheduler, Source
from graph.autodj.weights import PickWeights
from graph.errors import SkywaveError
from graph.store import library, lookup
from server.autodj import formats, orders, picking, tables
from server.autodj.context import StationContext
from server.core import spreadsheet
from server.core.home import Home
from server.sources import columns, files, playlists, sheets
from server.sources.batch import Options
from server.sources.tracklists import comparable

MOST_ROWS = 500
MOST_FILE_BYTES = 16 << 20
_COLUMNS = "artist", "title", "path"
_BY_HAND = "Added by a DJ."


class _Row(NamedTuple):
    spelling_id: int
    path: str | None
    source: Source
    reason: str
    order_id: int | None = None


class Draft(NamedTuple):
    picks: list[Pick]
    """With times and broken rules as the order now stands. A pinned one has an `order_id`."""
    zone: str | None
    version: str
    """An edit names this, so that it cannot land on a row that somebody else has moved."""


class _Editor:
    """The stored draft, less any track that has left the pool."""

    def __init__(self, context: StationContext, connection: Connection) -> None:
        self.context, self.connection = context, connection
        stored = tables.row_of(connection, tables.drafts, context.station.id)
        self.start = stored.start if stored else context.now
        rows = [_Row(*row) for row in stored.rows] if stored else []
        self.version = hashlib.sha256(repr((self.start, rows)).encode()).hexdigest()[:16]
        placed = zip(context.positions(connection, rows), rows, strict=True)
        self.rows = [(position, row) for position, row in placed if position is not None]
        self.pins = {order.id for order in context.orders(connection) if order.kind == "pin"}

    def scheduler(
        self, pick_weights: PickWeights | None = None, later: int | None = None
    ) -> Scheduler:
        """The rows from `later` on are fixed ahead of it."""
        own = [row.order_id for _, row in self.rows if row.order_id]
        timed = list(enumerate(zip(self.rows, self.starts(), strict=True)))[later:] if later else []
        ahead = [Order(-1 - at, "pin", position, start) for at, ((position, _), start) in timed]
        pick_weights = pick_weights or PickWeights.indifferent(self.context.pool)
        return self.context.scheduler(self.connection, pick_weights, ignoring=own, adding=ahead)[0]

    def starts(self) -> list[int]:
        lengths = self.context.pool.lengths[[position for position, _ in self.rows]]
        return (self.start + lengths.cumsum() - lengths).tolist()

    def pin(self, indices: range) -> None:
        starts = self.starts()
        loose = [at for at in indices if self.rows[at][1].order_id not in self.pins]
        wanted = [(self.rows[at][0], starts[at]) for at in loose]
        ids = orders.add_all(self.context, self.connection, "pin", wanted)
        for at, order_id in zip(loose, ids, strict=True):
            self.rows[at] = self.rows[at][0], self.rows[at][1]._replace(order_id=order_id)

    def unpin(self, indices: range) -> None:
        ids = self.pins.intersection(self.rows[at][1].order_id for at in indices)
        self.connection.execute(tables.orders.delete().where(tables.orders.c.id.in_(ids)))
        for at in indices:
            position, row = self.rows[at]
            if row.source == "pin":
                self.rows[at] = position, row._replace(source="manual", reason=_BY_HAND)

    def swap(self, index: int) -> None:
        self.unpin(range(index, index + 1))
        scheduler = self.scheduler(self.context.pick_weights(), later=index + 1)
        scheduler.allowed[self.rows[index][0]] = False
        for position, _ in self.rows[:index]:
            scheduler.follow(position)
        pick = scheduler.choose()
        self.rows[index : index + 1] = [_placed(self.context, pick)] if pick else []

    def save(self) -> None:
        """Pins move with their rows."""
        for (_, row), start in zip(self.rows, self.starts(), strict=True):
            if row.order_id in self.pins:
                pin = tables.orders.update().where(tables.orders.c.id == row.order_id)
                self.connection.execute(pin.values(time=start))
        _store(self.connection, self.context.station.id, self.start, [row for _, row in self.rows])


def current(home: Home, station: str) -> Draft:
    context = _draft_context(home, station)
    with home.database.reading() as connection:
        editor = _Editor(context, connection)
        if not editor.rows:
            return Draft([], context.station.timezone, editor.version)
        scheduler = editor.scheduler()
    picks = [
        scheduler.place(
            at, row.source, row.reason, row.order_id if row.order_id in editor.pins else None
        )
        for at, row in editor.rows
    ]
    return Draft(picks, context.station.timezone, editor.version)


def generate(home: Home, station: str, minutes: float, start: int | None) -> None:
    """Replaces the draft. Pins that fall in the slot keep their times."""
    picks = picking.plan(home, station, MOST_ROWS, minutes=minutes, start=start, seed=None).picks
    rows = [
        _Row(each.song.spelling_id, each.song.path, each.source, each.reason, each.order_id)
        for each in picks
    ]
    with home.database.writing() as connection:
        _store(connection, lookup.station(connection, station).id, picks[0].start, rows)


def load(home: Home, station: str, file: Path) -> list[str]:
    """Replaces the draft with a playlist file. Returns the entries that could not be matched."""
    context = StationContext(home, station)
    positions, missing = matched(context, file, MOST_ROWS)
    if not positions:
        raise SkywaveError("The station has none of that playlist's tracks.")
    songs = (context.pool.songs[position] for position in positions)
    rows = [_Row(song.spelling_id, song.path, "manual", "From your file.") for song in songs]
    with home.database.writing() as connection:
        scheduler, _ = context.scheduler(connection, PickWeights.indifferent(context.pool))
        _store(connection, context.station.id, scheduler.moment.start, rows)
    return missing


def append(home: Home, station: str, artist: str, title: str) -> None:
    context = _draft_context(home, station)
    song = context.pool.songs[position := context.position(artist, title)]
    with home.database.writing() as connection:
        editor = _Editor(context, connection)
        if len(editor.rows) >= MOST_ROWS:
            raise SkywaveError(f"The planner holds at most {MOST_ROWS:,} tracks.")
        editor.rows.append((position, _Row(song.spelling_id, song.path, "manual", _BY_HAND)))
        editor.save()


def edit(home: Home, station: str, version: str, action: str, index: int = 0, to: int = 0) -> None:
    """`action` is `move`, `remove`, `swap`, `pin`, `unpin`, `veto` or `veto-artist` for the row
    at `index`, or `pin-all` or `unpin-all`. A vetoed row is swapped for another track."""
    context = _draft_context(home, station)
    if action in ("swap", "veto", "veto-artist"):
        context.pick_weights()  # whatever it has to load is loaded before the write begins
    with home.database.writing() as connection:
        editor = _Editor(context, connection)
        rows, one = editor.rows, range(index, index + 1)
        if version != editor.version or not (0 <= index < len(rows) and 0 <= to < len(rows)):
            raise SkywaveError("The plan has changed meanwhile. Load the page again.")

        def remove() -> None:
            editor.unpin(one)
            del rows[index]

        def veto() -> None:
            orders.veto_in(context, connection, rows[index][0], action == "veto-artist")
            vetoed = set(context.vetoed(connection))
            for at in reversed([at for at, (position, _) in enumerate(rows) if position in vetoed]):
                editor.swap(at)

        actions: dict[str, Callable[[], None]] = {
            "move": lambda: rows.insert(to, rows.pop(index)),
            "remove": remove,
            "swap": lambda: editor.swap(index),
            "veto": veto,
            "veto-artist": veto,
            "pin": lambda: editor.pin(one),
            "unpin": lambda: editor.unpin(one),
            "pin-all": lambda: editor.pin(range(len(rows))),
            "unpin-all": lambda: editor.unpin(range(len(rows))),
        }
        if action not in actions:
            raise SkywaveError(f"The planner cannot {action!r}.")
        actions[action]()
        editor.save()


def _draft_context(home: Home, station: str) -> StationContext:
    with home.database.reading() as connection:
        stored = tables.row_of(connection, tables.drafts, lookup.station(connection, station).id)
    return StationContext(home, station, stored.start if stored else None)


def _placed(context: StationContext, pick: Pick) -> tuple[int, _Row]:
    song = pick.song
    position = context.pool.position(song.track_id, song.path)
    assert position is not None
    return position, _Row(song.spelling_id, song.path, pick.source, pick.reason)


def _store(connection: Connection, station_id: int, start: int, rows: list[_Row]) -> None:
    values = {"start": start, "rows": rows} if rows else {}
    tables.put(connection, tables.drafts, station_id, **values)


def matched(context: StationContext, file: Path, most: int) -> tuple[list[int], list[str]]:
    """The positions in the pool of a playlist file's tracks, and the entries that it lacks.

    An entry is matched by its path, else by its artist and title.
    """
    options = Options(station=context.station.key, max_bytes=MOST_FILE_BYTES)
    with files.opened(file, options) as sources:
        rows = next((rows for each in sources if len(rows := _entries(each, options))), None)
    if rows is None:
        raise SkywaveError("That file holds no tracks as M3U, PLS, XSPF, or CSV with a header.")
    if len(rows) > most:
        raise SkywaveError(f"The planner holds at most {most:,} tracks.")
    entries = [[(row.get(name) or "").strip() for name in _COLUMNS] for row in rows.to_dicts()]
    with context.home.database.reading() as connection:
        track_ids = library.find_tracks(connection, ((entry[0], entry[1]) for entry in entries))
    by_path = {
        comparable(spelling): position
        for position, song in enumerate(context.pool.songs)
        for spelling in (formats.location(song), song.path)
        if spelling
    }
    # The readers take "%20" for a space, even where it is part of the file's name.
    by_path = {unquote(path): at for path, at in by_path.items() if "%" in path} | by_path
    found, missing = [], []
    for (artist, title, path), track_id in zip(entries, track_ids, strict=True):
        ways = (by_path.get(comparable(each)) for each in (path, unquote(path)))
        position = next((at for at in ways if at is not None), context.pool.position(track_id or 0))
        if position is None:
            missing.append(f"{artist} – {title}" if artist and title else path or title or artist)
        else:
            found.append(position)
    return found, list(filter(None, missing))


def _entries(source: files.Source, options: Options) -> pl.DataFrame:
    for read in playlists.read_xspf, playlists.read_pls, playlists.read_m3u:
        if batches := read(source, options):
            return batches[0].rows
    sheet = sheets.best_header(source, lambda headings: len(columns.matched(headings, options)))
    named = columns.matched(sheet.names, options) if sheet else {}
    if not sheet or not ("path" in named or {"artist", "title"} <= named.keys()):
        return pl.DataFrame()
    rows = sheet.whole({name: named[name] for name in _COLUMNS if name in named})
    return rows.with_columns(spreadsheet.unguarded(pl.col(pl.String)))
