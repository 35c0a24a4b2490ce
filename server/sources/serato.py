"""Serato histories, as CSV or as text in fixed columns. The first row describes the session."""

import io
import re

import polars as pl

from profiles.decay import DAY, HOUR
from server.sources import sheets, times
from server.sources.batch import Batch, Options, check_rows, from_records
from server.sources.files import Source
from server.sources.tracklists import tracklist

_COLUMNS = {
    "title": "name",
    "artist": "artist",
    "time": "starttime",
    "seconds": "playtime",
    "genres": "genre",
}
_SESSION = re.compile(r"\s*(\d+[-./] ?\d+[-./] ?\d+\.?),? +(?:\w+ )?(\d\d?[:.]\d\d.*)")


def _fixed_columns(source: Source) -> pl.DataFrame | None:
    top = "  \n".join(source.head[:3000].replace("\xa0", " ").splitlines())
    if not re.match(r"(?i)\s*[^\n]*\bstart time  [^\n]*\n\s*-{20}", top):
        return None
    check_rows(max(map(source.text.count, "\r\n")))
    (_, header), *lines = (
        (number, line.rstrip("\r\n").replace("\xa0", " "))
        for number, line in enumerate(io.StringIO(source.text, newline=""), 1)
        if line.strip("- \r\n")
    )
    cells = list(re.finditer(r"\S+(?: \S+)*", header))
    ends = [cell.start() for cell in cells[1:]] + [None]
    spans = {
        sheets.heading(cell[0]): slice(cell.start(), end)
        for cell, end in zip(cells, ends, strict=True)
    }
    rows = (
        {"line": number}
        | {ours: line[spans[name]].strip() for ours, name in _COLUMNS.items() if name in spans}
        for number, line in lines
    )
    return from_records("", "plays", rows).rows


def read(source: Source, options: Options) -> list[Batch] | None:
    rows = _fixed_columns(source)
    sheet = sheets.with_headings(source, ("name", "starttime"))
    if rows is None and sheet and not {"station", "listener"} & set(sheet.names):
        rows = sheet.whole(_COLUMNS)
    if rows is None or rows.is_empty() or "time" not in rows:
        return None
    session = _SESSION.fullmatch(rows["time"][0] or "")
    if not session or ("artist" in rows and (rows["artist"][0] or "").strip()):
        return None
    return [tracklist("serato", _dated(rows, session, options).slice(1), options)]


def _dated(rows: pl.DataFrame, session: re.Match[str], options: Options) -> pl.DataFrame:
    # Serato follows the computer's locale, which the way it writes the time gives away.
    american = re.search(r"[AP]M (?:[ECMP]|AK|H)[SD]T$", session[2].strip())
    order = options.date_order or ("mdy" if american else "dmy" if "BST" in session[2] else None)
    text = pl.col("time").str.strip_chars()
    has_date = text.str.contains(f"^{_SESSION.pattern}")
    texts = rows.select(pl.when(has_date).then(text).otherwise(session[1] + " " + text)).to_series()
    read = times.Clock(order, zone_given=bool(options.timezone)).read(texts, rows["line"])
    moment = pl.col("moment")
    midnights = (moment.forward_fill().diff() < -12 * HOUR).fill_null(False).cum_sum()
    rows = rows.with_columns(moment=read["time"], floating=read["floating"])
    written = times.written(moment + midnights * DAY, pl.col("floating"))
    return rows.with_columns(time=written.fill_null(text))
