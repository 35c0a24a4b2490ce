"""Whether this worker can answer a list at its usual speed."""

import logging
import threading

from graph.store import revisions
from server.home import Home
from server.lists import recommending

_WARM = ("warm-up",)
_waiting = threading.Lock()


def is_ready(home: Home) -> bool:
    """Waits for the warm-up, unless another caller does: probes must not use up the threads.

    Raises `UnavailableError` while the database does not answer.
    """
    if not home.cache.peek(_WARM):
        if not _waiting.acquire(blocking=False):
            return False
        try:
            _warm_up(home)
        finally:
            _waiting.release()
    revisions.latest(home.database)
    return True


def _warm_up(home: Home) -> None:
    def run() -> bool:
        recommending.warm_up(home)
        return True

    home.cache.get(_WARM, {}, run)


def prepare(home: Home) -> None:
    """Warms up beside the first requests."""

    def attempt() -> None:
        try:
            _warm_up(home)
        except Exception:
            logging.getLogger(__name__).exception("Could not warm up; /readyz will try again")

    threading.Thread(target=attempt, daemon=True).start()
