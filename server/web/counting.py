"""Counts and times every request, and logs those that fail.

A request costs one small list update. Each worker writes its totals to a file of its own once a
second, and whichever worker is asked adds the files up.
"""

import logging
import os
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import orjson

BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
FLUSH_SECONDS = 1
_METHODS = {name: name for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")}

Totals = dict[tuple[str, str, str], list[float]]
"""For a route, method and status: the requests in each bucket, those above, and their seconds."""

log = logging.getLogger(__name__)


class Counter:
    """WSGI middleware. Without a folder to share, it knows its own process alone."""

    def __init__(self, answer: WSGIApplication, folder: Path | None, log_all: bool) -> None:
        self._answer, self._folder, self._log_all = answer, folder, log_all
        self._totals: Totals = {}
        self._counting, self._writing = threading.Lock(), threading.Lock()
        self._name, self._written = f"{os.getpid()}-{time.time_ns()}.json", b""
        if folder:
            threading.Thread(target=self._keep_flushing, daemon=True).start()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()

        def start(status: str, headers: Any, *failure: Any) -> Any:
            seconds = time.perf_counter() - started
            key = route_of(environ), _METHODS.get(environ["REQUEST_METHOD"], "other"), status[:3]
            with self._counting:
                if (row := self._totals.get(key)) is None:
                    row = self._totals[key] = [0] * (len(BOUNDS) + 2)
                row[bisect_left(BOUNDS, seconds)] += 1
                row[-1] += seconds
            if self._log_all or status[0] == "5":
                _log(*key, seconds)
            return start_response(status, headers, *failure)

        return self._answer(environ, start)

    def totals(self) -> Totals:
        """Of every worker, those that have died included, so that no count ever goes down."""
        self._flush()
        texts = [path.read_bytes() for path in self._files()] if self._folder else [self._own()]
        totals: Totals = {}
        for text in texts:
            for route, method, status, *row in orjson.loads(text):
                before = totals.get((route, method, status), [0] * len(row))
                totals[route, method, status] = [a + b for a, b in zip(before, row, strict=True)]
        return totals

    def pids(self) -> set[int]:
        """Of every worker, living or not."""
        return {os.getpid(), *(int(path.name.partition("-")[0]) for path in self._files())}

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*.json")) if self._folder else []

    def _own(self) -> bytes:
        with self._counting:
            return orjson.dumps([(*key, *row) for key, row in self._totals.items()])

    def _flush(self) -> None:
        with self._writing, suppress(OSError):  # on a full disk, the counts wait
            if self._folder and (text := self._own()) != self._written:
                draft = (self._folder / self._name).with_suffix(".draft")
                draft.touch(mode=0o600)
                draft.write_bytes(text)
                draft.replace(self._folder / self._name)
                self._written = text

    def _keep_flushing(self) -> None:
        while True:
            self._flush()
            time.sleep(FLUSH_SECONDS)


def route_of(environ: WSGIEnvironment) -> str:
    """The rule, never the path, which may hold a listener's key or an invitation's code."""
    rule = getattr(environ.get("werkzeug.request"), "url_rule", None)
    return rule.rule if rule else environ.get("skywave.route", "unmatched")


def _log(route: str, method: str, status: str, seconds: float) -> None:
    fields = {"route": route, "method": method, "status": int(status), "seconds": round(seconds, 5)}
    level = logging.ERROR if status[0] == "5" else logging.INFO
    log.log(level, "Request", extra={"fields": fields})
