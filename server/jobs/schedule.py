"""Asks for each periodic job when it is due."""

import logging
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from graph.errors import UnavailableError
from server.core import clock
from server.core.home import Home
from server.jobs import queue
from server.jobs.queue import job_turns, jobs
from server.jobs.registry import Lane, all_kinds

SCHEDULED_JOBS_KEPT = 20


class NextRun(NamedTuple):
    kind: str
    title: str
    every_seconds: float
    due: int


def enqueue_due(home: Home, lane: Lane) -> None:
    """A run is claimed in a transaction, so it is queued once however many servers ask.

    The first run comes one interval after a kind is first seen.
    """
    for name, kind in all_kinds().items():
        try:
            if kind.lane == lane and (interval := kind.interval(home)):
                _enqueue_if_due(home, name, interval)
        except UnavailableError:
            raise
        except Exception:  # the kind's own `every` runs here, and must not stop the others
            logging.getLogger(__name__).exception("Cannot schedule %s", name)


def upcoming(home: Home) -> list[NextRun]:
    """The periodic kinds that are switched on."""
    with home.database.reading() as connection:
        last = dict(connection.execute(select(job_turns.c.kind, job_turns.c.time)).all())
    return [
        NextRun(name, kind.title, interval.total_seconds(), _next_due(last.get(name), interval))
        for name, kind in all_kinds().items()
        if (interval := kind.interval(home))
    ]


def _next_due(last: int | None, interval: timedelta) -> int:
    if last is None:
        return clock.now(interval)
    return clock.now() if clock.is_ahead(last) else last + interval // timedelta(milliseconds=1)


def _enqueue_if_due(home: Home, name: str, interval: timedelta) -> None:
    with home.database.reading() as connection:
        if not _is_due(connection, name, interval):
            return
    with home.database.writing() as connection:
        if _is_due(connection, name, interval):
            _claim_run(connection, name)


def _is_due(connection: Connection, name: str, interval: timedelta) -> bool:
    last = connection.scalar(select(job_turns.c.time).where(job_turns.c.kind == name))
    return not clock.is_recent(last, interval)


def _claim_run(connection: Connection, name: str) -> None:
    seen = connection.execute(job_turns.delete().where(job_turns.c.kind == name)).rowcount
    connection.execute(job_turns.insert().values(kind=name, time=clock.now()))
    own = jobs.c.kind == name, jobs.c.scheduled
    if seen and not queue.where(connection, *own, jobs.c.status.in_(queue.ACTIVE)):
        queue.insert(connection, name, arguments={}, scheduled=True)
        old = select(jobs.c.id).where(*own).order_by(jobs.c.id.desc()).offset(SCHEDULED_JOBS_KEPT)
        connection.execute(jobs.delete().where(jobs.c.id.in_(old)))
