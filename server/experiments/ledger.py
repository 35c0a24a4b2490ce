"""The stored experiments. At most one is open: preparing or running."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict

from sqlalchemy import Connection, select

from graph.errors import NotFoundError, SkywaveError
from graph.store import revisions
from server import clock
from server.experiments.design import Experiment, Plan
from server.experiments.tables import experiments
from server.home import Home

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


def _numbered(connection: Connection, number: int) -> Experiment:
    query = select(experiments).where(experiments.c.id == number)
    row = connection.execute(query).first() if 0 < number < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no experiment {number}.")
    return Experiment(**row._asdict())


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


def _stamp(connection: Connection, experiment: Experiment, column: str) -> None:
    own = experiments.update().where(experiments.c.id == experiment.id)
    connection.execute(own.values({column: clock.now()}))
    revisions.advance(connection, "experiments")
