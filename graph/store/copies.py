"""The database as a file: copied while in use, and examined without being changed."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from graph.errors import SkywaveError
from graph.store import rebuild
from graph.store.database import Database, backend_at


def path_of(address: str | Path) -> Path:
    return Path(str(backend_at(address).path))


def copy(database: Database, target: Path) -> None:
    """As of one moment, while others read and write."""
    with database.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(target),))


def is_in_use(path: Path) -> bool:
    """Whether any connection has it open."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def holds_rows(path: Path, besides: Collection[str]) -> bool:
    """In any other table. A file that cannot be read may hold anything."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path)) as connection:
        try:
            listed = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
            names = {name for (name,) in listed} - {"alembic_version", "sqlite_sequence", *besides}
            return any(connection.execute(f'SELECT 1 FROM "{name}"').fetchone() for name in names)
        except sqlite3.DatabaseError:
            return True


def make_ready(path: Path) -> None:
    """Migrates a copy, and refuses one that is damaged or from a newer version."""
    database = Database(path)
    try:
        with database.reading() as connection:
            if damage := rebuild.damage(connection):
                raise SkywaveError(f"{path} is damaged ({damage[0]}).")
    finally:
        database.engine.dispose()


def replace(path: Path, by: Path) -> None:
    """The old file's journal goes first, or SQLite would apply it to the new one."""
    for ending in "-wal", "-shm":
        Path(f"{path}{ending}").unlink(missing_ok=True)
    by.replace(path)
