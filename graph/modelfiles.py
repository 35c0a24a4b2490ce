"""Fitted models on disk: arrays and a JSON manifest, never pickled, swapped in atomically.

A family's folder holds one subfolder for each kept version, and `current`, which names one.
Importing this loads no numeric library.
"""

import logging
import os
import shutil
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import orjson
from filelock import FileLock

from graph.errors import NotFoundError, SkywaveError

FORMAT = 1
VERSIONS_KEPT = 3

Arrays = dict[str, Any]
"""Each a numpy array or a sparse matrix."""


class Saved(NamedTuple):
    version: str
    facts: dict[str, Any]
    arrays: Arrays
    """Mapped from the files and read-only, so that all workers share one copy."""


def save(folder: Path, facts: Mapping[str, Any], arrays: Arrays, over: str | None = None) -> str:
    """Writes a new version and makes it current; with `over`, only if that one still is."""
    import numpy as np

    with changing(folder), drafting(folder) as draft:
        pieces: list[np.ndarray] = []
        layout = {}
        for name, array in arrays.items():
            dense = isinstance(array, np.ndarray)
            layout[name] = {"first": len(pieces), "shape": array.shape, "dense": dense}
            pieces += [array] if dense else [array.data, array.indices, array.indptr]
        pieces = [np.asarray(piece, order="C") for piece in pieces]
        for number, piece in enumerate(pieces):
            write(draft / f"{number}.npy", lambda file, piece=piece: np.save(file, piece, False))
        sums = [zlib.crc32(piece.data) for piece in pieces]
        manifest = {"format": FORMAT, "facts": facts, "layout": layout, "checksums": sums}
        now = time.time_ns() // 10**6
        text = orjson.dumps(manifest | {"trained": now}, option=orjson.OPT_SERIALIZE_NUMPY)
        write(draft / "manifest.json", lambda file: file.write(text))
        version = str(max([now, *(int(v) + 1 for v in versions(folder))]))
        previous = current(folder)
        draft.rename(folder / version)
        if over is None or previous in (over, None):
            point(folder, version)
        for old in versions(folder)[VERSIONS_KEPT:]:
            if old != previous:
                discard(folder, old)
    return version


def as_saved(saved: Saved) -> Saved:
    return saved


def load(folder: Path, restore: Callable[[Saved], Any] = as_saved) -> Any:
    """What `restore` makes of the current version or, if that is damaged, of the newest that is
    whole; else None. A version that names what this code lacks is damaged, as `restore` fails."""
    found = first_whole(folder, restore)
    return found and found[1]


def first_whole(folder: Path, restore: Callable[[Saved], Any]) -> tuple[str, Any] | None:
    """As `load`, with the version."""
    wanted, origin = current(folder), _origin_of(folder)
    for version in sorted(versions(folder), key=lambda version: version != wanted):
        for last_try in (False, True) if origin else (True,):
            try:
                return version, restore(_read(folder / version))
            except (OSError, EOFError, LookupError, TypeError, ValueError, SkywaveError) as error:
                problem = "The model in %s is damaged (%s); run `skywave train` to replace it."
                logging.getLogger("skywave").error(problem, folder / version, error)
            if origin and not last_try:
                origin.repair(folder, version)
    return None


def _read(place: Path) -> Saved:
    import numpy as np

    from profiles.matrices import Matrix

    manifest = orjson.loads((place / "manifest.json").read_bytes())
    if manifest["format"] != FORMAT:
        raise ValueError("it is in another version's format")
    pieces = []
    for number, checksum in enumerate(manifest["checksums"]):
        pieces.append(np.asarray(np.load(place / f"{number}.npy", mmap_mode="r")))
        if zlib.crc32(pieces[-1].data) != checksum:
            raise ValueError(f"{number}.npy has changed")
    arrays: Arrays = {}
    for name, entry in manifest["layout"].items():
        own = tuple(pieces[entry["first"] : entry["first"] + 3])
        arrays[name] = own[0] if entry["dense"] else Matrix(own, shape=tuple(entry["shape"]))
    return Saved(place.name, manifest["facts"], arrays)


def facts(folder: Path, version: str) -> dict[str, Any]:
    """Empty for a version that is damaged."""
    return _from_manifest(folder / version, "facts", {})


def trained(folder: Path, version: str) -> int:
    """What the clock said when the version was saved."""
    return _from_manifest(folder / version, "trained", int(version))


def _from_manifest(place: Path, name: str, default: Any) -> Any:
    try:
        return orjson.loads((place / "manifest.json").read_bytes())[name]
    except (OSError, ValueError, KeyError):
        return default


class Origin(Protocol):
    """Where the truth about some folders is kept, when several machines each hold a copy."""

    def changing(self, folder: Path) -> AbstractContextManager[None]:
        """Locks the folder and brings it up to date; then publishes what the block made of it."""

    def repair(self, folder: Path, version: str) -> None:
        """Fetches a version again."""


ORIGINS: dict[Path, Origin] = {}
"""Each for all the families below a folder."""


def _origin_of(folder: Path) -> Origin | None:
    return next(filter(None, map(ORIGINS.get, folder.parents)), None)


def locked(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "lock")


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    origin = _origin_of(folder)
    with origin.changing(folder) if origin else locked(folder):
        yield


def families(root: Path) -> list[Path]:
    """Those that have a version, at any depth. A folder that groups families is none itself."""
    # Unlike a glob, a walk passes over a folder that another process has just renamed.
    whole = (Path(place) for place, _, files in os.walk(root) if "manifest.json" in files)
    return sorted({place.parent for place in whole if place.name.isdigit()})


def versions(folder: Path) -> list[str]:
    """Newest first. A version is the time of its training, or more if that keeps them in order."""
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
    if (only is None or only) and (folder.exists() or _origin_of(folder)):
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
