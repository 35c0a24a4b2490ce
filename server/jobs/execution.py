"""Runs one job, and records its progress and its outcome."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import select

from graph.errors import DiskFullError, SkywaveError, UnavailableError
from server.core import clock
from server.core.home import Home
from server.jobs import queue
from server.jobs.queue import jobs
from server.jobs.registry import kind_named

SECONDS_BETWEEN_REPORTS = 0.4
MOST_ATTEMPTS = 5

log = logging.getLogger(__name__)


class Cancelled(BaseException):
    """Raised by a job's `progress`. Like KeyboardInterrupt, it passes `except Exception`."""


def run_pending(home: Home) -> None:
    """Runs every waiting job in this process, oldest first."""
    oldest = select(jobs.c.id).where(jobs.c.status == "queued").order_by(jobs.c.id).limit(1)
    while True:
        with home.database.reading() as connection:
            job_id = connection.scalar(oldest)
        if job_id is None:
            return
        execute(home, job_id)


def execute(home: Home, job_id: int, confirm_lane: Callable[[], object] = lambda: None) -> None:
    """Does nothing unless the job is waiting, so it may be queued any number of times.

    The lane is confirmed inside the claim: its next holder's recovery then cannot miss this job.
    """
    claim = jobs.update().where(jobs.c.id == job_id, jobs.c.status == "queued")
    claim = claim.values(status="running", started=clock.now(), attempts=jobs.c.attempts + 1)
    with home.database.writing() as connection:
        confirm_lane()
        row = connection.execute(claim.returning(jobs)).mappings().first()
    if row is None:
        return
    job = queue.Job(**row)
    reporter = _Reporter(home, job)
    reporter.start()
    outcome = _outcome(home, job, reporter)
    reporter.ended.set()
    reporter.join()
    _record(home, job, finished=None if outcome["status"] == "queued" else clock.now(), **outcome)
    if outcome["status"] == "failed" or not (job.scheduled and job.lane == "quick"):
        seconds = (clock.now() - row["started"]) / 1000
        fields = {"job": job.id, "kind": job.kind, "seconds": seconds}
        level = logging.WARNING if outcome["status"] == "failed" else logging.INFO
        log.log(level, "Job %s", outcome["status"], extra={"fields": fields})


def _outcome(home: Home, job: queue.Job, reporter: "_Reporter") -> dict[str, Any]:
    try:
        if home.mirror:
            home.mirror.catch_up()  # another machine may have run the job before this one
        result = kind_named(job.kind)(home, reporter.progress, **job.arguments)
        plain = orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except Cancelled:
        return {"status": "cancelled"}
    except (SkywaveError, OSError, DiskFullError) as error:
        return {"status": "failed", "error": str(error)}
    except UnavailableError as error:
        if job.attempts < MOST_ATTEMPTS:
            return {"status": "queued", "step": "", "share": 0.0}
        return {"status": "failed", "error": str(error)}
    except BaseException:  # a panic in a Rust library is no Exception
        log.exception("Job %d (%s) failed", job.id, job.kind)
        return {"status": "failed", "error": "Something went wrong. The details are in the log."}
    return {"status": "done", "share": 1.0, "result": orjson.loads(plain)}


def _record(home: Home, job: queue.Job, **values: Any) -> None:
    """Does nothing if the job has started again elsewhere, while this machine was cut off."""
    own = jobs.c.id == job.id, jobs.c.started == job.started
    with home.database.writing() as connection:
        connection.execute(jobs.update().where(*own).values(values))


class _Reporter(threading.Thread):
    """Stores progress from the side, so work may report often, even inside a transaction."""

    def __init__(self, home: Home, job: queue.Job) -> None:
        super().__init__(daemon=True)
        self.ended = threading.Event()
        self._home, self._job = home, job
        self._latest, self._cancelling = ("", 0.0), False

    def progress(self, step: str, share: float) -> None:
        if self._cancelling:
            raise Cancelled
        self._latest = step, min(1.0, max(0.0, float(share)))

    def run(self) -> None:
        while not self.ended.wait(SECONDS_BETWEEN_REPORTS):
            try:
                job = queue.get(self._home, self._job.id)
                self._cancelling = job.cancelling
                step, share = self._latest
                if (step, share) != (job.step, job.share):
                    _record(self._home, self._job, step=step, share=share)
            except UnavailableError as error:
                log.warning("Cannot store the progress of job %d: %s", self._job.id, error)
