"""Keeps the track models and the stations' timelines in memory, in step with what is stored."""

import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from graph import modelfiles
from graph.records import UNDATED
from graph.store import log, revisions, sequences
from graph.tracks.fitted import Fitted
from graph.tracks.space import Space
from graph.tracks.timeline import MEMORY, MEMORY_STEP, Timeline, memory_start
from profiles.decay import DAY
from profiles.matrices import Array
from server.home import Home
from server.lists import recommending
from server.sound import results

MOST_BYTES = 128 * 2**20
"""Of timelines; those least recently used go first."""


class _Held(NamedTuple):
    revisions: tuple[int, int, int]
    """Of the catalogue, of the logs' past, and of the plays."""
    rows: Array
    """As stored, to tell which of them have changed."""
    checksum: int
    timeline: Timeline

    @property
    def size(self) -> int:
        return (
            self.rows.nbytes
            + self.timeline.plays.nbytes
            + sum(a.nbytes for a in self.timeline.latest)
        )


class _State:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.timelines: OrderedDict[tuple[int, int], _Held] = OrderedDict()
        self.fitted: tuple[str | None, Fitted] = None, Fitted()
        self.libraries: tuple[int, Array] = 0, np.zeros(0, np.int64)
        self.space: Space | None = None
        self.artist_of = np.zeros(0, np.int32)


_STATES: WeakKeyDictionary[Home, _State] = WeakKeyDictionary()


def _state(home: Home) -> _State:
    return _STATES.get(home) or _STATES.setdefault(home, _State())


def folder(home: Home) -> Path:
    return home.models / "tracks"


def fitted(home: Home) -> Fitted:
    state, version = _state(home), modelfiles.current(folder(home))
    if state.fitted[0] != version:
        state.fitted = version, Fitted.load(folder(home))
    return state.fitted[1]


def space(home: Home) -> Space:
    state, model, catalogue = _state(home), fitted(home), recommending.catalogue(home)
    with home.database.reading() as connection:
        revision = revisions.current(connection).get("library", 0)
        if revision != state.libraries[0]:
            state.libraries, state.space = (revision, sequences.library_tracks(connection)), None
    held, (factors, by_sound) = state.space, results.completed(home, model.factors)
    if held is None or held.catalogue is not catalogue or held.factors is not factors:
        plain = model.space(catalogue, state.libraries[1])
        held = state.space = replace(plain, factors=factors, by_sound=by_sound)
    return held


def artists_of(home: Home, track_ids: Array) -> Array:
    """Each is read once, as a track keeps its artist: a merge moves spellings to another track."""
    state = _state(home)
    artist_of = state.artist_of
    if (lacking := int(track_ids.max(initial=0)) + 1 - len(artist_of)) > 0:
        artist_of = state.artist_of = np.pad(artist_of, (0, lacking))
    if len(unread := track_ids[artist_of[track_ids] == 0]):
        with home.database.reading() as connection:
            artist_of[unread] = sequences.artists_of(connection, unread)
    return artist_of[track_ids]


def read_timeline(
    connection: Connection, station_id: int, zone: str | None, newest: int, most: int
) -> Timeline:
    """At most `most` of the plays that count up to `newest`, without keeping them."""
    start = max(memory_start(newest), UNDATED + 1)
    return Timeline(zone).extended(
        *sequences.station_plays(connection, station_id, start, newest + 1, most).T[:3]
    )


def timeline(
    home: Home, connection: Connection, station_id: int, zone: str | None, at: int
) -> Timeline:
    """The station's plays before `at`, exactly as they are stored now."""
    newest = sequences.newest_play(connection, station_id, at)
    if newest is None:
        return Timeline(zone)
    state, stored = _state(home), revisions.current(connection)
    key = station_id, memory_start(newest)
    now = stored.get("catalogue", 0), log.rewrites(stored), stored.get("plays", 0)
    held = state.timelines.get(key)
    # Merged names and new zones change plays in ways that a checksum does not show.
    if held is None or held.revisions[0] != now[0]:
        held = _Held((-1, -1, -1), np.zeros((0, 4), np.int64), 0, Timeline(zone))
    if held.revisions != now:
        held = _caught_up(connection, *key, held, held.revisions[1] != now[1])
        held = held._replace(revisions=now)
    with state.lock:
        grown = key not in state.timelines
        state.timelines[key] = held
        state.timelines.move_to_end(key)
        while (
            grown
            and len(state.timelines) > 1
            and sum(h.size for h in state.timelines.values()) > MOST_BYTES
        ):
            state.timelines.popitem(last=False)
    return held.timeline.before(at)


def _caught_up(
    connection: Connection, station_id: int, start: int, held: _Held, rewritten: bool
) -> _Held:
    """Reads back only until the checksums agree: the new plays, then the late ones, then all."""
    start, end = max(start, UNDATED + 1), start + MEMORY + MEMORY_STEP
    points, wanted = [start], None
    if len(held.rows) and not rewritten:
        points = [int(held.rows[-1, 0]) + 1]
    elif len(held.rows):
        wanted = sequences.stored_checksum(connection, station_id, start, end)
        if wanted == held.checksum:
            return held
        newest = int(held.rows[-1, 0])
        points = [newest + 1, max(newest - 2 * DAY, start), start]
    for since in points:
        read = sequences.station_plays(connection, station_id, since, end)
        kept, dropped = np.split(held.rows, [np.searchsorted(held.rows[:, 0], since)])
        checksum = held.checksum - sequences.checksum(dropped) + sequences.checksum(read)
        if checksum == wanted:
            break
    if not len(read) and not len(dropped):
        return held
    timeline = held.timeline.before(since).extended(*read.T[:3])
    return _Held(held.revisions, np.concatenate([kept, read]), checksum, timeline)
