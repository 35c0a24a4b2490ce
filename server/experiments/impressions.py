"""Logs the lists shown. A request only appends to memory; a timer writes them in batches."""

import logging
import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import orjson
import polars as pl
from sqlalchemy import select

from graph.errors import UnavailableError
from graph.store import audience, bulk
from server.core.home import Home
from server.experiments.lifecycle import experiments, impressions

WAIT_SECONDS = 1.0
MOST_WAITING = 50_000
PLACES_LOGGED = 50


class Impression(NamedTuple):
    experiment_id: int
    listener: str
    time: int
    arm: int
    stations: Sequence[str]
    known: bool
    """Whether the listener was in the graph then."""


_LOCK = threading.Lock()
_WRITING = threading.Lock()
_WAITING: WeakKeyDictionary[Home, list[Impression]] = WeakKeyDictionary()


def record(home: Home, impression: Impression) -> None:
    _hold(home, [impression])


def _hold(home: Home, shown: list[Impression], retrying: bool = False) -> None:
    with _LOCK:
        waiting = _WAITING.setdefault(home, [])
        if not waiting:
            timer = threading.Timer(WAIT_SECONDS, _try_flush, [home])
            # A worker that is told to stop writes its last lists first, but sits out no outage.
            timer.daemon = retrying
            timer.start()
        waiting += shown[: MOST_WAITING - len(waiting)]


def flush(home: Home) -> None:
    """Writes what this process holds. While the database cannot take it, it goes on waiting."""
    with _WRITING:
        with _LOCK:
            waiting = _WAITING.pop(home, [])
        try:
            if waiting:
                _write(home, waiting)
        except UnavailableError:
            _hold(home, waiting, retrying=True)
            raise


def _write(home: Home, shown: list[Impression]) -> None:
    """Less the lists of listeners who were erased meanwhile."""
    rows = pl.DataFrame(
        [each._replace(stations=orjson.dumps(each.stations).decode()) for each in shown],
        Impression._fields,
        orient="row",
    )
    with home.database.writing() as connection:
        present = pl.col("listener").is_in(audience.known_keys(connection, rows["listener"]))
        kept = pl.col("experiment_id").is_in(list(connection.scalars(select(experiments.c.id))))
        bulk.insert(connection, impressions, rows.filter(kept, present | ~pl.col("known")))


def _try_flush(home: Home) -> None:
    try:
        flush(home)
    except UnavailableError as error:
        logging.getLogger("skywave").warning("The lists of an experiment wait: %s", error)
    except Exception:
        logging.getLogger("skywave").exception("Could not log the lists of an experiment")
