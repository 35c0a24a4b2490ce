"""The low-priority processes that work through the lanes.

The table of jobs is the queue. Of all servers on a database, the one that holds a lane's lock works
it, and the others wait to take over.
"""

import os
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial

from sqlalchemy import select

from graph.errors import UnavailableError
from graph.store import locks
from server.core import clock, processes
from server.core.home import Home
from server.jobs import queue, schedule
from server.jobs.execution import MOST_ATTEMPTS, execute
from server.jobs.queue import job_lanes, jobs
from server.jobs.registry import WORKERS, Lane

NICENESS = 10
TICK_SECONDS = 0.25
SCHEDULE_SECONDS = 1
HEARTBEAT_SECONDS = 15
HEARTBEAT_TIMEOUT = timedelta(minutes=1)
CANCEL_GRACE_SECONDS = 10

_UNTIL_EXIT = ExitStack()
"""Never closed: a lane's lock must outlast its jobs' threads, which end with the process."""


@contextmanager
def running(home: Home) -> Iterator[None]:
    """Keeps a process for each lane alive. Work that the block's end cuts short runs next time."""
    lanes = {f"jobs-{lane}": partial(_work, lane) for lane in WORKERS}
    with processes.supervise(home.settings, lanes):
        yield
    for lane in WORKERS:
        with suppress(UnavailableError):
            _requeue_interrupted(home, lane)


def machines(home: Home) -> dict[str, str]:
    """The host name behind each lane that has lately been worked."""
    with home.database.reading() as connection:
        rows = connection.execute(select(job_lanes))
        return {
            row.lane: row.machine for row in rows if clock.is_recent(row.time, HEARTBEAT_TIMEOUT)
        }


def recover(home: Home, lane: Lane, planned: bool = False) -> None:
    """Settles the jobs that were running when the lane's last process ended.

    A `planned` end is no fault of theirs, and does not count as an attempt.
    """
    orphans = jobs.update().where(jobs.c.lane == lane, jobs.c.status == "running")
    ended = orphans.values(finished=clock.now())
    error = f"It was interrupted {MOST_ATTEMPTS} times. The machine may be short of memory."
    with home.database.writing() as connection:
        if planned:
            connection.execute(orphans.values(attempts=jobs.c.attempts - 1))
        connection.execute(ended.where(jobs.c.cancelling).values(status="cancelled"))
        hopeless = ended.where(jobs.c.attempts >= MOST_ATTEMPTS)
        connection.execute(hopeless.values(status="failed", error=error))
        connection.execute(orphans.values(status="queued", step="", share=0.0))


def _lock(home: Home, lane: Lane, seconds: float) -> AbstractContextManager[Callable[[], object]]:
    return locks.held(home.database, f"jobs-{lane}", seconds)


def _requeue_interrupted(home: Home, lane: Lane) -> None:
    """Unless another server has the lane, or has taken it already."""
    with home.database.reading() as connection:
        cut_short = queue.where(connection, jobs.c.lane == lane, jobs.c.status == "running")
    if cut_short:
        with suppress(locks.BusyError), _lock(home, lane, TICK_SECONDS):
            recover(home, lane, planned=True)


def _work(lane: Lane, home: Home) -> None:
    os.nice(NICENESS)
    confirm = _UNTIL_EXIT.enter_context(_lock(home, lane, float("inf")))
    recover(home, lane)
    _dispatch(home, lane, confirm)


def _dispatch(home: Home, lane: Lane, confirm_lock: Callable[[], object]) -> None:
    """Returns after a long job, so that its memory goes back to the system, and when a cancelled
    job will not stop."""
    threads = ThreadPoolExecutor(WORKERS[lane])
    under_way: dict[Future[None], int] = {}
    cancelled_at: dict[int, float] = {}
    scheduled = heartbeat = float("-inf")
    while True:
        confirm_lock()
        now = time.monotonic()
        with suppress(UnavailableError):  # the writer that keeps it busy may be this lane's job
            if now - heartbeat >= HEARTBEAT_SECONDS:
                heartbeat = now
                _record_heartbeat(home, lane)
            if now - scheduled >= SCHEDULE_SECONDS:
                scheduled = now
                schedule.enqueue_due(home, lane)
        with home.database.reading() as connection:
            active = queue.where(connection, jobs.c.lane == lane, jobs.c.status.in_(queue.ACTIVE))
        for job in reversed(active):
            has_room = len(under_way) < WORKERS[lane]
            if has_room and job.status == "queued" and job.id not in under_way.values():
                under_way[threads.submit(execute, home, job.id, confirm_lock)] = job.id
        cancelled_at = {job.id: cancelled_at.get(job.id, now) for job in active if job.cancelling}
        if now - min(cancelled_at.values(), default=now) > CANCEL_GRACE_SECONDS:
            return
        if not under_way:
            time.sleep(TICK_SECONDS)
        for ended in wait(under_way, TICK_SECONDS, FIRST_COMPLETED).done:
            del under_way[ended]
            ended.result()  # raises if the outcome could not be stored
            if lane == "long":
                return


def _record_heartbeat(home: Home, lane: Lane) -> None:
    with home.database.writing() as connection:
        connection.execute(job_lanes.delete().where(job_lanes.c.lane == lane))
        row = {"lane": lane, "machine": socket.gethostname(), "time": clock.now()}
        connection.execute(job_lanes.insert(), row)
