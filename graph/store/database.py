"""Connections, transactions and migrations."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

from sqlalchemy import CompoundSelect, Connection, Select, exc, make_url

from graph.errors import SkywaveError
from graph.store import prepared
from graph.store.backend import Backend, Execute, revision_of
from graph.store.sharing import SharedCommits
from graph.store.sqlite import SQLite
from profiles import extras

_POSTGRES_SCHEMES = "postgres", "postgresql", "postgresql+psycopg"


class Database:
    """An open, fully migrated database. Safe to share between threads.

    A failure of the storage is raised as `graph.errors.UnavailableError`, and the next call
    tries afresh.
    """

    def __init__(self, address: str | Path, is_copy: bool = False) -> None:
        """With `is_copy` the original is elsewhere, so none is set aside before a migration."""
        self.backend = backend_at(address)
        self.engine, self.path = self.backend.engine, self.backend.path
        # Not one for each thread. Before Python 3.12.4, closing an SQLite connection while one of
        # granian's threads clears its locals frees that thread's state twice (CPython gh-119585).
        self._idle: list[tuple[Connection, Execute]] = []
        self.briefly = SharedCommits(self.writing)
        """Calls a function with a connection, as in `writing`: for as little as a post stores."""
        try:
            with opening(self.backend):
                self._migrate(is_copy)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection that sees the database as of its first query."""
        try:
            with self._begun(self.backend.begin_reading) as connection:
                yield connection
        except Exception as error:
            _raise_explained(self.backend, error)

    @contextmanager
    def writing(self, keep: bool = True) -> Iterator[Connection]:
        """A transaction that is on disk once the block ends, or is undone if not `keep`.

        One writer runs at a time, across processes and servers, so what one has read stays true.
        """
        try:
            with self._begun(self.backend.begin_writing) as connection:
                with nullcontext() if keep else self.backend.dry_run(connection):
                    yield connection
                if keep:
                    self.backend.commit(connection)
        except Exception as error:
            _raise_explained(self.backend, error)

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """A connection on which each statement commits by itself, without the writers' lock."""
        with self.reading() as connection:
            connection.rollback()
            yield connection

    def rows(
        self, query: Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]], **values: Any
    ) -> list[Any]:
        """For a query that every request makes: it is compiled once, and runs on a driver
        connection that is kept out of the pool. Pass the same `query` object each time."""
        text, given = prepared.bound(self.engine.dialect, query, values)
        connection = None
        try:
            connection, execute = idle = self._idle.pop()
            found = execute(text, given).fetchall()
            self._idle.append(idle)
            return found
        except Exception:  # none is idle, or it has outlived its server
            if connection:
                _discard(connection)
        try:
            connection = self._begun(self.backend.begin_reading)
            connection.rollback()
            execute = self.backend.executor(connection.connection.driver_connection)
            try:
                return execute(text, given).fetchall()
            finally:
                self._idle.append((connection, execute))
        except Exception as error:
            _raise_explained(self.backend, error)

    def size(self) -> int:
        """In bytes."""
        with opening(self.backend):
            return self.backend.size()

    def close(self) -> None:
        """Lets go of idle connections. Using the database again makes new ones."""
        with suppress(IndexError):
            while True:
                _discard(self._idle.pop()[0])
        self.engine.dispose()

    def _begun(self, begin: Callable[[Connection], None], retry: bool = True) -> Connection:
        """Beginning also finds out whether a pooled connection has outlived its server."""
        connection = self.engine.connect()
        try:
            begin(connection)
        except BaseException as error:
            connection.close()
            if retry and isinstance(error, exc.DBAPIError) and error.connection_invalidated:
                return self._begun(begin, retry=False)
            raise
        return connection

    def _migrate(self, is_copy: bool) -> None:
        current = self.backend.revision()
        require_known(current, self.backend.name)
        self.backend.adopt()
        if current == revisions()[-1]:
            return
        from alembic import command, config  # slow to import, and rarely needed

        with self.writing() as connection:
            current = revision_of(connection)  # another process may have migrated it first
            require_known(current, self.backend.name)
            if not is_copy and current not in (None, revisions()[-1]):
                self.backend.safeguard(str(current))
            settings = config.Config(attributes={"connection": connection})
            folder = str(resources.files("migrations"))
            settings.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(settings, "head")


def backend_at(address: str | Path) -> Backend:
    """No message quotes the address, which may hold a password."""
    if isinstance(address, Path):
        return SQLite(address)
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = make_url("unknown://")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return SQLite(Path(str(url.database)))
    if url.drivername not in _POSTGRES_SCHEMES:
        raise SkywaveError(
            "The database address must look like postgresql://user:password@host/name"
            " or sqlite:////path/to/skywave.db."
        )
    if "@" in f"{url.host}{url.database}":
        raise SkywaveError("In the database address, write an @ in the password as %40.")
    if line := extras.missing("postgres", "PostgreSQL"):
        raise SkywaveError(line)
    from graph.store.postgres import Postgres

    return Postgres(url)


def revisions() -> list[str]:
    """The migrations that this version has, oldest first."""
    names = (script.name for script in (resources.files("migrations") / "versions").iterdir())
    return sorted(name[:4] for name in names if re.match(r"\d{4}_.*\.py$", name))


def require_known(revision: str | None, name: str) -> None:
    if revision is not None and revision not in revisions():
        raise SkywaveError(f"A newer Skywave has written {name}; upgrade to open it.")


@contextmanager
def opening(backend: Backend) -> Iterator[None]:
    """Surrounds work on the database as a whole, where any driver's error gets a sentence."""
    try:
        yield
    except exc.DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        plain = SkywaveError(f"Cannot open {backend.name}: {reason}.")
        raise backend.explain(error.orig or error) or plain from error


def _discard(connection: Connection) -> None:
    connection.invalidate()
    connection.close()


def _raise_explained(backend: Backend, error: Exception) -> NoReturn:
    if explained := backend.explain(getattr(error, "orig", None) or error):
        raise explained from error
    raise error
