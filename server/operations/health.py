"""What an admin should know about the state of this installation."""

import shutil
from typing import NamedTuple

from graph import modelfolders
from server.home import Home
from server.jobs import runner
from server.jobs.declaring import WORKERS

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
    families = (pointer.parent for pointer in home.models.glob("*/current"))
    serving = {family.name: modelfolders.current(family) or "" for family in families}
    models = {name: int(version) for name, version in serving.items() if version.isdecimal()}
    return Health(size, free, low, runner.machines(home), models)
