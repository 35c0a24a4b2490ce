"""A worker's requests are answered by one thread, for as long as that thread keeps moving.

A request gives up the interpreter's lock dozens of times, for microseconds each, and threads that
trade it back and forth answer half as many as one thread alone. But granian hands each waiting
request to a thread of its own. So a thread that has sent its reply while another is at work stays
away. One comes back whenever no request has begun for a moment: the others are then waiting for a
disk, a lock or a client, or are at something long.
"""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

STALL_SECONDS = 0.005
SWITCH_SECONDS = 0.0003
"""For `sys.setswitchinterval`. Beside a long request, a short one waits that long each time that
it has given up the lock: at Python's own 5 ms, a list takes over 100 ms."""


class Relay:
    """Wraps the app for a server that sends a reply before it closes it, as granian does."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._began: dict[int, float] = {}
        """By thread, for the requests under way."""
        self._latest = 0.0
        self._watching = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began = self._latest = self._began[thread := threading.get_ident()] = time.monotonic()
        try:
            reply = self._app(environ, start_response)
        finally:
            del self._began[thread]
        if self._began and self._others_cope(began) and _ends_unaided(environ, reply):
            return ClosingIterator(reply, self._stay_away)
        return reply

    def _others_cope(self, own: float) -> bool:
        """Those that began lately do. On a busy machine, so do any that began after this one."""
        since = min(own, time.monotonic() - STALL_SECONDS)
        return any(began > since for began in list(self._began.values()))

    def _stay_away(self) -> None:
        with self._watching:
            seen = None
            while seen != self._latest:
                seen = self._latest
                time.sleep(STALL_SECONDS)


def _ends_unaided(environ: WSGIEnvironment, reply: Iterable[bytes]) -> bool:
    """Whether the connection can go on to its next request before this one's thread is back.

    That takes a reply of known length, and no body that may still be unread.
    """
    has_body = environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ
    return isinstance(reply, list) and not has_body and environ["SERVER_PROTOCOL"] == "HTTP/1.1"
