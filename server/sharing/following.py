"""What each server on a shared database does for its own folder, whether or not it runs jobs."""

import time
from contextlib import AbstractContextManager

from server.home import Home
from server.live import hook
from server.operations import processes
from server.uploads import shelf

TICK_SECONDS = 0.5
TICKS_BETWEEN_CHORES = 10


def running(home: Home) -> AbstractContextManager[None]:
    return processes.kept(home.settings, {"follower": _follow} if home.shared else {})


def _follow(home: Home) -> None:
    while mirror := home.mirror:
        for _ in range(TICKS_BETWEEN_CHORES):
            mirror.catch_up()
            time.sleep(TICK_SECONDS)
        shelf.delete_strays(home)
        hook.store_visits(home)
