"""Erases a listener, for `skywave erase` and for their own "erase me".

A table joins in by naming a column `listener` (the key) or `listener_id`, and a job by having the
argument `listener`.
"""

from typing import NamedTuple

from sqlalchemy import Connection

from graph import modelfiles
from graph.errors import NotFoundError
from graph.progress import Progress, quietly
from graph.store import personal
from server import clock, jobs, training
from server.accounts import users
from server.home import Home
from server.jobs.tables import jobs as job_table
from server.uploads import shelf

RETRAINING = "retrain_after_erasure"


class Erasure(NamedTuple):
    rows: dict[str, int]
    """How many each table lost."""
    account: str | None
    retraining: jobs.Job | None
    """None if no model can have learned from them."""


def erase(home: Home, listener: str) -> Erasure:
    """History, settings, uploads, account and tokens go at once; a job renews the models."""
    if user := users.of_listener(home, listener):
        users.remove(home, user.id)  # first, because it refuses the only admin
    shelf.forget_listener(home, listener)
    for job in _jobs_about(home, listener):
        jobs.cancel(home, job)
    with home.database.writing() as connection:
        met = personal.first_met(connection, listener)
        rows = personal.erase(connection, listener)
        _blank_jobs(connection, listener, user)
    if not rows and not user:
        raise NotFoundError(f"There is no listener {listener!r}.")
    home.database.backend.wipe_deleted()
    learned = met is not None and _trained_since(home, met)
    retraining = jobs.enqueue(home, RETRAINING) if learned else None
    return Erasure(rows, user.name if user else None, retraining)


def retrain(home: Home, progress: Progress = quietly) -> None:
    """Trains, then drops the models kept for a roll-back, which learned from the erased too."""
    started = clock.now()
    training.train(home, progress)
    for family in home.models.glob("*"):
        older = {version for version in modelfiles.versions(family) if int(version) < started}
        modelfiles.remove(family, older - {modelfiles.current(family)})


_ABOUT = job_table.c.arguments["listener"].as_string()


def _jobs_about(home: Home, listener: str) -> list[int]:
    with home.database.reading() as connection:
        return list(connection.scalars(job_table.select().where(listener == _ABOUT)))


def _blank_jobs(connection: Connection, listener: str, user: users.User | None) -> None:
    about = job_table.update().where(listener == _ABOUT)
    connection.execute(
        about.values(arguments={}, result=None, error=None, step="", title=job_table.c.kind)
    )
    if user:
        theirs = job_table.update().where(job_table.c.user_id == user.id)
        connection.execute(theirs.values(user_id=None))


def _trained_since(home: Home, time: int) -> bool:
    """So a visitor who comes and goes between two trainings cannot start one."""
    kept = (v for family in home.models.glob("*") for v in modelfiles.versions(family))
    under_way = (job for kind in ("train", RETRAINING) for job in jobs.recent(home, kind, 5))
    return any(int(v) >= time for v in kept) or any(job.status == "running" for job in under_way)
