"""Starting, stopping and deleting experiments. At most one is open: preparing or running."""

import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    select,
)

from graph.errors import NotFoundError, SkywaveError
from graph.stations.model import FUSION, check_name
from graph.store import revisions
from graph.store.tables import metadata
from server import jobs
from server.core import clock
from server.core.home import Home
from server.core.models import STATIONS
from server.experiments.design import METRICS, Experiment, Plan

LEAST_SHARE = 0.1
MOST_DAYS = 90
LONGEST_NAME = 100

# `started` is null until both models are fitted. `stopped` is set only by stopping early.
experiments = Table(
    "experiments",
    metadata,
    Column("id", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("name", "a", "b", "metric", "salt")),
    Column("share", Double, nullable=False),
    Column("days", Integer, nullable=False),
    Column("started", BigInteger),
    Column("stopped", BigInteger),
    sqlite_autoincrement=True,
)

# `listener` is the key, since a newcomer has no node yet. `stations` is a JSON array of keys.
impressions = Table(
    "impressions",
    metadata,
    Column("experiment_id", ForeignKey("experiments.id", ondelete="CASCADE"), nullable=False),
    Column("listener", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("arm", Integer, nullable=False),
    Column("stations", Text, nullable=False),
    Index(None, "experiment_id"),
)
_NEWEST_FIRST = select(experiments).order_by(experiments.c.id.desc())


def open_one(connection: Connection) -> Experiment | None:
    row = connection.execute(_NEWEST_FIRST.limit(1)).first()
    newest = row and Experiment(**row._asdict())
    return newest if newest and newest.state(clock.now()) in ("preparing", "running") else None


def in_force(home: Home, stored: Mapping[str, int]) -> Experiment | None:
    """`open_one` as of the revisions given, and cached: its time may have run out since."""

    def read() -> Experiment | None:
        with home.database.reading() as connection:
            return open_one(connection)

    return home.cache.get(("experiment",), {"experiments": stored.get("experiments")}, read)


def models_needed(home: Home) -> tuple[str, ...]:
    with home.database.reading() as connection:
        experiment = open_one(connection)
    return experiment.models if experiment else ()


def recent(home: Home, limit: int = 100) -> list[Experiment]:
    with home.database.reading() as connection:
        return [Experiment(**r._asdict()) for r in connection.execute(_NEWEST_FIRST.limit(limit))]


def get(home: Home, number: int) -> Experiment:
    with home.database.reading() as connection:
        return _numbered(connection, number)


def start(home: Home, plan: Plan, train: Callable[[], object] | None = None) -> Experiment:
    """It begins once both models are fitted: by a job or, given `train`, here and now."""
    number = add(home, _checked(plan))
    begin_if_ready(home, fitted_models(home))
    if get(home, number).started is None:
        if train is None:
            jobs.enqueue(home, "train", title=f"Train the models for experiment {number}")
        else:
            train()
    return get(home, number)


def fitted_models(home: Home) -> list[str]:
    return STATIONS.facts(home, STATIONS.version(home)).get("names", [FUSION])


def add(home: Home, plan: Plan) -> int:
    with home.database.writing() as connection:
        if other := open_one(connection):
            raise SkywaveError(f"Experiment {other.id} is under way; only one runs at a time.")
        adding = experiments.insert().values(salt=secrets.token_hex(16), **asdict(plan))
        return connection.execute(adding.returning(experiments.c.id)).scalar_one()


def begin_if_ready(home: Home, fitted: Collection[str]) -> None:
    """Starts the clock of an experiment that was waiting for these models."""
    with home.database.writing() as connection:
        waiting = open_one(connection)
        if waiting and waiting.started is None and set(waiting.models) <= set(fitted):
            _stamp(connection, waiting, "started")


def stop(home: Home, number: int) -> Experiment:
    """Ends it early, and so without a winner."""
    with home.database.writing() as connection:
        experiment = _numbered(connection, number)
        if experiment != open_one(connection):
            raise SkywaveError(f"Experiment {number} has already ended.")
        _stamp(connection, experiment, "stopped")
    return get(home, number)


def delete(home: Home, number: int) -> None:
    """With the lists that it logged."""
    with home.database.writing() as connection:
        if _numbered(connection, number) == open_one(connection):
            raise SkywaveError(f"Stop experiment {number} before you delete it.")
        connection.execute(experiments.delete().where(experiments.c.id == number))


def _numbered(connection: Connection, number: int) -> Experiment:
    query = select(experiments).where(experiments.c.id == number)
    row = connection.execute(query).first() if 0 < number < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no experiment {number}.")
    return Experiment(**row._asdict())


def _stamp(connection: Connection, experiment: Experiment, column: str) -> None:
    own = experiments.update().where(experiments.c.id == experiment.id)
    connection.execute(own.values({column: clock.now()}))
    revisions.advance(connection, "experiments")


def _checked(plan: Plan) -> Plan:
    for name in plan.models:
        check_name(name)
    if plan.metric not in METRICS:
        raise SkywaveError(f"The winner is named by {' or '.join(METRICS)}.")
    if not LEAST_SHARE <= plan.share <= 1 - LEAST_SHARE:
        raise SkywaveError(f"Each arm needs at least {LEAST_SHARE:.0%} of the listeners.")
    if not 1 <= plan.days <= MOST_DAYS:
        raise SkywaveError(f"An experiment runs for 1 to {MOST_DAYS} days.")
    if len(plan.name) > LONGEST_NAME:
        raise SkywaveError(f"A name has at most {LONGEST_NAME} characters.")
    usual = f"A/A check of {plan.a}" if plan.a == plan.b else f"{plan.a} against {plan.b}"
    return replace(plan, name=plan.name.strip() or usual)
