"""Brings a lone home's files into a shared database."""

from pathlib import Path

from graph import modelfiles
from server.home import Home
from server.sharing import models, secret


def adopt(home: Home, folder: Path) -> None:
    """Publishes the `models` and the `secret` in the folder: another home, or an unpacked backup.

    No server may be running.
    """
    root = folder / "models"
    for family in modelfiles.families(root):
        models.publish(home.database, family.relative_to(root).as_posix(), family)
    if (folder / "secret").exists():
        home.secret = secret.settle(home.database, (folder / "secret").read_bytes(), replace=True)
    if home.mirror:
        home.mirror.catch_up()
