"""A station's own log: times, each with one text such as `Ana Vale - Paper Boats`."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import product

import polars as pl

from graph.errors import SkywaveError
from profiles import stream_titles
from profiles.decay import DAY
from server.sources import columns, sheets, times
from server.sources.batch import Batch, Options, as_list, dig
from server.sources.files import Source

FORMAT = "bare-log"
_CLOCK = r"[0-9]{1,2}[:.h][0-9]{2}(?:[:.m][0-9]{2}(?:\.[0-9]{1,9})?s?)?"
_PART = r",[0-9]{3}(?:[0-9]{3})?"
_HALF = r"\s?[AaPp]\.?[Mm]\.?"
_OFFSET = r"[-+][0-9]{2}(?::?[0-9]{2})?"
_ZONE = rf"\s?(?:(?:Z|[A-Z]{{1,3}}T|UTC|MES?Z|MSK)(?:\s?{_OFFSET})?|{_OFFSET})"
_DATE = (
    r"(?:[^\W\d]+\.?,?\s+)??\w+[-/.\s]\s*(?:de\s)?\w+[-/.,\s]+(?:del?\s)?[0-9]{1,4}\.?"
    r"(?:[T:_]|[,;|]\s*|\s+(?:at\s|-\s)?)"
)
_OTHER_TIMES = (
    r"[A-Za-z]{3} [A-Za-z]{3} [ 0-9]?[0-9] [0-9:]{8}(?: [A-Z]+)? [0-9]{4}|"
    r"[0-9]{8}[T _-]?[0-9]{6}Z?|1[0-9]{9}(?:[0-9]{3}|\.[0-9]+)?"
)
_BETWEEN = r"(?:\s*[,;|\t]\s*|:?\s+(?:[-–—>:]+\s)?)"
_HEADING = re.compile(
    r"streamtitle|nowplaying|(artist|interpret)(and)?(title|titel|song|track)|(title|song)artist|"
    r"metadata|text|currentsong|lied|nummer|morceau|cancion|brano"
)
_LEVEL = re.compile(r"(\S+ - )?\[?(DEBUG|INFO|WARN|WARNING|EROR|ERROR)\b")
_CLOCKS = "time", "date"
_WHOLE = "^(.*)$"
_MOST_CELLS = 5
_USED = *_CLOCKS, "title", "station", "seconds", "milliseconds"


def read(source: Source, options: Options) -> Iterable[Batch] | None:
    if source.siblings and not options.station:
        return None
    sheet = sheets.best_header(source, lambda names: len(_matched(names, options)))
    found = _matched(sheet.names, options) if sheet else {}
    if sheet and "title" in found and found.keys() & _CLOCKS:
        theirs = _is_personal_or_cut(found, options)
        place = sheet.names.index(found["title"])
        below = (row for row in sheets.first_rows(source) if row.line > sheet.header_line)
        own = [row.cells[place:] for row in below if row.separator == sheet.separator]
        texts = [cells[0][:500] for cells in own if cells]
        return _table(sheet, found, options) if not theirs and _are_songs(texts) else None
    if options.columns or (sheet and sheet.header_line == 1 and len(found) > 2):
        return None
    lines = [line[:500] for line in source.head.splitlines()[:50] if line.strip()]
    found_by = {
        layout: [match for line in lines if (match := re.match(layout, line))]
        for layout in _layouts()
    }
    layout, matches = max(found_by.items(), key=lambda each: len(each[1]))
    if 2 * len(matches) < len(lines) or (cell := _cell_of_songs(matches)) is None:
        return None
    rows = _lines(source, layout, cell)
    rows = rows if _DATE in layout else _dated(rows, options)
    rows = rows.drop("written").with_columns(station=pl.lit(options.where()))
    return [Batch(FORMAT, "plays", rows)]


def read_json(source: Source, options: Options) -> list[Batch] | None:
    objects = as_list(source.document)
    if source.siblings or not objects or not isinstance(objects[0], dict):
        return None
    keys = {
        sheets.heading(key): key
        for given in objects[:50]
        if isinstance(given, dict)
        for key in given
    }
    found = _matched(keys, options)
    if "title" not in found or not found.keys() & _CLOCKS:
        return None
    texts = [str(dig(given, keys[found["title"]]) or "")[:500] for given in objects[:50]]
    if _is_personal_or_cut(found, options) or not _are_songs(texts):
        return None
    wanted = {ours: keys[name] for ours, name in found.items() if ours in _USED}
    return [_uncut(columns.from_objects("plays", objects, wanted).rows, options)]


def _is_personal_or_cut(found: dict[str, str], options: Options) -> bool:
    return bool(options.listener or found.keys() & {"artist", "listener", "event", "count"})


def _layouts() -> Iterator[str]:
    """The fullest first. All of a file's times are alike, so "PM Dawn" keep their name."""
    for day, part, half, zone in product((_DATE, ""), (_PART, ""), (_HALF, ""), (_ZONE, "")):
        spelled = f"{day}{_CLOCK}{part}{half}{zone}" + (f"|{_OTHER_TIMES}" if day else "")
        time = rf'["\[(]?(?P<time>{spelled})["\])]?'
        yield rf"^\s*{time}(?:{_BETWEEN}|$)(?P<text>.*)"
        if day:
            yield rf"^(?P<text>.+?)(?:\s*[,;|\t]\s*|\s+[-@]\s|\s(?:\B)){time}\s*$"


