"""Hidden folders for the drafts of backups and restores, which must not outlive their process."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

BACKING_UP, RESTORING = ".skywave-", ".restoring-"
_LOCK = "scratch.lock"
_CONTENT = re.compile(r"draft|skywave\.db.*|secret|(former-)?(models|visits)|former-.*")
"""A folder that has no lock and holds anything else is somebody's own, whatever its name."""
_CLEANER = """
import shutil, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)"""


@contextmanager
def folder_in(place: Path, prefix: str) -> Iterator[Path]:
    """If this process is killed, a small one that waits for its end deletes the folder.

    If both die, as when the power fails, `sweep` does.
    """
    sweep(place)
    with TemporaryDirectory(prefix=prefix, dir=place) as name:
        cleaner = [sys.executable, "-ISc", _CLEANER, name]
        with (
            subprocess.Popen(cleaner, stdin=subprocess.PIPE, start_new_session=True),
            FileLock(Path(name, _LOCK), mode=0o600),
        ):
            yield Path(name)


def sweep(place: Path) -> None:
    """Deletes those that no process is using."""
    for folder in (each for p in (BACKING_UP, RESTORING) for each in place.glob(p + "?" * 8)):
        with suppress(OSError):  # in use, just gone, or another user's
            names = {path.name for path in folder.iterdir()}
            ours = _LOCK in names or all(map(_CONTENT.fullmatch, names))
            if ours and names - {_LOCK} and not folder.is_symlink():
                with FileLock(folder / _LOCK, timeout=0, mode=0o600):
                    shutil.rmtree(folder)
