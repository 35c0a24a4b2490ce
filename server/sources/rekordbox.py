"""Rekordbox's text export. It has no times of play: `Time` is the track's length."""

import polars as pl

from server.sources import columns, sheets
from server.sources.batch import Batch, Options
from server.sources.files import Source
from server.sources.tracklists import tracklist


def read(source: Source, options: Options) -> list[Batch] | None:
    sheet = sheets.with_headings(source, ("tracktitle", "bpm")) or sheets.with_headings(source, "#")
    if sheet is None or not ("tracktitle" in sheet.names or sheet.separator == "\t"):
        return None
    found = columns.matched(sheet.names, options)
    if (
        "title" not in found
        or found.keys() & {"listener", "station", "date"}
        or "timestamp" in sheet.names
    ):
        return None
    renamed = {"time": "seconds", "tags": "genres"}
    wanted = {renamed.get(ours, ours): name for ours, name in found.items() if ours != "count"}
    # Rekordbox quotes nothing, so a quote is part of a title, unless a spreadsheet has been at it.
    resaved = sheet.separator != "\t" or '"\t"' in source.head.partition("\n")[0]
    rows = sheet.whole(wanted, quoted=resaved)
    names = {found["title"], found.get("artist", "#")}
    if sheet.separator == "\t" and names <= set(sheet.names[:3]) and len(rows):
        # Lists pasted together differ in their later columns, but the names still come first.
        later = pl.exclude("line", "artist", "title")
        rows = rows.with_columns(pl.when(pl.col("problem").ne_missing(sheets.TOO_WIDE)).then(later))
    return [tracklist("rekordbox", rows, options)]
