"""Where rate limits are counted. A count never waits for an import's transaction."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from limits.storage import Storage
from sqlalchemy import (
    Connection,
    Engine,
    Executable,
    QueuePool,
    bindparam,
    create_engine,
    select,
    text,
)
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.schema import CreateTable

from server import clock
from server.home import Home
from server.web.tables import rate_counters

SWEEP_MILLISECONDS = 60_000

_ADD = (
    "INSERT INTO rate_counters AS old (key, used, ends) VALUES (:key, :amount, :ends) "
    "ON CONFLICT (key) DO UPDATE SET "
    "used = CASE WHEN old.ends > :now THEN old.used ELSE 0 END + excluded.used, "
    "ends = CASE WHEN old.ends > :now THEN old.ends ELSE excluded.ends END RETURNING used"
)
_WITHOUT_WAITING_FOR_THE_DISK = ", set_config('synchronous_commit', 'off', true)"
_OWN, _OPEN = rate_counters.c.key == bindparam("key"), rate_counters.c.ends > bindparam("now")


class Counters(Storage):
    """For `limits`: in a shared database, or else in an SQLite file of their own."""

    base_exceptions = SQLAlchemyError

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._connected: Callable[[], AbstractContextManager[Connection]] = (
            home.database.connected if home.shared else _file(home.folder / "rates.db").connect
        )
        self._add = text(_ADD + (_WITHOUT_WAITING_FOR_THE_DISK if home.shared else ""))
        self._swept = 0

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        if (now := clock.now()) > self._swept + SWEEP_MILLISECONDS:
            self._swept = now
            self._run(rate_counters.delete().where(~_OPEN))
        return self._run(self._add, key=key, amount=amount, ends=now + expiry * 1000)

    def get(self, key: str) -> int:
        return self._run(select(rate_counters.c.used).where(_OWN, _OPEN), key=key)

    def get_expiry(self, key: str) -> float:
        return self._run(select(rate_counters.c.ends).where(_OWN), key=key) / 1000

    def check(self) -> bool:
        return bool(self._run(select(1)))

    def reset(self) -> None:
        self._run(rate_counters.delete())

    def clear(self, key: str) -> None:
        self._run(rate_counters.delete().where(_OWN), key=key)

    def _run(self, statement: Executable, **values: Any) -> int:
        """Outside a transaction, so each statement commits by itself."""
        with self._connected() as connection:
            result = connection.execute(statement, values | {"now": clock.now()})
            return (result.scalar() or 0) if result.returns_rows else 0


def _file(path: Path) -> Engine:
    """It does not wait for the disk, and its journal keeps its room for when that is full."""
    table = CreateTable(rate_counters, if_not_exists=True)

    def connect() -> sqlite3.Connection:
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
        connection.executescript(
            f"PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST; {table}"
        )
        return connection

    return create_engine(
        "sqlite://", creator=connect, poolclass=QueuePool, pool_size=1, max_overflow=0
    )
