"""All that differs between database engines. `sqlite` and `postgres` each fill it in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from sqlalchemy import BinaryExpression, Connection, Dialect, Engine, Table, inspect, text
from sqlalchemy.types import UserDefinedType

if TYPE_CHECKING:
    import polars as pl

WRITE_WAIT_SECONDS = 120
BUSY = "The database is busy with another writer. Try again in a moment."
FULL = "The database's disk is full, so this was not stored. Free some space and try again."

Execute = Callable[[str, list[Any]], Any]
"""Takes SQL and its positional values, and returns a driver's cursor."""


class Among(BinaryExpression[bool]):
    """A column is one of the values in a single parameter, whose type is `Listed`."""

    inherit_cache = True


class Listed(UserDefinedType[Any]):
    """Distinct integers or texts: a JSON array for SQLite, an array literal for PostgreSQL."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], str]:
        return _json_array if dialect.name == "sqlite" else _array_literal


def _json_array(values: list[Any]) -> str:
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _array_literal(values: list[Any]) -> str:
    if values and isinstance(values[0], str):
        escaped = (value.replace("\\", "\\\\").replace('"', '\\"') for value in values)
        return '{"' + '","'.join(escaped) + '"}'
    return f"{{{_json_array(values)[1:-1]}}}"


class Backend(ABC):
    """One database, not yet opened or changed."""

    name: str
    """For messages; it holds no password."""
    whereabouts: str
    """Like the name, but enough to find it again."""
    path: Path | None
    """The database's file, if it is one."""
    engine: Engine

    # Opening

    def revision(self) -> str | None:
        """The last migration applied. Asking changes nothing."""
        with self.engine.connect() as connection:
            return revision_of(connection)

    @abstractmethod
    def adopt(self) -> None:
        """Readies a database that this version may use."""

    @abstractmethod
    def safeguard(self, revision: str) -> None:
        """Called in the transaction of a migration from `revision`, before it changes anything."""

    # Transactions

    @abstractmethod
    def begin_reading(self, connection: Connection) -> None: ...

    @abstractmethod
    def begin_writing(self, connection: Connection) -> None:
        """Returns once no other process or server is writing."""

    def commit(self, connection: Connection) -> None:
        connection.commit()

    @contextmanager
    def dry_run(self, connection: Connection) -> Iterator[None]:
        """Surrounds writes that will be undone."""
        yield

    @abstractmethod
    def explain(self, error: BaseException) -> Exception | None:
        """One of `graph.errors` for a driver's error that an admin or a user can act on."""

    # Rows

    def executor(self, driver_connection: Any) -> Execute:
        """For a few queries that are made over and over, outside any transaction."""
        return driver_connection.cursor().execute

    @abstractmethod
    def load(
        self, connection: Connection, table: Table, rows: "pl.DataFrame", overwrite: bool
    ) -> None:
        """Inserts at least one row. To `overwrite` is to update where the primary key is taken."""

    @abstractmethod
    def empty(self, connection: Connection, names: Collection[str]) -> None:
        """Deletes all rows of those tables, to which no other may refer."""

    @abstractmethod
    def last_ids(self, connection: Connection) -> dict[str, int]:
        """By table: the highest id that was ever handed out, if any was."""

    @abstractmethod
    def set_last_ids(self, connection: Connection, ids: Mapping[str, int]) -> None:
        """Tables that are not named start again from 1."""

    # Upkeep

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def is_in_use(self) -> bool:
        """Whether a Skywave process has it open, besides through this object."""

    @abstractmethod
    def damage(self, connection: Connection) -> list[str]:
        """What the engine itself finds wrong."""

    @abstractmethod
    def wipe_deleted(self) -> None:
        """Does what the engine allows to rid its files of deleted rows."""


def backend_of(connection: Connection) -> Backend:
    return connection.get_execution_options()["backend"]


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def on_conflict(table: Table, columns: Sequence[str]) -> str:
    """The clause that makes an insert overwrite; both engines spell it alike."""
    key = table.primary_key.columns.keys()
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in columns if name not in key)
    return f"ON CONFLICT ({quoted(key)}) DO " + (f"UPDATE SET {changes}" if changes else "NOTHING")
