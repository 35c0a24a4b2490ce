"""Spinitron: a playlist's export, and the older station log with a header for every show."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from graph.errors import SkywaveError
from graph.records import Kind
from profiles.decay import DAY
from server.sources import columns, sheets, times
from server.sources.batch import Batch, Options, from_records
from server.sources.files import Source


def read(source: Source, options: Options) -> Iterable[Batch] | None:
    sheet = sheets.with_headings(source, ("datetime", "artist", "song"))
    if sheet and not {"station", "listener"} & set(sheet.names):
        found = columns.matched(sheet.names, options)
        kind: Kind = "listens" if options.listener and not options.station else "plays"
        if kind == "plays":
            options.where()
        return (columns.shaped("spinitron", kind, rows) for rows in sheet.frames(found))
    if sheet := sheets.with_headings(source, ("playlistdate", "onair")):
        batch = from_records("spinitron", "plays", _spins(sheet, options.where()))
        return [replace(batch, rows=_dated(batch.rows, options)) if len(batch.rows) else batch]
    return None


def _spins(sheet: sheets.Sheet, station: str) -> Iterator[dict[str, Any]]:
    lines = csv.reader(
        io.StringIO(sheet.source.text, newline=""), delimiter=sheet.separator, skipinitialspace=True
    )
    header: list[str] = []
    show: dict[str, str] = {}
    try:
        for cells in lines:
            if lines.line_num < sheet.header_line or not "".join(cells).strip():
                continue
            headings = [sheets.heading(cell) for cell in cells]
            if {"playlistdate", "onair"} <= set(headings) or {"artist", "song"} <= set(headings):
                header = headings
                continue
            row = dict(zip(header, map(str.strip, cells), strict=False))
            if "playlistdate" in row:
                show = row if row.get("onair") else show
                continue
            yield {
                "line": lines.line_num,
                "station": station,
                "artist": row.get("artist"),
                "title": row.get("song"),
                "date": show.get("playlistdate"),
                "time": row.get("time") or "?",
                "on_air": show.get("onair"),
            }
    except csv.Error as error:
        raise SkywaveError(f"The quoting is broken at line {lines.line_num}.") from error


def _dated(rows: pl.DataFrame, options: Options) -> pl.DataFrame:
    """A spin has only a time of day: it falls on the day that puts it nearest its show's start."""
    rows = rows.with_columns(
        columns.on_date(name).fill_null("?").alias(name) for name in ("time", "on_air")
    )
    clock = times.Clock(options.date_order)
    spin, show = (clock.read(rows[name], rows["line"])["time"] for name in ("time", "on_air"))
    days = ((show - spin) / DAY).round().fill_null(0).cast(pl.Int64)
    written = times.written(pl.lit(spin + days * DAY), pl.lit(True))
    return rows.with_columns(time=written.fill_null(pl.col("time")))
