"""Keeps what is slow to work out for the stations in use, until its mark changes."""

from collections import defaultdict
from collections.abc import Callable
from threading import Lock
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from server.home import Home

STATIONS_KEPT = 64
Value = TypeVar("Value")


class Memory(Generic[Value]):
    def __init__(self) -> None:
        self._homes: WeakKeyDictionary[Home, dict[int, tuple[object, Value]]] = WeakKeyDictionary()
        self._working: dict[int, Lock] = defaultdict(Lock)

    def get(self, home: Home, station_id: int, mark: object, work: Callable[[], Value]) -> Value:
        return self.renewed(home, station_id, mark, lambda _: work())

    def renewed(
        self, home: Home, station_id: int, mark: object, work: Callable[[Value | None], Value]
    ) -> Value:
        """`work` is given the value that is out of date, if there is one."""
        with self._working[station_id]:
            kept = self._homes.setdefault(home, {})
            known = kept.pop(station_id, None)
            if not known or known[0] != mark:
                known = mark, work(known[1] if known else None)
            kept[station_id] = known
            for unused in list(kept)[:-STATIONS_KEPT]:
                kept.pop(unused, None)
            return known[1]