def _matched(headings: Collection[str], options: Options) -> dict[str, str]:
    own = min(filter(_HEADING.fullmatch, headings), default=None)
    return ({"title": own} if own else {}) | columns.matched(headings, options)


def _are_songs(texts: list[str]) -> bool:
    """Any program's log has times too, and a column of titles may hold nothing more."""
    said = [text for text in map(stream_titles.understood, texts) if text]
    songs = [text for text in said if not isinstance(text, str) or stream_titles.is_divisible(text)]
    return 3 * len(songs) >= len(said) > 0 and not any(map(_LEVEL.match, texts))


def _cell_of_songs(matches: list[re.Match[str]]) -> str | None:
    """The pattern of the song within what is not the time: all of it, or one of its cells."""
    texts = [match["text"].strip() for match in matches]
    if not _are_songs([text for text in texts if text]):
        return None
    around = matches[0].string.replace(matches[0]["text"], "")
    mark = next((mark for mark in "\t;|," if mark in around), "")
    if not mark or len(texts) < 2 or any(map(stream_titles.is_record, texts)):
        return _WHOLE
    # A mark before a space belongs to the text, as in "Zola, Mira".
    cell = rf'"(?:[^"]|"")*"|(?:[^{mark}]|[{mark}] )*'
    if 10 * sum(re.sub(cell, "", text, count=1) == "" for text in texts) > len(texts):
        return _WHOLE
    for place in range(_MOST_CELLS):
        pattern = rf"^(?:(?:{cell})[{mark}]){{{place}}}({cell})"
        cells = (found[1] for text in texts if (found := re.match(pattern, text)))
        if 3 * sum(map(stream_titles.is_divisible, cells)) > 2 * len(texts):
            return pattern
    return _WHOLE if mark in "\t|" else None  # these part artist and title, too


def _table(sheet: sheets.Sheet, found: dict[str, str], options: Options) -> Iterator[Batch]:
    for rows in sheet.frames({ours: name for ours, name in found.items() if ours in _USED}):
        yield _uncut(columns.shaped(FORMAT, "plays", rows).rows, options)


def _uncut(rows: pl.DataFrame, options: Options) -> Batch:
    if "station" not in rows:
        rows = rows.with_columns(station=pl.lit(options.where()))
    return Batch(FORMAT, "plays", rows.rename({"title": "stream_title"}))


def _lines(source: Source, layout: str, cell: str) -> pl.DataFrame:
    text = pl.col("text").str.strip_chars()
    rows = pl.concat(pl.DataFrame({"text": lines}) for lines in source.blocks())
    rows = rows.with_row_index("line", 1).filter(text != "")
    rows = rows.with_columns(text.str.extract_groups(layout), written=text).unnest("text")
    rows = rows.with_columns(text.str.extract(cell).fill_null(text))
    quoted = text.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"')
    return rows.select(
        "written",
        pl.col("line").cast(pl.Int64),
        pl.col("time").str.replace(rf"^(.{{6,}}?)[,;|\t]\s*({_CLOCK})", "$1 $2"),
        stream_title=pl.coalesce(quoted, text),
        problem=pl.when(text.is_null()).then(pl.lit("not a log line")),
    )


def _dated(rows: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Times of day, from the date on a line above or that the user names, and on past midnight."""
    clock, time = times.Clock(options.date_order), pl.col("time")
    heading = pl.when(time.is_null()).then(pl.col("written").str.strip_chars("-=#*[]: \t"))
    headings = rows.select(heading).to_series()
    named = times.written(pl.lit(clock.read(headings, rows["line"])["time"]))
    start = re.match(r"\s*(\d{4}-\d\d-\d\d)", options.start or "")
    rows = rows.with_columns(day=pl.when(headings.str.contains(r"\D")).then(named.str.head(10)))
    dated = pl.col("day").is_not_null()
    day = pl.col("day").forward_fill().fill_null(pl.lit(start and start[1], pl.String))
    rows = rows.with_columns(day, is_heading=dated, part=dated.cum_sum()).remove("is_heading")
    if rows.filter(time.is_not_null())["day"].has_nulls():
        raise SkywaveError("Its times have no dates: give the first day with --start 2024-03-01.")
    read = clock.read(rows["day"] + " " + rows["time"], rows["line"]).with_columns(rows["part"])
    days = time.forward_fill().diff().lt(-DAY // 2).fill_null(False).cum_sum().over("part")
    written = read.select(time=times.written(time + days.cast(pl.Int64) * DAY, pl.col("floating")))
    return rows.with_columns(written["time"].fill_null(rows["time"])).drop(
        "day", "is_heading", "part"
    )
