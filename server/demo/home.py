"""The demo's own home, which never holds real data: made ready to serve, and kept on air."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from graph.errors import SkywaveError
from graph.progress import Progress, quietly, within
from server.accounts import users
from server.accounts.viewer import Role
from server.core import clock
from server.core.home import Home
from server.demo import network
from server.demo.stations import FLAGSHIP, SMALL, STATIONS
from server.lab import training
from server.settings import Settings

_MARKER = "demo"
TICK_SECONDS = 30

_FLAGSHIP, _SMALL = STATIONS[FLAGSHIP].key, STATIONS[SMALL].key
# Each role's stations, and the simulated listener whose history it has.
_ACCOUNTS: dict[Role, tuple[list[str], str]] = {
    "listener": ([], "listener-0001"),
    "dj": ([_FLAGSHIP], "listener-0002"),
    "owner": ([_FLAGSHIP, _SMALL], "listener-0003"),
    "admin": ([], "listener-0004"),
}


def demo_home(folder: Path | None = None) -> Home:
    """Ignores the home, database and cluster that are set, and refuses a folder in other use."""
    folder = (folder or Path(click.get_app_dir("skywave-demo"))).expanduser()
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise SkywaveError(f"{folder} holds files that are not the demo's; choose an empty folder.")
    home = Home(Settings(home=folder, database_url=None, scheduler=None))
    (folder / _MARKER).write_text("Everything in this folder is simulated, and safe to delete.\n")
    return home


def prepare(home: Home, address: str, progress: Progress = quietly) -> None:
    """The network, an account for each role and the models. What is there already is kept."""
    network.fill(home, address, progress=within(progress, 0, 0.4))
    present = users.demo_accounts(home)
    for role, (stations, listener) in _ACCOUNTS.items():
        if role not in present and not users.of_listener(home, listener):
            name = f"demo-{role}"
            users.create(home, name, None, role, stations=stations, listener=listener, demo=True)
    if not training.kept(home):
        training.train(home, progress=within(progress, 0.4, 1))
        network.catch_up(home, clock.now())


@contextmanager
def on_air(home: Home) -> Iterator[None]:
    """Plays keep airing, and listeners keep coming, until the block ends."""
    stop = threading.Event()

    def broadcast() -> None:
        while not stop.wait(TICK_SECONDS):
            try:
                network.catch_up(home, clock.now())
            except Exception:
                logging.getLogger(__name__).exception("The simulation missed a turn")

    thread = threading.Thread(target=broadcast, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
