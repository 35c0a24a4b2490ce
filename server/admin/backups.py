"""A whole installation as one private zip file, and back onto either database engine."""

import os
import shutil
import zipfile
import zlib
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from filelock import FileLock

from graph import modelfiles
from graph.errors import SkywaveError
from graph.progress import Progress, quietly
from graph.store import copies
from graph.store.backend import Backend
from graph.store.database import Database, backend_at, opening
from graph.store.sqlite import SQLite
from server.core import cluster
from server.core.cluster import TRANSIENT
from server.core.home import SECRET_BYTES, Home

FORMAT = 1
_MANIFEST, DATABASE, _SECRET = "skywave-backup.json", "skywave.db", "secret"
_MODELS, _VISITS = "models", "visits"
_OUTDATED = "uploads", "spectrograms"
"""Folders that are in no backup, and mean nothing beside another database."""
_BOOKKEEPING = "revisions", "jobs", "job_turns", *TRANSIENT
"""Tables that a server fills by merely running."""


def back_up(home: Home, file: Path, progress: Progress = quietly) -> None:
    """Works while serving. An earlier backup at `file` stays until the new one is whole."""
    if file.exists() and not _is_replaceable(file):
        raise SkywaveError(f"{file} exists and is not a backup; choose another name.")
    if not file.parent.is_dir():
        raise SkywaveError(f"There is no folder {file.parent}.")
    with TemporaryDirectory(prefix=".skywave-", dir=file.parent) as scratch:
        draft, database = Path(scratch, "draft"), Path(scratch, DATABASE)
        draft.touch(mode=0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            # The database comes last, so it has all that the models know and the inbox has lost.
            progress("Copying the models", 0)
            _add_folder(archive, home.models, _MODELS)
            _add_folder(archive, home.folder / _VISITS, _VISITS)
            progress("Copying the database", 0.3)
            copies.to_file(home.database, database, besides=TRANSIENT)
            archive.write(database, DATABASE)
            archive.writestr(_SECRET, home.secret)
            manifest = {"format": FORMAT, "files": archive.namelist()}
            archive.writestr(_MANIFEST, orjson.dumps(manifest))
        _flush(draft)
        draft.replace(file)
        _flush(file.parent)


def restore(home: Home, file: Path, force: bool = False, progress: Progress = quietly) -> None:
    """Changes nothing until the whole backup is unpacked and checked."""
    target = backend_at(home.settings.database_url or home.folder / DATABASE)
    _require_free(target, force)
    place = target.path.parent if target.path else home.folder
    with (
        TemporaryDirectory(prefix=".restoring-", dir=home.folder) as scratch,
        TemporaryDirectory(prefix=".restoring-", dir=place) as beside,
    ):
        progress("Unpacking", 0)
        _unpack(file, unpacked := Path(scratch))
        progress("Checking", 0.3)
        ready = Path(shutil.move(unpacked / DATABASE, Path(beside, DATABASE)))
        copies.make_ready(ready, str(file))
        _flush(ready)
        _require_free(target, force)
        # Whenever this stops, no model stands beside a database that it was not fitted to.
        folders = (_VISITS,) if home.shared else (_MODELS, _VISITS)
        for name in *folders, *_OUTDATED:
            with suppress(FileNotFoundError):
                (home.folder / name).rename(unpacked / f"former-{name}")
        if isinstance(target, SQLite):
            target.replace_with(ready)
            _flush(place)
        else:
            _transfer(home, ready, unpacked, progress)
        for name in folders if home.shared else (_SECRET, *folders):
            with suppress(FileNotFoundError):
                (unpacked / name).replace(home.folder / name)
        _flush(home.folder)


def move(
    home: Home, file: Path, force: bool = False, progress: Progress = quietly
) -> tuple[dict[str, int], str]:
    """Fills PostgreSQL from the SQLite file and the home's folder.

    Returns each table's rows, and the name of the database.
    """
    if not home.shared:
        raise SkywaveError("Set SKYWAVE_DATABASE_URL to the PostgreSQL database to move to.")
    if not file.is_file():
        raise SkywaveError(f"There is no database {file} to move.")
    if SQLite(file).is_in_use():
        raise SkywaveError(f"Skywave is using {file}. Stop the server first.")
    _require_free(backend_at(str(home.settings.database_url)), force)
    return _transfer(home, file, home.folder, progress), home.database.backend.name


def _transfer(home: Home, file: Path, folder: Path, progress: Progress) -> dict[str, int]:
    with closing(Database(file)) as source:
        rows = copies.transfer(source, home.database, TRANSIENT, progress)
    progress("Copying the models", 1)
    _publish_files(home, folder)
    home.database.close()
    return rows


def _is_replaceable(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return _MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return file.is_file() and not file.stat().st_size


def _add_folder(archive: zipfile.ZipFile, folder: Path, name: str) -> None:
    """A family of models is read under its lock, so that no training changes it halfway."""
    with FileLock(folder / "lock") if (folder / "lock").exists() else nullcontext():
        for path in sorted(folder.glob("*")):
            if path.is_dir():
                _add_folder(archive, path, f"{name}/{path.name}")
            elif path.name != "lock" and path.suffix != ".lock":
                with suppress(FileNotFoundError):  # a visit that has just been stored
                    archive.write(path, f"{name}/{path.name}")


def _require_free(target: Backend, force: bool) -> None:
    try:
        with opening(target):
            if target.is_in_use():
                raise SkywaveError(f"Skywave is using {target.name}. Stop the server first.")
        if not force and copies.holds_rows(target, besides=_BOOKKEEPING):
            raise SkywaveError(
                f"There is data in {target.name} already. Add --force to replace all of it."
            )
    finally:
        target.engine.dispose()


def _unpack(file: Path, into: Path) -> None:
    """Each file is checked against its checksum as it is read."""
    with file.open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            manifest = orjson.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise SkywaveError(f"{file} was written by a newer Skywave; upgrade to open it.")
            for name in {*manifest["files"], DATABASE, _SECRET}:
                path = Path(archive.extract(name, into))
                path.chmod(0o600)
                _flush(path)
            if (into / _SECRET).stat().st_size < SECRET_BYTES:
                raise ValueError("The secret is cut short.")
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
            *(KeyError, TypeError, ValueError),
        ) as error:
            raise SkywaveError(f"{file} is damaged, or is not a Skywave backup.") from error


def _flush(path: Path) -> None:
    """A file's content or, where the system allows it, a folder's list of names."""
    if path.is_file() or os.name == "posix":
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _publish_files(home: Home, folder: Path) -> None:
    """Publishes the `models` and the `secret` in the folder: another home, or an unpacked backup.

    No server may be running.
    """
    root = folder / _MODELS
    for family in modelfiles.families(root):
        cluster.publish_family(home.database, family.relative_to(root).as_posix(), family)
    if (secret := folder / _SECRET).exists():
        home.secret = cluster.settle_secret(home.database, secret.read_bytes(), replace=True)
    if home.mirror:
        home.mirror.catch_up()
