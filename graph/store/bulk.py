"""Frames to and from SQL, without SQLAlchemy's work for each row."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import polars as pl
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Select,
    Table,
    bindparam,
    func,
    select,
    types,
)
from sqlalchemy.sql import operators

from graph.store.backend import Among, Listed, backend_of

ROWS_PER_FETCH = 100_000
_DTYPES = {int: pl.Int64(), float: pl.Float64(), str: pl.String(), bool: pl.Boolean()}
_LISTED, _TRUTH = Listed(), types.Boolean()

Values = pl.Series | Iterable[Any]


def read(connection: Connection, query: Select[Any] | Table, **values: Any) -> pl.DataFrame:
    """The query's rows; a table's come in the order of its key.

    Every column needs an integer, float, text or boolean SQL type. A query that is built once,
    with parameters that `values` fill, saves most of a small read's time.
    """
    query = _whole(query) if isinstance(query, Table) else query
    schema = {name: _DTYPES[c.type.python_type] for name, c in query.selected_columns.items()}
    chunks = list(in_frames(connection, query, schema, **values))
    return chunks[0] if len(chunks) == 1 else pl.concat(chunks, rechunk=True)


def in_frames(
    connection: Connection, query: Select[Any], schema: Mapping[str, Any], **values: Any
) -> Iterator[pl.DataFrame]:
    """The query's rows in one or more frames of bounded size, of which the last may be empty."""
    given = {name: listed(v) if isinstance(v, pl.Series) else v for name, v in values.items()}
    with connection.execute(query, given) as result:
        while True:
            rows = result.cursor.fetchmany(ROWS_PER_FETCH)
            yield pl.DataFrame(rows, schema=schema, orient="row")
            if len(rows) < ROWS_PER_FETCH:
                return


@cache
def _whole(table: Table) -> Select[Any]:
    return select(table).order_by(*table.primary_key)


def count(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(table).where(*conditions)
    return connection.execute(query).scalar_one()


def among(column: ColumnElement[Any], values: Values | BindParameter[Any]) -> ColumnElement[bool]:
    """`column IN values`, for any number of values.

    Fill a `bindparam` with a series through `read`, or anywhere with what `listed` returns.
    """
    if isinstance(values, BindParameter):
        parameter = BindParameter(values.key, type_=_LISTED, required=True)
    else:
        parameter = BindParameter(None, listed(values), type_=_LISTED, unique=True)
    return Among(column, parameter, operators.eq, type_=_TRUTH)


def listed(values: Values) -> list[Any]:
    if isinstance(values, pl.Series):
        if len(values) > 100:
            return values.drop_nulls().unique().sort().to_list()
        values = values.to_list()
    return [value for value in dict.fromkeys(values) if value is not None]


def insert(connection: Connection, table: Table, rows: pl.DataFrame) -> None:
    """Columns that the table lacks are left out. New ids follow the order of the rows."""
    _load(connection, table, rows, overwrite=False)


def upsert(connection: Connection, table: Table, rows: pl.DataFrame) -> None:
    """Inserts the rows; where the primary key is taken, overwrites the columns given."""
    _load(connection, table, rows, overwrite=True)


def delete(connection: Connection, table: Table, rows: pl.DataFrame) -> None:
    """Deletes by primary key."""
    if not rows.is_empty():
        key = table.primary_key.columns.keys()
        statement = table.delete().where(*(table.c[name] == bindparam(name) for name in key))
        keys = rows.select(key).unique().sort(key).rows()
        connection.exec_driver_sql(str(statement.compile(connection)), keys)


def _load(connection: Connection, table: Table, rows: pl.DataFrame, overwrite: bool) -> None:
    if rows.is_empty():
        return
    kinds = dtypes(table)
    columns = [
        column if column.dtype == dtype else column.cast(dtype)
        for column in rows.get_columns()
        if (dtype := kinds.get(column.name)) is not None
    ]
    backend_of(connection).load(connection, table, pl.DataFrame(columns), overwrite)


@lru_cache(maxsize=256)
def dtypes(table: Table) -> dict[str, pl.DataType]:
    """JSON is given as its text."""
    kinds = {c.name: str if isinstance(c.type, types.JSON) else c.type.python_type for c in table.c}
    return {name: _DTYPES[kind] for name, kind in kinds.items()}
