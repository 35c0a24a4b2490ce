"""Keeps the stations' newest plays in memory, and reads only those that follow."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import Connection

from graph.records import UNDATED
from graph.rotation.appeal import PLAYS_REMEMBERED
from graph.store import library, log, revisions
from profiles.matrices import Array
from server.home import Home
from server.playout.memory import Memory

_MOST = max(PLAYS_REMEMBERED)
_Held = tuple[object, pl.DataFrame]
_WHOLE: Memory[_Held] = Memory()
_WITH_GAPS: Memory[_Held] = Memory()


def played_tracks(
    home: Home, connection: Connection, station_id: int, before: int, skipping: Sequence[int] = ()
) -> Array:
    """The track ids of the newest plays, oldest first, outside the hours since 1970 given."""
    counters = revisions.current(connection)
    basis = log.rewrites(counters), set(skipping)

    def read(after: int) -> pl.DataFrame:
        return library.newest_plays(connection, station_id, (after, before), _MOST, skipping)

    def caught_up(held: _Held | None) -> _Held:
        if not held or held[0] != basis or held[1].is_empty() or held[1]["time"][-1] >= before:
            return basis, read(UNDATED)
        later = read(held[1]["time"][-1])
        return (
            (basis, pl.concat([held[1], later], rechunk=True).tail(_MOST)) if len(later) else held
        )

    memory, mark = _WITH_GAPS if skipping else _WHOLE, (basis, counters.get("plays"), before)
    return library.once(memory.renewed(home, station_id, mark, caught_up)[1])["track_id"].to_numpy()
