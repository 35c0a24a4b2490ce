"""The one cache: what a process keeps in memory of a home, in step with what is stored.

A value is held with the named revisions that it was built from: counters of
`graph.store.revisions`, versions of models, or a reading of the clock. It stands until one of them
moves. Then it is patched, if its owner can do that, and otherwise built again.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Set
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")
Key = tuple[Hashable, ...]
"""The kind of value, and then which one: `("plays", station_id)`."""
Revisions = Mapping[str, object]
Patch = Callable[[Value, Set[str]], Value | None]
"""Given a value and the revisions that moved, returns its successor, or None for a rebuild.
Other threads may still be using the value that it is given."""

MOST_BYTES = 128 * 2**20
"""Of each kind; the least recently used values go first."""
USUAL_BYTES = MOST_BYTES // 64
"""What a value counts as if it has no `nbytes`."""
REBUILD_SHARE = 0.05
"""The share of its time that a process may spend on rebuilds that are not urgent."""
BURST_SECONDS = 1.0
URGENT_WAIT_SECONDS = 20.0


class Budget:
    """For the rebuilds of one value that are not urgent."""

    def __init__(self) -> None:
        self.cost = self._paid_until = 0.0
        """Of the last rebuild, in seconds."""

    def spend(self, seconds: float) -> None:
        saved_up = time.monotonic() - BURST_SECONDS / REBUILD_SHARE
        self.cost = seconds
        self._paid_until = max(self._paid_until, saved_up) + seconds / REBUILD_SHARE

    def allows_another(self) -> bool:
        credit = (time.monotonic() - self._paid_until) * REBUILD_SHARE
        return credit >= min(self.cost, BURST_SECONDS)


class _Held(NamedTuple):
    value: Any
    revisions: Revisions

    def moved(self, revisions: Revisions) -> set[str]:
        return {name for name, at in revisions.items() if at != self.revisions.get(name)}


class _Entry:
    def __init__(self) -> None:
        self.held: _Held | None = None
        self.lock = threading.RLock()
        self.used = time.monotonic()
        self.rebuilding: threading.Thread | None = None
        self.budget = Budget()

    def patch(self, revisions: Revisions, patch: Patch[Any] | None) -> _Held | None:
        """What is held, unless only a rebuild can bring it up to date. Needs the lock."""
        if (held := self.held) is None or held.revisions == revisions:
            return held
        if patch is None or (value := patch(held.value, held.moved(revisions))) is None:
            return None
        self.held = _Held(value, revisions)
        return self.held

    def build(self, revisions: Revisions, build: Callable[[], Any]) -> _Held:
        started = time.monotonic()
        held = _Held(build(), revisions)
        with self.lock:  # or a patch of the old value, under way, could overwrite this one
            self.held = held
        self.budget.spend(time.monotonic() - started)
        return held

    def rebuild_in_background(
        self, revisions: Revisions, build: Callable[[], Any], wait: float
    ) -> None:
        def attempt() -> None:
            try:
                self.build(revisions, build)
            except Exception:
                logging.getLogger("skywave").exception(
                    "Could not reload; the last state still serves"
                )

        with self.lock:
            if self.held and self.held.revisions == revisions:
                return
            if not ((running := self.rebuilding) and running.is_alive()):
                self.rebuilding = running = threading.Thread(target=attempt, daemon=True)
                running.start()
        running.join(wait)


class Cache:
    """Safe to share between threads. Of those that want one value, one builds it.

    Callers read the revisions before the data, so a value is never older than they say.
    """

    def __init__(self) -> None:
        self._entries: dict[Key, _Entry] = {}

    def get(
        self,
        key: Key,
        revisions: Revisions,
        build: Callable[[], Value],
        patch: Patch[Value] | None = None,
    ) -> Value:
        """The value as of those revisions."""
        entry = self._entries.get(key) or self._entries.setdefault(key, _Entry())
        entry.used = time.monotonic()
        if (held := entry.held) and held.revisions == revisions:
            return held.value
        with entry.lock:
            value = (entry.patch(revisions, patch) or entry.build(revisions, build)).value
        if held is None:
            self._evict_beside(key)
        return value

    def get_or_stale(
        self,
        key: Key,
        revisions: Revisions,
        build: Callable[[], Value],
        urgent: Set[str] = frozenset(),
    ) -> Value:
        """Like `get`, but a rebuild runs in the background while the old value serves.

        If an `urgent` revision has moved, the caller waits a while for the new value. Others
        never stop moving, so they show at once only while that is cheap, and otherwise soon.
        """
        if (entry := self._entries.get(key)) is None or (held := entry.held) is None:
            return self.get(key, revisions, build)
        if held.revisions == revisions:
            return held.value
        if held.moved(revisions) & urgent:
            wait = URGENT_WAIT_SECONDS
            if entry.rebuilding and entry.budget.cost < wait:
                entry.rebuilding.join(wait)  # it may have missed the change
            if (entry.held or held).moved(revisions) & urgent:
                entry.rebuild_in_background(revisions, build, wait)
        elif entry.budget.allows_another():
            cheap = entry.budget.cost < BURST_SECONDS / 4
            entry.rebuild_in_background(revisions, build, BURST_SECONDS if cheap else 0)
        return (entry.held or held).value

    def peek(self, key: Key) -> Any:
        """What is held, however old; None if nothing is."""
        entry = self._entries.get(key)
        return entry.held.value if entry and entry.held else None

    def _evict_beside(self, newest: Key) -> None:
        alike = [(key, entry) for key, entry in self._entries.copy().items() if key[0] == newest[0]]
        room = MOST_BYTES
        for key, entry in sorted(alike, key=lambda pair: -pair[1].used):
            room -= getattr(entry.held and entry.held.value, "nbytes", USUAL_BYTES)
            if room < 0 and key != newest:
                self._entries.pop(key, None)
