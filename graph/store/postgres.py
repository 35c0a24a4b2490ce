"""The database on a PostgreSQL server, made to behave as it does on SQLite."""

import json
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.pq import TransactionStatus
from sqlalchemy import (
    JSON,
    URL,
    BinaryExpression,
    Boolean,
    Cast,
    Connection,
    Integer,
    Null,
    Table,
    Text,
    create_engine,
    event,
)
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg
from sqlalchemy.ext.compiler import compiles

from graph.errors import DiskFullError, SkywaveError, UnavailableError
from graph.store.backend import (
    BUSY,
    FULL,
    WRITE_WAIT_SECONDS,
    Among,
    Backend,
    Execute,
    on_conflict,
    quoted,
)

if TYPE_CHECKING:
    import polars as pl

WRITERS_LOCK = int.from_bytes(b"skywave")
FEW_ROWS = 50
"""Up to here one INSERT is quicker than a COPY."""
MANY_ROWS = 5_000
"""From here a load may have made the planner's statistics wrong."""

_OPTIONS = {
    "application_name": "skywave",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
"""Defaults for libpq, so that a server that has vanished is noticed. The address overrides them."""
_SESSION = f"""
    SET lock_timeout = '{WRITE_WAIT_SECONDS}s';
    SET jit = off;
    SET work_mem = '32MB';
    SET random_page_cost = 1.1;
    -- A machine that dies while it writes must not keep the others waiting.
    SET tcp_keepalives_idle = 15;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_OTHERS = """
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
    AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()"""
_SEQUENCES = """
    SELECT t.relname, s.oid::regclass AS counter FROM pg_class s
    JOIN pg_depend d ON d.objid = s.oid AND d.classid = 'pg_class'::regclass AND d.deptype = 'a'
    JOIN pg_class t ON t.oid = d.refobjid
    WHERE s.relkind = 'S' AND s.relnamespace = current_schema()::regnamespace"""


class Postgres(Backend):
    def __init__(self, url: URL) -> None:
        self.path = None
        self.name = f"the PostgreSQL database {url.database or 'of this user'}"
        self.whereabouts = f"{self.name} on {url.host or url.query.get('host', 'this machine')}"
        self.engine = create_engine(
            url.set(drivername="postgresql+skywave", query={**_OPTIONS, **url.query}),
            connect_args={
                "cursor_factory": psycopg.RawCursor,
                # A plan made ahead knows neither the length of a list nor a growing table's size.
                "prepare_threshold": sys.maxsize,
            },
            isolation_level="AUTOCOMMIT",  # transactions begin where `Database` says
            paramstyle="numeric_dollar",
            client_encoding="utf8",
            use_native_hstore=False,
            max_overflow=-1,
            hide_parameters=True,
            execution_options={"backend": self},
        )
        event.listen(self.engine, "connect", _configure)

    def adopt(self) -> None:
        with self.engine.connect() as connection:
            encoding = _driver(connection).info.parameter_status("server_encoding")
        if encoding != "UTF8":
            raise SkywaveError(
                f"Cannot use {self.name}: it holds {encoding}. Create it with --encoding=UTF8."
            )

    def safeguard(self, revision: str) -> None:
        """A migration is one transaction; copies of the database are its admin's to keep."""

    def begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_writing(self, connection: Connection) -> None:
        # A snapshot would date from before the wait. With the lock, nothing changes anyway.
        connection.exec_driver_sql(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
        )

    def commit(self, connection: Connection) -> None:
        if _driver(connection).info.transaction_status == TransactionStatus.INERROR:
            raise RuntimeError("A statement has failed, so a commit would silently undo the rest.")
        connection.commit()

    @contextmanager
    def dry_run(self, connection: Connection) -> Iterator[None]:
        """Sequences are not rolled back, and arrays that are indexed by id would grow with gaps."""
        before = self.last_ids(connection)
        yield
        self._wind(connection, before)

    def explain(self, error: BaseException) -> Exception | None:
        if not isinstance(error, psycopg.Error):
            return None
        code = error.sqlstate or ""
        if code == "53100":
            return DiskFullError(FULL)
        if code in ("55P03", "40P01"):
            return UnavailableError(BUSY)
        if code.startswith("XX"):
            return UnavailableError(f"The database reports damage ({_reason(error)}).")
        if code == "22021" or (isinstance(error, psycopg.DataError) and "NUL" in str(error)):
            return SkywaveError("Text cannot hold a NUL character.")
        if code in ("54000", "22003"):
            return SkywaveError("A name or a number is too large for the database.")
        if code == "25006" or isinstance(error, psycopg.OperationalError):
            return UnavailableError(f"The database is not available ({_reason(error)}).")
        return None

    def executor(self, driver_connection: Any) -> Execute:
        return partial(driver_connection.cursor().execute, prepare=True)

    def load(
        self, connection: Connection, table: Table, rows: "pl.DataFrame", overwrite: bool
    ) -> None:
        name, columns = f'"{table.name}"', quoted(rows.columns)
        rows = rows.fill_nan(None) if any(kind.is_float() for kind in rows.dtypes) else rows
        if len(rows) > 1 and (key := table.primary_key.columns.keys()) and overwrite:
            rows = rows.unique(key, keep="last").sort(key)
        ending = on_conflict(table, rows.columns) if overwrite else ""
        if len(rows) <= FEW_ROWS:
            places = iter(range(1, rows.width * len(rows) + 1))
            values = ", ".join(
                f"({', '.join(f'${next(places)}' for _ in rows.columns)})" for _ in range(len(rows))
            )
            cells = tuple(cell for row in rows.iter_rows() for cell in row)
            statement = f"INSERT INTO {name} ({columns}) VALUES {values} {ending}"
            connection.exec_driver_sql(statement, cells)
            return
        if not overwrite:
            _copy(connection, name, rows)
        elif not _copy_if_new(connection, table, rows):
            connection.exec_driver_sql(
                f"CREATE TEMPORARY TABLE loading AS SELECT {columns} FROM {name} LIMIT 0"
            )
            _copy(connection, "loading", rows)
            connection.exec_driver_sql(
                f"INSERT INTO {name} ({columns}) SELECT * FROM loading {ending}; DROP TABLE loading"
            )
        if len(rows) >= MANY_ROWS:
            _analyse_if_doubled(connection, name)

    def empty(self, connection: Connection, names: Collection[str]) -> None:
        connection.exec_driver_sql(f"TRUNCATE {quoted(names)}")

    def last_ids(self, connection: Connection) -> dict[str, int]:
        listed = f"SELECT relname, pg_sequence_last_value(counter) FROM ({_SEQUENCES}) AS listed"
        return {name: last for name, last in connection.exec_driver_sql(listed) if last}

    def set_last_ids(self, connection: Connection, ids: Mapping[str, int]) -> None:
        # Restarting makes the change a part of the transaction, which `setval` alone is not.
        for _, counter in connection.exec_driver_sql(_SEQUENCES).all():
            connection.exec_driver_sql(f"ALTER SEQUENCE {counter} RESTART")
        self._wind(connection, ids)

    def _wind(self, connection: Connection, ids: Mapping[str, int]) -> None:
        connection.exec_driver_sql(
            f"SELECT setval(counter, coalesce(last, 1), last IS NOT NULL) FROM ({_SEQUENCES}) AS s"
            " LEFT JOIN unnest($1::text[], $2::bigint[]) AS ids (name, last) ON name = relname",
            (list(ids), list(ids.values())),
        )

    def size(self) -> int:
        return self._ask("SELECT pg_database_size(current_database())")

    def is_in_use(self) -> bool:
        self.engine.dispose()
        for _ in range(20):  # a connection that has just been closed is listed a moment longer
            if not self._ask(_OTHERS):
                return False
            time.sleep(0.05)
        return True

    def damage(self, connection: Connection) -> list[str]:
        """The server raises an error when it reads a damaged page."""
        return []

    def wipe_deleted(self) -> None:
        """The server's autovacuum frees their room, and later rows overwrite it."""

    def _ask(self, query: str) -> Any:
        with self.engine.connect() as connection:
            return connection.exec_driver_sql(query).scalar_one()


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _reason(error: psycopg.Error) -> str:
    """The last part of libpq's first line: the rest holds the address, which is not for all."""
    return str(error).partition("\n")[0].rpartition(": ")[2].strip().rstrip(".")


def _copy(connection: Connection, table: str, rows: "pl.DataFrame") -> None:
    # Text is always quoted, so that an empty one differs from a null.
    statement = f"COPY {table} ({quoted(rows.columns)}) FROM STDIN (FORMAT csv)"
    with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
        for some in rows.iter_slices(25_000):
            copy.write(some.write_csv(include_header=False, quote_style="non_numeric"))


def _copy_if_new(connection: Connection, table: Table, rows: "pl.DataFrame") -> bool:
    """Straight into the table, at twice the speed, if no key lies in the range of these rows."""
    key = table.primary_key.columns.keys()
    first, last = (
        ", ".join(f"${start + place}" for place in range(len(key))) for start in (1, 1 + len(key))
    )
    taken = connection.exec_driver_sql(
        f'SELECT 1 FROM "{table.name}" WHERE ({quoted(key)}) BETWEEN ({first}) AND ({last})'
        f" ORDER BY {quoted(key)} LIMIT 1",
        (*rows.select(key).row(0), *rows.select(key).row(-1)),
    ).first()
    if not taken:
        _copy(connection, f'"{table.name}"', rows)
    return not taken


def _analyse_if_doubled(connection: Connection, table: str) -> None:
    """Autovacuum takes a minute to come by, and an import's next batch is planned at once."""
    doubled = connection.exec_driver_sql(
        "SELECT pg_relation_size(oid) > 2 * current_setting('block_size')::bigint * relpages"
        " FROM pg_class WHERE oid = $1::regclass",
        (table,),
    )
    if doubled.scalar():
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table}")


