"""The versions of a family of models. Importing this loads no numeric library.

A family's folder holds one subfolder for each kept version, and `current`, which names one.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from graph.errors import NotFoundError


class Origin(Protocol):
    """Where the truth about some folders is kept, when several machines each hold a copy."""

    def changing(self, folder: Path) -> AbstractContextManager[None]:
        """Locks the folder and brings it up to date; then publishes what the block made of it."""

    def repair(self, folder: Path, version: str) -> None:
        """Fetches a version again."""


ORIGINS: dict[Path, Origin] = {}
"""Each for all the families below a folder."""


def origin_of(folder: Path) -> Origin | None:
    return next(filter(None, map(ORIGINS.get, folder.parents)), None)


def locked(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "lock")


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    origin = origin_of(folder)
    with origin.changing(folder) if origin else locked(folder):
        yield


def families(root: Path) -> list[Path]:
    """Those that have a version, at any depth. A folder that groups families is none itself."""
    # Unlike a glob, a walk passes over a folder that another process has just renamed.
    whole = (Path(place) for place, _, files in os.walk(root) if "manifest.json" in files)
    return sorted({place.parent for place in whole if place.name.isdigit()})


def versions(folder: Path) -> list[str]:
    """Newest first. A version is the time of its training, in milliseconds."""
    found = (path.name for path in folder.glob("*") if path.name.isdigit())
    return sorted(found, key=int, reverse=True)


def current(folder: Path) -> str | None:
    try:
        return (folder / "current").read_text(errors="replace")
    except FileNotFoundError:
        return None


def activate(folder: Path, version: str) -> None:
    with changing(folder):
        if version not in versions(folder):
            raise NotFoundError(f"There is no saved model {version!r}.")
        point(folder, version)


def remove(folder: Path, only: Collection[str] | None = None) -> None:
    """Deletes these versions or, by default, the whole family."""
    if (only is None or only) and (folder.exists() or origin_of(folder)):
        with changing(folder):
            if only is None:
                point(folder, None)
            for version in versions(folder) if only is None else only:
                discard(folder, version)


# The rest is for whoever holds the folder's lock.


def point(folder: Path, version: str | None) -> None:
    if version is None:
        (folder / "current").unlink(missing_ok=True)
    else:
        write(folder / "current.draft", lambda file: file.write(version.encode()))
        (folder / "current.draft").replace(folder / "current")


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder, which becomes a version by being renamed, and is otherwise deleted."""
    draft = folder / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def discard(folder: Path, version: str) -> None:
    """By way of the draft, so that a crash leaves no half of a version."""
    with drafting(folder) as draft, suppress(FileNotFoundError):
        (folder / version).replace(draft)


def write(path: Path, fill: Callable[..., object]) -> None:
    with path.open("wb") as file:
        fill(file)
        file.flush()
        os.fsync(file.fileno())
