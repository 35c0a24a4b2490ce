"""Writes what is stored as the CSV files that `import` reads."""

from collections.abc import Iterator

import polars as pl

from graph.records import COLUMNS, Kind
from graph.store.export import dump
from server.core.home import Home
from server.core.spreadsheet import csv_chunks
from server.sources import times


def export(home: Home, kind: Kind) -> Iterator[str]:
    """The CSV text, piece by piece, as of one moment. Times are in UTC."""
    with home.database.reading() as connection:
        yield from csv_chunks(
            _as_cells(rows.select(COLUMNS[kind])) for rows in dump(connection, kind)
        )


def _as_cells(rows: pl.DataFrame) -> pl.DataFrame:
    if "time" in rows:
        rows = rows.with_columns(times.written(pl.col("time")))
    if "tags" in rows:
        rows = rows.with_columns(pl.col("tags").list.join(";"))
    return rows.with_columns(
        # Whole amounts are written without ".0".
        pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    )
