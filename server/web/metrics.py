"""Prometheus's metrics: every request counted and timed, and the state of this server.

Every label comes from a fixed set. Where `PROMETHEUS_MULTIPROC_DIR` is set, as under `serve`, each
worker's values are kept in that folder, and whichever worker is asked adds them up.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import func, select

from graph.errors import UnavailableError
from server.admin import health
from server.core.home import Home
from server.jobs.queue import ACTIVE, jobs
from server.jobs.registry import WORKERS

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
WORKER = "skywave_worker"
"""A gauge that only tells which processes have served: each has its pid as a value."""
_METHODS = {name: name for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")}

log = logging.getLogger(__name__)


class RequestMetrics:
    """WSGI middleware that counts and times requests and logs failures, and their collector."""

    def __init__(self, app: WSGIApplication, log_all: bool) -> None:
        self._app, self._log_all = app, log_all
        disable_created_metrics()  # multiprocess mode has none
        self._registry = registry = CollectorRegistry()
        requests = Counter(
            "skywave_requests",
            "Requests answered.",
            ["route", "method", "status"],
            registry=registry,
        )
        seconds = Histogram(
            "skywave_request_seconds",
            "Time until the answer began.",
            ["route"],
            registry=registry,
            buckets=BUCKETS,
        )
        # Looking labels up would cost as much again as counting.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        Gauge(WORKER, "A worker's pid.", registry=registry).set(os.getpid())

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()

        def start(status: str, headers: Any, *failure: Any) -> Any:
            seconds = time.perf_counter() - started
            route, method = route_of(environ), _METHODS.get(environ["REQUEST_METHOD"], "other")
            self._requests(route, method, status[:3]).inc()
            self._seconds(route).observe(seconds)
            if self._log_all or status[0] == "5":
                _log(route, method, status[:3], seconds)
            return start_response(status, headers, *failure)

        return self._app(environ, start)

    def collect(self) -> Iterable[Metric]:
        """Of every worker, those that have died included, so that no count ever goes down."""
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            return MultiProcessCollector(registry=None).collect()
        return self._registry.collect()


def route_of(environ: WSGIEnvironment) -> str:
    """The rule, never the path, which may hold a listener's key or an invitation's code."""
    rule = getattr(environ.get("werkzeug.request"), "url_rule", None)
    return rule.rule if rule else environ.get("skywave.route", "unmatched")


def _log(route: str, method: str, status: str, seconds: float) -> None:
    fields = {"route": route, "method": method, "status": int(status), "seconds": round(seconds, 5)}
    level = logging.ERROR if status[0] == "5" else logging.INFO
    log.log(level, "Request", extra={"fields": fields})


class ServerMetrics:
    """Collects all that `/metrics` shows: requests, workers, the installation and its jobs."""

    def __init__(self, home: Home, requests: RequestMetrics) -> None:
        self._home, self._requests = home, requests

    def collect(self) -> Iterator[Metric]:
        for metric in self._requests.collect():
            if metric.name == WORKER:
                yield from _workers({int(sample.value) for sample in metric.samples})
            else:
                yield metric
        try:
            stored = [*_installation(self._home), *_jobs(self._home)]
        except UnavailableError:
            stored = []
        yield _gauge("database_up", "Whether the database answers.", bool(stored))
        yield from stored


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"skywave_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"skywave_{name}", meaning, labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family


def _workers(pids: set[int]) -> Iterator[Metric]:
    """Those that still live; nothing where there is no `/proc`."""
    resident = [
        metric.samples[0].value
        for pid in pids
        for metric in ProcessCollector(pid=pid.__int__, registry=None).collect()
        if metric.name == "process_resident_memory_bytes"
    ]
    if resident:
        yield _gauge("workers", "Living workers.", len(resident))
        yield _gauge("largest_worker_bytes", "Resident memory, models included.", max(resident))


def _installation(home: Home) -> Iterator[Metric]:
    state = health.check(home)
    yield _gauge("database_bytes", "The size of the database.", state.database_bytes)
    yield _gauge("disk_free_bytes", "Free space on this machine.", state.free_bytes)
    worked = {str(lane): float(lane in state.lanes) for lane in WORKERS}
    yield _gauges("lane_up", "Whether some server works this lane of jobs.", "lane", worked)
    trained = {family: time / 1000 for family, time in state.models.items()}
    meaning = "When the model that this server holds was trained."
    yield _gauges("model_trained_timestamp_seconds", meaning, "family", trained)


def _jobs(home: Home) -> Iterator[Metric]:
    active = select(jobs.c.status, func.count()).where(jobs.c.status.in_(ACTIVE))
    newest = select(func.max(jobs.c.id)).where(jobs.c.status.in_(("done", "failed")))
    last = select(jobs.c.kind, jobs.c.status).where(jobs.c.id.in_(newest.group_by(jobs.c.kind)))
    with home.database.reading() as connection:
        counts = dict(connection.execute(active.group_by(jobs.c.status)).all())
        failed = {kind: float(status == "failed") for kind, status in connection.execute(last)}
    yield _gauges("jobs", "Unfinished jobs.", "status", {s: counts.get(s, 0) for s in ACTIVE})
    yield _gauges("job_failed", "Whether the last job of this kind failed.", "kind", failed)
