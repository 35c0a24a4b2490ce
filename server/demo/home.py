"""The demo's own home, which never holds real data."""

from pathlib import Path

import click

from graph.errors import SkywaveError
from server.home import Home
from server.settings import Settings

_CLAIM = "demo"


def demo_home(folder: Path | None = None) -> Home:
    """Ignores the home, database and cluster that are set, and refuses a folder in other use."""
    folder = (folder or Path(click.get_app_dir("skywave-demo"))).expanduser()
    if folder.exists() and any(folder.iterdir()) and not (folder / _CLAIM).exists():
        raise SkywaveError(f"{folder} holds files that are not the demo's; choose an empty folder.")
    home = Home(Settings(home=folder, database_url=None, scheduler=None))
    (folder / _CLAIM).write_text("Everything in this folder is simulated, and safe to delete.\n")
    return home
