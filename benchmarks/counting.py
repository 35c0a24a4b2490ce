"""What counting and logging add to a request that succeeds, around an app that does nothing.

python benchmarks/counting.py
"""

import os
import tempfile
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Request
from werkzeug.routing import Rule
from werkzeug.test import create_environ

REQUESTS = 1_000_000


def idle(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    start_response("200 OK", [])
    return []


def microseconds(app: WSGIApplication) -> float:
    environ = create_environ()
    Request(environ).url_rule = Rule("/")
    began = time.process_time()
    for _ in range(REQUESTS):
        app(environ, lambda *_: print)
    return (time.process_time() - began) * 1e6 / REQUESTS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # read when the library is imported
        from server.web.metrics import RequestMetrics

        added = microseconds(RequestMetrics(idle, log_all=False)) - microseconds(idle)
    print(f"{added:.2f} µs of processor time a request")
