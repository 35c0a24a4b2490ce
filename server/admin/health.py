"""What an admin should know about the state of this installation."""

import shutil
from typing import NamedTuple

from graph.errors import SkywaveError
from graph.progress import Progress
from graph.store import explore, rebuild
from server.core import models
from server.core.home import Home
from server.jobs import runner
from server.jobs.registry import WORKERS
from server.live import azuracast_client, sources

LOW_DISK_BYTES = 2**30


class Health(NamedTuple):
    database_bytes: int
    free_bytes: int
    """Where this machine keeps the database or, if that is elsewhere, its home."""
    disk_low: bool
    lanes: dict[str, str]
    """The machine behind each lane that is being worked."""
    models: dict[str, int]
    """When the serving version of each family was trained."""
    source_faults: dict[str, str]
    """What is wrong, by the name of each live source that fails or has a silent mount."""
    playout_faults: dict[str, str]
    """Likewise by the key of each station whose playlist in AzuraCast is not being refilled."""

    @property
    def runner_alive(self) -> bool:
        return set(WORKERS) <= set(self.lanes)

    @property
    def trained(self) -> int | None:
        return max(self.models.values(), default=None)


def check(home: Home) -> Health:
    size = home.database.size()
    free = shutil.disk_usage(home.database.path or home.folder).free
    # A migration or a backup of an SQLite file needs room for a second copy.
    low = free < max(LOW_DISK_BYTES, 0 if home.shared else size)
    faults = sources.faults(home), azuracast_client.faults(home)
    return Health(size, free, low, runner.machines(home), models.trained(home), *faults)


def counts(home: Home, days: int) -> tuple[dict[str, int], dict[int, int]]:
    """How much of each thing is stored, and the listens on each of the latest days."""
    with home.database.reading() as connection:
        return explore.totals(connection), explore.daily_listens(connection, days)


def check_edges(home: Home, repair: bool, progress: Progress) -> list[rebuild.Finding]:
    """Compares the edges with the log, and with `repair` rebuilds those that differ."""
    with home.database.writing() if repair else home.database.reading() as connection:
        if damage := rebuild.damage(connection):
            raise SkywaveError(f"The database is damaged ({damage[0]}): restore a backup.")
        return rebuild.compare(connection, repair=repair, progress=progress)
