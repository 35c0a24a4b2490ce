"""One listener's history, as stored at this moment.

A process keeps the histories that it has read. `graph.store.edge_changes` tells it whose edges
have changed since, and of a long history only those edges are read again.
"""

import threading
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from graph.catalogue import Catalogue
from graph.frames import ListenerEdges
from graph.histories import Histories, newer_tracks
from graph.store import edge_changes, heard_tracks, reader, revisions
from graph.store.database import Database
from profiles.matrices import Array
from server.core.home import Home

MOST_BYTES = 128 * 2**20
BYTES_OF_A_LISTENER, BYTES_OF_AN_EDGE = 10_000, 400
MOST_CHANGES = 100_000
"""After so many, a process starts afresh."""
LONG_HISTORY = 400
"""In edges. A shorter one is read whole sooner than it is patched."""


def history(
    home: Home, listener: str | None, catalogue: Catalogue, stored: Mapping[str, int] | None = None
) -> Histories:
    """Blank for somebody unknown. It is shared, so change nothing in it.

    `stored` are the latest revisions, if the caller has read them already.
    """
    stored = revisions.latest(home.database) if stored is None else stored
    kept = home.cache.get(("histories",), {}, lambda: _Kept(home.database))
    return kept.history(listener or "", catalogue, stored.get("listens", 0))


class _Read(NamedTuple):
    listener_id: int
    edges: ListenerEdges
    revision: int
    """Of `listens`. The edges are at least as new."""

    @property
    def size(self) -> int:
        return sum(map(len, self.edges))

    @property
    def nbytes(self) -> int:
        return BYTES_OF_A_LISTENER + BYTES_OF_AN_EDGE * self.size


class _Kept:
    """The lock is not held while a history is read, so a long one holds nobody else up."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._catalogue: Catalogue | None = None
        self._start_at(-1)

    def _start_at(self, revision: int) -> None:
        self._first = self._revision = revision
        self._changes: dict[int, list[edge_changes.Change]] = {}
        self._read: OrderedDict[str, _Read] = OrderedDict()
        self._placed: dict[str, Histories] = {}
        """Of some of `_read`, in `_catalogue`."""
        self._bytes = self._change_count = 0

    def history(self, key: str, catalogue: Catalogue, revision: int) -> Histories:
        with self._lock:
            if revision != self._revision:
                self._follow(revision)
            if catalogue is not self._catalogue:
                self._catalogue, self._placed = catalogue, {}
            revision, held, placed = self._revision, self._read.get(key), self._placed.get(key)
            missed = self._changes.get(held.listener_id) if held else None
            if held and missed:
                missed = missed[bisect_left(missed, (held.revision + 1,)) :]
            if placed and not missed:
                self._read.move_to_end(key)
                return placed
        read = self._patched(held, missed or [], revision) if held else None
        read = read or _Read(*reader.one_listener(self._database, key), revision)
        like = (held.edges, placed) if held and placed else None
        own = self._place(key, read, catalogue, like)
        if read.size:
            self._keep(key, read, own)
        return own

    def _follow(self, revision: int) -> None:
        if revision < self._revision:  # another thread has read a later one, or else a restore
            revision = revisions.latest(self._database).get("listens", 0)
        changes = edge_changes.between(self._database, self._revision, revision)
        if changes is None or self._change_count > MOST_CHANGES:
            self._start_at(revision)
            return
        for change in changes:
            self._changes.setdefault(change.listener_id, []).append(change)
        self._revision, self._change_count = revision, self._change_count + len(changes)

    def _patched(
        self, held: _Read, missed: list[edge_changes.Change], revision: int
    ) -> _Read | None:
        """None where it is better read whole. If an edge has gone, its listener may have too."""
        if missed and held.size < LONG_HISTORY:
            return None
        tables = list(held.edges)
        for kind in {change.kind for change in missed}:
            targets = [change.target_id for change in missed if change.kind == kind]
            fresh = reader.some_edges(self._database, held.listener_id, kind, targets)
            if (patched := _replaced(tables[kind], targets, fresh)) is None:
                return None
            tables[kind] = patched
        return _Read(held.listener_id, ListenerEdges(*tables), revision)

    def _place(
        self,
        key: str,
        read: _Read,
        catalogue: Catalogue,
        like: tuple[ListenerEdges, Histories] | None,
    ) -> Histories:
        """A track that is newer than the catalogue counts through its artist."""
        edges, ids, known = read.edges, np.array([read.listener_id]), catalogue.track_count
        if not len(edges.tracks) or edges.tracks[-1, 1] < known:
            return Histories.of(catalogue, ids, edges, like)
        with self._database.reading() as connection:
            older, tracks = heard_tracks.stand_ins(connection, key, known), edges.tracks.copy()
            newer = tracks[np.searchsorted(tracks[:, 1], known) :, 1]
            newer[:] = [older.get(track, track) for track in newer.astype(int).tolist()]
            own = Histories.of(catalogue, ids, edges._replace(tracks=tracks), like)
            if tastes := newer_tracks(catalogue, tracks):
                for track, artist in reader.artists_of(connection, tastes).items():
                    own.newer_artists[artist] = own.newer_artists.get(artist, 0) + tastes[track]
        return own

    def _keep(self, key: str, read: _Read, own: Histories) -> None:
        with self._lock:
            if read.revision < self._first:
                return
            self._forget(key)
            self._read[key], self._bytes = read, self._bytes + read.nbytes
            if own.catalogue is self._catalogue:
                self._placed[key] = own
            while self._bytes > MOST_BYTES:
                self._forget(next(iter(self._read)))

    def _forget(self, key: str) -> None:
        self._placed.pop(key, None)
        if read := self._read.pop(key, None):
            self._bytes -= read.nbytes


def _replaced(table: Array, targets: list[int], fresh: Array) -> Array | None:
    """Both are in order of target. None if an edge to one of the `targets` has gone."""
    held = table[:, 1]
    if np.isin(list(set(targets).difference(fresh[:, 1].tolist())), held).any():
        return None
    new = fresh[held.searchsorted(fresh[:, 1]) == held.searchsorted(fresh[:, 1], "right")]
    table = np.insert(table, held.searchsorted(new[:, 1]), new, axis=0)
    table[table[:, 1].searchsorted(fresh[:, 1])] = fresh
    return table
