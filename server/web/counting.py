"""Counts and times every request, and logs those that fail.

Where `PROMETHEUS_MULTIPROC_DIR` is set, as under `serve`, prometheus_client keeps each worker's
values in that folder, and whichever worker is asked adds them up.
"""

import logging
import os
import time
from collections.abc import Iterable
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    disable_created_metrics,
)
from prometheus_client.multiprocess import MultiProcessCollector

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
WORKER = "skywave_worker"
"""A gauge that only tells which processes have served: each has its pid as a value."""
_METHODS = {name: name for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")}

log = logging.getLogger(__name__)


class RequestMetrics:
    """WSGI middleware, and a collector of what it has counted."""

    def __init__(self, answer: WSGIApplication, log_all: bool) -> None:
        self._answer, self._log_all = answer, log_all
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

        return self._answer(environ, start)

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
