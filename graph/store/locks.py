"""Named locks that hold for every process on a database, and end with the one that has them."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import BigInteger, Connection, func, literal, select
from sqlalchemy.exc import SQLAlchemyError

from graph.errors import SkywaveError, UnavailableError
from graph.store.database import Database

LONGEST_PAUSE_SECONDS = 0.5


class BusyError(SkywaveError):
    """Another process, or another thread, kept the lock for longer than the caller would wait."""


def held(
    database: Database,
    name: str,
    seconds: float = float("inf"),
    busy: str = "That is busy just now. Try again soon.",
) -> AbstractContextManager[Callable[[], object]]:
    """Waits up to `seconds`. Yields a function that raises if the lock has since been lost."""
    return (_on_file if database.path else _advisory)(database, name, seconds, busy)


@contextmanager
def _on_file(
    database: Database, name: str, seconds: float, busy: str
) -> Iterator[Callable[[], object]]:
    folder = Path(f"{database.path}.locks")
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        lock = FileLock(folder / name, mode=0o600).acquire(seconds)
    except Timeout:
        raise BusyError(busy) from None
    with lock:
        yield lambda: None


@contextmanager
def _advisory(
    database: Database, name: str, seconds: float, busy: str
) -> Iterator[Callable[[], object]]:
    """It polls, because a statement that waited for days would hold back vacuuming."""
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    key, deadline, pause = literal(number, BigInteger), time.monotonic() + seconds, 0.005
    with database.connected() as connection:
        while not connection.scalar(select(func.pg_try_advisory_lock(key))):
            if time.monotonic() >= deadline:
                raise BusyError(busy)
            time.sleep(pause := min(2 * pause, LONGEST_PAUSE_SECONDS))
        try:
            # Keep-alive probes miss a machine that vanishes while an answer is on its way.
            connection.exec_driver_sql("SET tcp_user_timeout = '30s'")
            yield partial(_confirm, connection, threading.Lock())
        finally:
            with suppress(SQLAlchemyError):  # a lost connection has let go already
                connection.execute(select(func.pg_advisory_unlock(key)))
                connection.exec_driver_sql("RESET tcp_user_timeout")


def _confirm(connection: Connection, lock: AbstractContextManager[object]) -> None:
    try:
        with lock:
            connection.exec_driver_sql("SELECT 1")
    except SQLAlchemyError as error:
        raise UnavailableError("The connection to the database was lost.") from error