def _configure(connection: psycopg.Connection[Any], _: Any) -> None:
    connection.adapters.register_loader("numeric", _PlainNumber)
    connection.server_cursor_factory = psycopg.RawServerCursor
    connection.execute(_SESSION)


class _PlainNumber(Loader):
    """A sum of integers comes as `numeric`, which would be a `Decimal`."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


# SQLite's types: every integer has 64 bits, JSON is text, and text sorts by code point.


class _Types(PGTypeCompiler):
    def visit_integer(self, type_: Any, **options: Any) -> str:
        return "BIGINT"

    def visit_JSON(self, type_: Any, **options: Any) -> str:
        return "TEXT"


class _Definitions(PGDDLCompiler):
    def get_column_specification(self, column: Any, **options: Any) -> str:
        name = self.preparer.format_column(column)
        kind = super().get_column_specification(column, **options).removeprefix(f"{name} ")
        if kind.startswith("SERIAL"):
            kind = f"BIG{kind}"
        elif isinstance(column.type, Text):
            kind = kind.replace("TEXT", 'TEXT COLLATE "C"', 1)
        return f"{name} {kind}"


class _Statements(PGCompiler_psycopg):
    def function_argspec(self, func: Any, **options: Any) -> str:
        """Many functions take only 32 bits, so the driver picks the smallest type that fits."""
        return super().function_argspec(func, **options).replace("::BIGINT", "")

    def visit_json_getitem_op_binary(self, binary: Any, *more: Any, **options: Any) -> str:
        if not isinstance(binary.left, Cast):
            parsed = Cast(binary.left, JSONB)
            binary = BinaryExpression(parsed, binary.right, binary.operator, type_=binary.type)
        return super().visit_json_getitem_op_binary(binary, *more, **options)

    def visit_cast(self, cast: Any, **options: Any) -> str:
        """A truth value converts only to the 32-bit kind of integer."""
        if isinstance(cast.clause.type, Boolean) and isinstance(cast.type, Integer):
            return f"CAST({self.process(cast.clause, **options)} AS INTEGER)"
        return super().visit_cast(cast, **options)


class _JsonText(JSON):
    def bind_processor(self, dialect: Any) -> Any:
        def as_text(value: Any) -> str | None:
            if isinstance(value, Null) or (value is None and self.none_as_null):
                return None
            return json.dumps(None if value is self.NULL else value)

        return as_text

    def result_processor(self, dialect: Any, coltype: Any) -> Any:
        if coltype != psycopg.postgres.types["text"].oid:
            return None  # real JSON, as from the catalogue, which the driver has read
        return lambda text: None if text is None else json.loads(text)


class Dialect(PGDialect_psycopg):
    supports_statement_cache = True
    colspecs = {**PGDialect_psycopg.colspecs, JSON: _JsonText}  # noqa: RUF012
    type_compiler_cls = _Types
    ddl_compiler = _Definitions
    statement_compiler = _Statements


registry.register("postgresql.skywave", __name__, "Dialect")


@compiles(Among, "postgresql")
def _among(among: Among, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(side, **options) for side in (among.left, among.right))
    return f"{column} = ANY({values})"
