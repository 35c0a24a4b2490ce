"""The files of uploads: in the home or, where another machine may read them, in the database."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from server.home import Home
from server.sharing import parts

_BUNDLE = "upload "


def keep(home: Home, upload_id: str, content: IO[bytes]) -> int:
    """Returns the size."""
    if home.shared:
        return parts.put(home.database, _BUNDLE + upload_id, "file", content)
    path = _made(home, upload_id) / "file"
    path.touch(mode=0o600)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, parts.PART_BYTES)
        return file.tell()


@contextmanager
def opened(home: Home, upload_id: str) -> Iterator[Path]:
    if not home.shared:
        yield _root(home) / upload_id / "file"
        return
    # A copy for each reader: an erasure may search the file while a job imports it.
    with TemporaryDirectory(dir=_made(home, upload_id), ignore_cleanup_errors=True) as folder:
        with home.database.reading() as connection:
            parts.fetch(connection, _BUNDLE + upload_id, Path(folder))
        yield Path(folder, "file")


def delete(home: Home, upload_id: str) -> None:
    shutil.rmtree(_root(home) / upload_id, ignore_errors=True)
    if home.shared:
        with home.database.writing() as connection:
            parts.delete(connection, _BUNDLE + upload_id)


def here(home: Home) -> set[str]:
    """The uploads that have a file within this machine's reach."""
    with home.database.reading() as connection:
        bundles = parts.bundles(connection, _BUNDLE) if home.shared else set()
    local = {folder.name for folder in _root(home).glob("*")}
    return local | {bundle.removeprefix(_BUNDLE) for bundle in bundles}


def _root(home: Home) -> Path:
    return home.folder / "uploads"


def _made(home: Home, upload_id: str) -> Path:
    _root(home).mkdir(mode=0o700, exist_ok=True)
    (folder := _root(home) / upload_id).mkdir(mode=0o700, exist_ok=True)
    return folder
