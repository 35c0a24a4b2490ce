"""Lists are worked out one at a time in each worker, and by one thread while only lists are asked.

A list gives up the interpreter's lock dozens of times, for microseconds each. Threads that trade it
back and forth serve half as many lists a second as one thread does alone.
"""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.wsgi import ClosingIterator

LONGEST_WAIT_SECONDS = 0.05


def install(app: Flask) -> None:
    vars(app)["wsgi_app"] = _OneListAtATime(app.wsgi_app)


class _OneListAtATime:
    def __init__(self, app: WSGIApplication) -> None:
        self._app, self._lock = app, threading.Lock()
        self._other_work = threading.Event()
        self._waiting: list[None] = []
        self._last_list = 0.0

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, method = environ["PATH_INFO"], environ["REQUEST_METHOD"]
        if method != "GET" or not path.endswith("/recommendations") or not self._acquire():
            self._other_work.set()
            return self._app(environ, start_response)
        try:
            reply = self._app(environ, start_response)
            self._last_list, relieved = time.monotonic(), bool(self._waiting)
        finally:
            self._lock.release()
        return ClosingIterator(reply, self._idle) if relieved else reply

    def _acquire(self) -> bool:
        self._waiting.append(None)
        try:
            return self._lock.acquire(timeout=LONGEST_WAIT_SECONDS)
        finally:
            self._waiting.pop()

    def _idle(self) -> None:
        """Once its reply is sent, keeps a thread from the next request while another one copes."""
        self._other_work.clear()
        while time.monotonic() - self._last_list < LONGEST_WAIT_SECONDS:
            if self._other_work.wait(5 * LONGEST_WAIT_SECONDS):
                return
