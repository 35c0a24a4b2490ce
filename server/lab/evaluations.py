"""Runs an evaluation, and stores, lists and exports its result."""

import pkgutil
import time
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import polars as pl
from sqlalchemy import JSON, BigInteger, Column, Integer, Row, Table, Text, select

from graph import workers
from graph.errors import NotFoundError, SkywaveError
from graph.evaluation.results import Settings, summarise
from graph.metrics import TUNABLE
from graph.progress import Progress, quietly, within
from graph.stations.model import MODELS
from graph.store import explore
from graph.store.tables import metadata
from server import jobs
from server.core import clock, serving, spreadsheet
from server.core.home import Home
from server.lab.protocols import PROTOCOLS

MOST_FOLDS = 20
LONGEST_LIST = 200

Result = dict[str, Any]

_TEST_COLUMNS = {"best": "better", "gain": "mean", "gain_low": "low", "gain_high": "high", "p": "p"}
_LACKS = {
    "station listens": "There is too little listening to stations to evaluate: import listens.",
    "timed listens": "There are too few listens with a time to evaluate on: none has one.",
    "plays": "No station has plays to evaluate on: import plays.",
}
_NO_STATION = (
    "The listens name no station, only artists or tracks, so there is nothing to judge a station "
    "list by. Lists still work, by taste. To evaluate them, import listens with a station column."
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("protocol", Text, nullable=False),
    Column("result", JSON, nullable=False),
    sqlite_autoincrement=True,
)


def models_of(protocol: str) -> list[str]:
    return list(pkgutil.resolve_name(PROTOCOLS[protocol].models))


def ranks_stations(protocol: str) -> bool:
    return protocol in PROTOCOLS and models_of(protocol) == list(MODELS)


def check(protocol: str, settings: Settings) -> None:
    """Refuses what cannot run, before any work is done."""
    if protocol not in PROTOCOLS:
        raise SkywaveError(
            f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}."
        )
    known = models_of(protocol)
    if unknown := [name for name in settings.models if name not in known]:
        raise SkywaveError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(known)}.")
    if settings.metric not in TUNABLE:
        raise SkywaveError(f"Models can be tuned to {', '.join(TUNABLE)}.")
    if not 2 <= settings.folds <= MOST_FOLDS:
        raise SkywaveError(f"Choose from 2 to {MOST_FOLDS} folds.")
    if len(settings.lengths) > 10 or not all(1 <= n <= LONGEST_LIST for n in settings.lengths):
        raise SkywaveError(f"Choose up to ten list lengths, from 1 to {LONGEST_LIST}.")
    if not 0 <= settings.seed < 2**32:
        raise SkywaveError("A seed is a whole number from 0 to 4,294,967,295.")


def lack(home: Home, protocol: str) -> str | None:
    """Why the protocol cannot run on what is stored, if that shows without reading it all."""
    with home.database.reading() as connection:
        held = explore.holdings(connection)
    if held[needs := PROTOCOLS[protocol].needs]:
        return None
    return _NO_STATION if needs == "station listens" and held["listens"] else _LACKS[needs]


def _check_runnable(home: Home, protocol: str, settings: Settings) -> None:
    check(protocol, settings)
    if reason := lack(home, protocol):
        raise SkywaveError(reason)


def evaluate(home: Home, protocol: str, settings: Settings, progress: Progress = quietly) -> Result:
    """The stored result: `graph.evaluation.results.summarise`, with `id` and what was asked."""
    _check_runnable(home, protocol, settings)
    started = time.monotonic()
    progress("Reading the graph", 0)
    snapshot = serving.snapshot(home)
    measure = pkgutil.resolve_name(PROTOCOLS[protocol].function)
    with workers.working(home.settings.scheduler):
        measured = measure(snapshot, settings, within(progress, 0.05, 0.95))
    progress("Working out intervals", 0.95)
    result = {"settings": asdict(settings), **summarise(measured, settings.seed)}
    result["seconds"] = round(time.monotonic() - started, 1)
    with home.database.writing() as connection:
        values = {"time": clock.now(), "protocol": protocol, "result": result}
        run_id = connection.scalar(evaluations.insert().values(values).returning(evaluations.c.id))
    return stored(home, run_id)


def _result(row: Row[Any]) -> Result:
    return {"id": row.id, "time": row.time, "protocol": row.protocol, **row.result}


def stored(home: Home, run_id: int) -> Result:
    with home.database.reading() as connection:
        row = connection.execute(select(evaluations).where(evaluations.c.id == run_id)).first()
    if row is None:
        raise NotFoundError(f"There is no evaluation {run_id}.")
    return _result(row)


def recent(home: Home, limit: int = 50) -> list[Result]:
    with home.database.reading() as connection:
        query = select(evaluations).order_by(evaluations.c.id.desc()).limit(limit)
        return [_result(row) for row in connection.execute(query)]


def as_csv(result: Result) -> str:
    """A row for each model and metric. In the lead metric, it has the best model's gain over it."""
    tests = {
        (test["worse"], result["lead"]): [test[key] for key in _TEST_COLUMNS.values()]
        for test in result["comparisons"]
    }
    rows = [
        {"protocol": result["protocol"], "model": model, "metric": metric, **figures}
        | {"count": result["counts"].get(metric)}
        | dict(zip_longest(_TEST_COLUMNS, tests.get((model, metric), ())))
        for model, metrics in result["models"].items()
        for metric, figures in metrics.items()
    ]
    return spreadsheet.to_csv(pl.DataFrame(rows, infer_schema_length=None))


def start(home: Home, protocol: str, settings: Settings) -> jobs.Job:
    """Hands it to the job runner. The job's result is `{"run": id}`."""
    _check_runnable(home, protocol, settings)
    arguments = asdict(settings) | {
        "protocol": protocol,
        "models": list(dict.fromkeys(settings.models)),
        "lengths": sorted(set(settings.lengths)),
    }
    return jobs.enqueue(home, "evaluate", arguments, title=f"Evaluate: {protocol}")
