"""Whether this worker can answer a list at its usual speed."""

import logging
import threading
from weakref import WeakSet

from graph.store import revisions
from server import recommending
from server.home import Home

_WARM: WeakSet[Home] = WeakSet()
_warming = threading.Lock()


def require(home: Home) -> None:
    """Waits for the one warm-up. Raises `UnavailableError` while the database does not answer."""
    with _warming:
        if home not in _WARM:
            recommending.warm_up(home)
            _WARM.add(home)
    revisions.latest(home.database)


def prepare(home: Home) -> None:
    """Warms up beside the first requests."""

    def attempt() -> None:
        try:
            require(home)
        except Exception:
            logging.getLogger(__name__).exception("Could not warm up; /readyz will try again")

    threading.Thread(target=attempt, daemon=True).start()
