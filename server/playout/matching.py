"""Finds the tracks of an uploaded playlist among those that the station can play."""

from pathlib import Path
from urllib.parse import unquote

import polars as pl

from graph.errors import SkywaveError
from graph.store import library
from server import spreadsheet
from server.playout import formats
from server.playout.desk import Desk
from server.sources import columns, files, playlists, sheets
from server.sources.batch import Options
from server.sources.tracklists import comparable

MAX_BYTES = 16 << 20
_COLUMNS = "artist", "title", "path"


def matched(desk: Desk, file: Path, most: int) -> tuple[list[int], list[str]]:
    """The positions of the tracks found, in order, and the entries that were not.

    An entry is matched by its path, else by its artist and title.
    """
    options = Options(station=desk.station.key, max_bytes=MAX_BYTES)
    with files.opened(file, options) as sources:
        rows = next((rows for each in sources if len(rows := _entries(each, options))), None)
    if rows is None:
        raise SkywaveError("That file holds no tracks as M3U, PLS, XSPF, or CSV with a header.")
    if len(rows) > most:
        raise SkywaveError(f"The planner holds at most {most:,} tracks.")
    entries = [[(row.get(name) or "").strip() for name in _COLUMNS] for row in rows.to_dicts()]
    with desk.home.database.reading() as connection:
        track_ids = library.find_tracks(connection, ((entry[0], entry[1]) for entry in entries))
    by_path = {
        comparable(spelling): position
        for position, song in enumerate(desk.pool.songs)
        for spelling in (formats.location(song), song.path)
        if spelling
    }
    # The readers take "%20" for a space, even where it is part of the file's name.
    by_path = {unquote(path): at for path, at in by_path.items() if "%" in path} | by_path
    found, missing = [], []
    for (artist, title, path), track_id in zip(entries, track_ids, strict=True):
        ways = (by_path.get(comparable(each)) for each in (path, unquote(path)))
        position = next((at for at in ways if at is not None), desk.pool.position(track_id or 0))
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
