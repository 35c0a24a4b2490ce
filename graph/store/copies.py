"""The database as a whole: copied while in use, and from one engine to the other."""

import os
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    MetaData,
    Table,
    Text,
    cast,
    column,
    exc,
    func,
    inspect,
    literal,
    select,
    table,
)

from graph.errors import DiskFullError, SkywaveError, UnavailableError
from graph.progress import Progress, quietly
from graph.store import bulk
from graph.store.backend import Backend
from graph.store.database import Database, opening, require_known
from graph.store.sqlite import SQLite

_VERSION = "alembic_version"


def to_file(database: Database, file: Path, besides: Collection[str]) -> None:
    """A new SQLite file, as of one moment, with the tables `besides` left empty."""
    if isinstance(database.backend, SQLite):
        with opening(database.backend):
            database.backend.copy_to(file)
    with closing(Database(file)) as copy:
        if isinstance(database.backend, SQLite):
            with copy.writing() as connection:
                copy.backend.empty(connection, besides)
        else:
            transfer(database, copy, besides)


def transfer(
    source: Database, target: Database, besides: Collection[str], progress: Progress = quietly
) -> dict[str, int]:
    """Replaces all that the target holds, in one transaction. Returns the rows of each table.

    The database itself is asked for its tables, so that none can be forgotten.
    """
    copied = {}
    with source.reading() as reading, target.writing() as writing:
        found = MetaData()
        found.reflect(writing, only=lambda name, _: name != _VERSION)
        target.backend.empty(writing, list(found.tables))
        ours = set(inspect(reading).get_table_names()) - {*besides}
        wanted = [each for each in found.sorted_tables if each.name in ours]
        for done, each in enumerate(wanted):
            progress(f"Copying {each.name}", done / len(wanted))
            copied[each.name] = _copy_rows(reading, writing, each)
        target.backend.set_last_ids(writing, source.backend.last_ids(reading))
    return copied


def _copy_rows(reading: Connection, writing: Connection, target: Table) -> int:
    def stored(own: Column[Any]) -> Any:
        """SQLite keeps JSON that is a bare number as a number."""
        if isinstance(own.type, Text | JSON):
            return cast(column(own.name), Text)
        return column(own.name, own.type)

    query = select(*map(stored, target.c)).select_from(table(target.name))
    query = query.order_by(*(column(own.name) for own in target.primary_key))
    count = 0
    found = reading.execute(query.execution_options(yield_per=bulk.ROWS_PER_FETCH))
    for rows in found.partitions():
        frame = pl.DataFrame(list(map(tuple, rows)), bulk.dtypes(target), orient="row")
        bulk.insert(writing, target, frame)
        count += len(rows)
    return count


def holds_rows(backend: Backend, besides: Collection[str]) -> bool:
    """In any other table. A file that cannot be read may hold anything."""
    if backend.path and not backend.path.exists():
        return False
    try:
        with backend.engine.connect() as connection:
            names = set(inspect(connection).get_table_names()) - {_VERSION, *besides}
            firsts = (select(literal(1)).select_from(table(name)).limit(1) for name in names)
            return any(connection.scalar(first) for first in firsts)
    except exc.DatabaseError:
        return True
    finally:
        backend.engine.dispose()


def make_ready(file: Path, name: str) -> str | None:
    """Migrates a copy, and returns the revision that it had. Refuses a damaged or newer one."""
    try:
        with opening(looking := SQLite(file)):
            require_known(revision := looking.revision(), name)
        looking.engine.dispose()
        with closing(Database(file, is_copy=True)) as database, database.reading() as connection:
            damage = database.backend.damage(connection)
    except DiskFullError:
        raise
    except UnavailableError as error:
        raise SkywaveError(f"{name} is damaged: its database cannot be read.") from error
    if damage:
        raise SkywaveError(f"{name} is damaged ({damage[0]}).")
    return revision


def row_counts(file: Path, names: Collection[str]) -> dict[str, int]:
    with closing(Database(file)) as database, database.reading() as connection:
        counting = select(func.count())
        return {name: connection.scalar(counting.select_from(table(name))) or 0 for name in names}


def flush(path: Path) -> None:
    """A file's content or, where the system allows it, a folder's list of names."""
    if path.is_file() or os.name == "posix":
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
