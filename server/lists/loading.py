"""Keeps the station model and the catalogue in memory, and in step with what is stored."""

import logging
import os
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from graph import modelfiles
from graph.catalogue import Catalogue
from graph.snapshot import Snapshot
from graph.stations import training
from graph.stations.model import FUSION, Model
from graph.store import reader, revisions
from server.experiments import ledger
from server.experiments.design import Experiment
from server.home import Home
from server.radio import outages

DUTY = 0.05
"""The share of its time that a process may spend on following plays and listens."""
BURST_SECONDS = 1.0
EDIT_WAIT_SECONDS = 3.0
"""After an edit or a training, a request waits this long for the new state, then uses the old."""


def folder(home: Home) -> Path:
    return home.models / "stations"


@dataclass(frozen=True)
class Loaded:
    model: Model
    catalogue: Catalogue
    version: str | None
    revisions: dict[str, int]
    experiment: Experiment | None = None
    """Starting or stopping one moves the revision `catalogue`."""
    sunk: frozenset[str] = frozenset()
    """The stations whose streams are dead."""

    @property
    def served(self) -> str:
        return self.model.facts.get("served", FUSION)


class _Keeper:
    """New stations, tags and models show at once. Plays and listens never stop coming, so they
    show at once only while that is cheap, and otherwise soon, by a reload in the background."""

    def __init__(self) -> None:
        self.loaded: Loaded | None = None
        self._lock = threading.Lock()
        self._reloading: threading.Thread | None = None
        self._pointer = ""
        self._version: tuple[object, str | None] = None, None
        self._cost = self._paid_until = 0.0

    def current(self, home: Home, stored: dict[str, int]) -> Loaded:
        version, loaded = self._current_version(home), self.loaded
        if loaded is None:
            with self._lock:
                return self.loaded or self._load(home)
        behind = {
            topic for topic, count in stored.items() if count > loaded.revisions.get(topic, 0)
        }
        if version != loaded.version or "catalogue" in behind:
            self._reload(home, EDIT_WAIT_SECONDS, again=True)
        elif "plays" in behind or ("listens" in behind and loaded.model.version is None):
            credit = min((time.monotonic() - self._paid_until) * DUTY, BURST_SECONDS)
            if credit >= min(self._cost, BURST_SECONDS):
                self._reload(home, BURST_SECONDS if self._cost < BURST_SECONDS / 4 else 0)
        return self.loaded or loaded

    def _current_version(self, home: Home) -> str | None:
        """Read again only when the file that names it has been replaced."""
        self._pointer = self._pointer or str(folder(home) / "current")
        try:
            status = os.stat(self._pointer)  # noqa: PTH116 - pathlib takes ten times as long
        except FileNotFoundError:
            return None
        if (stamp := (status.st_ino, status.st_mtime_ns)) != self._version[0]:
            self._version = stamp, modelfiles.current(folder(home))
        return self._version[1]

    def _reload(self, home: Home, wait: float, again: bool = False) -> None:
        """With `again`, one that is under way does not count: it may have missed the change."""
        if again and (running := self._reloading) and running.is_alive():
            running.join(wait if self._cost < wait else 0)
        with self._lock:
            if not (self._reloading and self._reloading.is_alive()):
                self._reloading = threading.Thread(target=self._try_load, args=[home], daemon=True)
                self._reloading.start()
            running = self._reloading
        running.join(wait)

    def _try_load(self, home: Home) -> None:
        try:
            self._load(home)
        except Exception:
            logging.getLogger("skywave").exception("Could not reload; the last state still serves")

    def _load(self, home: Home) -> Loaded:
        started, before = time.monotonic(), self.loaded
        version = modelfiles.current(folder(home))
        same = before and before.version == version
        model = (
            before.model if before and same and before.model.version else Model.load(folder(home))
        )
        with home.database.reading() as connection:
            stored = revisions.current(connection)
            if before and same and stored == before.revisions:
                return before
            experiment = ledger.open_one(connection)
            catalogue = Catalogue(reader.content(connection), model.station_ids if model else None)
            if model and not catalogue.leads_with(model.station_ids):
                logging.getLogger("skywave").error("The model is another database's; train again.")
                model = None
            if model is None:
                snapshot = Snapshot.of_audiences(connection, catalogue.content)
                model, catalogue = training.untrained(snapshot), snapshot.catalogue
        if before:
            catalogue.prepare_like(before.catalogue)
        self.loaded = loaded = Loaded(model, catalogue, version, stored, experiment)
        now = time.monotonic()
        self._cost = now - started
        self._paid_until = max(self._paid_until, now - BURST_SECONDS / DUTY) + self._cost / DUTY
        return loaded


_KEEPERS: WeakKeyDictionary[Home, _Keeper] = WeakKeyDictionary()


def loaded(home: Home) -> Loaded:
    keeper = _KEEPERS.get(home) or _KEEPERS.setdefault(home, _Keeper())
    current, sunk = keeper.current(home, revisions.latest(home.database)), outages.sunk(home)
    return replace(current, sunk=sunk) if sunk else current
