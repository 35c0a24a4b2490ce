"""Gives a category to a whole folder or playlist, and sums up what each category holds."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.autodj.spins import WEEK
from graph.errors import NotFoundError, SkywaveError
from graph.records import MUSIC, NOT_MUSIC
from graph.store import library, lookup, placements
from server.autodj import categories, planner, programming
from server.autodj.context import StationContext
from server.core import clock
from server.core.home import Home
from server.tracks import play_log


class Assigned(NamedTuple):
    assigned: int
    missing: list[str]
    """Entries of the playlist that the station lacks."""


class Summary(NamedTuple):
    name: str
    tracks: int
    spins: float | None
    """The target."""
    aired: float | None
    """Plays of each track in the last seven days, on average. None for what is not music."""


def assign_folder(home: Home, station: str, folder: str, category: str | None) -> int:
    """Returns how many files it has given the category. One of music passes over jingles and the
    like, and holds for files that come later too, until `music` or None takes it back."""
    folder = folder.replace("\\", "/").strip().strip("/")
    with home.database.writing() as connection:
        station_id = lookup.station(connection, station).id
        category = categories.checked(connection, station_id, category)
        files = library.files(connection, station_id).filter(library.in_folder(folder))
        folders = dict(programming.stored(connection, station_id).folders)
        if not (had_one := folders.pop(folder, None)) and (not folder or files.is_empty()):
            raise NotFoundError(f"The library has no folder {folder!r}.")
        songs = files.remove(pl.col("category").is_in(NOT_MUSIC))
        if category in (None, MUSIC) and had_one:
            files = songs
        elif category in (None, MUSIC, *NOT_MUSIC):
            library.correct(connection, station_id, dict.fromkeys(files["path"], category))
        elif songs.is_empty() and len(files):
            raise SkywaveError(f"No file in {folder!r} is a song. Put the folder in music first.")
        else:
            folders[folder], files = category, songs
            tracks = songs["track_id", "spelling_id"]
            placements.put(connection, station_id, tracks, clock.now(), category=None)
        programming.change_in(connection, station_id, {"folders": folders})
    return len(files)


def assign_playlist(home: Home, station: str, data: bytes, category: str | None) -> Assigned:
    """M3U, PLS, XSPF or CSV, matched by path, else by artist and title."""
    context = StationContext(home, station)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "playlist")).write_bytes(data)
        positions, missing = planner.matched(context, file, categories.MOST_NAMED)
    if not (songs := [context.pool.songs[at] for at in sorted(set(positions))]):
        raise SkywaveError("The station has none of that playlist's tracks.")
    if context.repertoire.is_library:
        categories.correct(home, station, [song.path for song in songs], category)
    else:
        categories.move(home, station, [(song.artist, song.title) for song in songs], category)
    return Assigned(len(songs), missing)


def summary(home: Home, station: str) -> list[Summary]:
    """The categories that are defined, in their order, and then others that files have."""
    context = StationContext(home, station)
    pool, own, now = context.pool, context.station, context.now
    with home.database.reading() as connection:
        _, aired = play_log.since(home, connection, own.id, own.timezone, now, now - WEEK)
    targets = {each.name: each.spins for each in context.programming.categories}
    held = Counter(pool.frame["category"])
    found = []
    for name in targets | dict.fromkeys(sorted(held, key=lambda each: (each in NOT_MUSIC, each))):
        tracks = np.unique(pool.track_ids[pool.in_category(name)])
        if name in NOT_MUSIC:
            found.append(Summary(name, held[name], None, None))
        else:
            plays = round(float(np.isin(aired, tracks).sum()) / max(len(tracks), 1), 1)
            found.append(Summary(name, len(tracks), targets.get(name), plays))
    return found
