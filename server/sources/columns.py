"""Any table: Skywave's own five, and others through common header names or a mapping."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from graph.errors import SkywaveError
from graph.records import COLUMNS, Kind
from profiles.decay import DAY, SECOND
from profiles.stream_titles import is_record
from server.sources import extras, numbers, sheets, times
from server.sources.batch import Batch, Options, as_list, from_records, joined
from server.sources.charsets import UNDECODED
from server.sources.files import Source

# Each of our columns and its usual headings, the best first.
_USUAL = {
    "listener": "listener listenerid listenerkey user userid username member",
    "station": "station stationuuid stationid stationkey channel callsign radio",
    "name": "name stationname",
    "artist": "artist artistname artists artistnames trackartist performer creator interpret "
    "kunstler artiste artista artiest wykonawca исполнитель",
    "title": "title tracktitle trackname songtitle songname track song titel titre titulo titolo",
    "time": "time uts datetime timestamp starttime start startedat playedat listenedat "
    "airedat airtime timeplayed utctime timeutc zeitstempel horodatage uhrzeit zeit heure hora",
    "date": "date day playdate airdate dateplayed datum fecha",
    "end": "endtime end endedat",
    "seconds": "seconds duration length durationseconds durations secs playtime listeningtime "
    "dauer duree",
    "milliseconds": "milliseconds durationms trackdurationms msplayed",
    "count": "count playcount plays listens scrobbles trackplaycount",
    "event": "event action",
    "tag": "tag",
    "tags": "tags genres genre",
    "weight": "weight",
    "path": "path filepath location file filename",
    "album": "album albumname albumtitle",
    "category": "category categoryname rotation",
    "url": "url streamurl stream",
    "country": "country countrycode",
    "language": "language",
    "timezone": "timezone tz",
    "description": "description",
    "votes": "votes",
}
# Exportify writes its headers in its user's language.
_EXPORTIFY = {
    "artist": "Künstlername(n)|Nombre(s) del artista|Nom(s) de l'artiste|Nome dell'artista|"
    "Naam van artiest|Nome(s) do artista|Artistens namn|Sanatçı Adı|Όνομα/τα καλλιτέχνη|"
    "أسماء الفنانين|アーティスト名|艺人名称|藝人名稱|Artist 名",
    "title": "Nombre de la canción|Nom du titre|Nome della traccia|Nummernaam|Nome da faixa|"
    "Låtens namn|Parça Adı|Όνομα κομματιού|اسم الأغنية|トラック名|曲目名称|曲目名稱|歌名",
    "milliseconds": "Track-Dauer (ms)|Duración de la canción (ms)|Durée du titre (ms)|"
    "Durata della traccia (ms)|Nummerduur (ms)|Duração da faixa (ms)|Låtlängd (ms)|"
    "Parça Süresi (ms)|Διάρκεια κομματιού (ms)|مدة الأغنية (بالمللي ثانية)|"
    "トラックの長さ（ミリ秒）|曲目时长（毫秒）|曲目長度（毫秒）|曲目時長（毫秒）",
}
_HEADINGS = {
    name: usual.split() + [sheets.heading(h) for h in _EXPORTIFY.get(name, "").split("|") if h]
    for name, usual in _USUAL.items()
}
_OF_STREAMS = re.compile(r"stream|streamurl|stationuuid|urlresolved|bitrate|codec")
_OF_STATIONS = re.compile(
    r"frequency|homepage|website|logo(url)?|favicon|city|state|region|format|id"
    r"|clicks|clickcount|(geo)?(lat(itude)?|lo?ng?(itude)?)"
)
_STREAM_ADDRESS = re.compile(r"(?i)://\S*(:\d{4}/|\.(mp3|aac|ogg|pls|m3u8?)\b|stream|icecast)")
_OF_PEOPLE = re.compile(
    r".*(e?mail|phone|telefon|mobile|birth|passw|postcode|salary).*|tel|dob|age|gender|zip"
    r"|(first|last|sur|full|given|family|user)name|user|member|listener"
)
_TELLING = "listener", "station", "artist", "title", "tag", "tags", "time", "date", "end", "event"
"""Rows that agree in these are duplicates."""
_ROWS_JUDGED = 5000
_PART_OF_A_DAY = r"[1-9]\d?[:h]\d\d|:[1-9]|:0[1-9]|\d{9}|^\d*[.,]\d+$| \d\d?\.\d\d|(?i)\d ?[ap]m"
_MOMENT = r"\d[-./]\d+[-./]\d+.\d\d?:\d\d|^1\d{9}(\d{3})?$"
_CLOCK_ONLY = r"(?i)^\s*\d\d?[:.h]\d\d([:.]\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*[a-z]*$"


def matched(headings: Collection[str], options: Options) -> dict[str, str]:
    """Our column names, each with the heading that stands for it."""
    if unknown := options.columns.keys() - _HEADINGS.keys() - extras.HEADINGS.keys():
        raise SkywaveError(f"Skywave has no column {min(unknown)!r}: use {', '.join(_HEADINGS)}.")
    mapped = {ours: sheets.heading(theirs) for ours, theirs in options.columns.items()}
    free = set(headings) - set(mapped.values())
    found = {
        ours: name for ours, usual in _HEADINGS.items() for name in reversed(usual) if name in free
    } | {ours: name for ours, name in mapped.items() if name in headings}
    if "name" in found and "artist" in found and "title" not in found:
        found["title"] = found.pop("name")
    elif found.get("name") == "stationname" and found.keys() & {"artist", "listener"}:
        found.setdefault("station", found.pop("name"))
    if "itemid" in free and not found.keys() & {"station", "artist", "title"}:
        found["station"] = "itemid"  # in a recommender's table; a playout log numbers its tracks so
    if found.get("time") == "time" and "time" not in mapped and {"plays", "lastplayed"} <= free:
        found.setdefault("seconds", found.pop("time"))  # a playlist from iTunes or Apple's Music
    return found


def _lists_stations(
    found: dict[str, str], headings: Collection[str], options: Options, text: str
) -> bool:
    """Stations are public, and nearly any table has a column `name`."""
    if options.kind == "stations" or options.columns.keys() & {"station", "name", "url"}:
        return True
    if "url" in found and any(map(_OF_STREAMS.fullmatch, headings)):
        return True
    if any(map(_OF_PEOPLE.fullmatch, headings)):
        return False
    if found.get("station", "itemid") != "itemid" or found.get("name") == "stationname":
        return True
    ours = {heading for name, heading in found.items() if name in (*COLUMNS["stations"], "tag")}
    fitting = (h for h in headings if _OF_STREAMS.fullmatch(h) or _OF_STATIONS.fullmatch(h))
    foreign = set(headings) - {*ours, *fitting, ""}
    if not foreign or "url" not in found:
        return not foreign
    foreign -= {"note", "notes", "comment", "comments", "remarks"}
    # A shop's list has names, addresses and descriptions too.
    telling = found.keys() & {"tag", "tags", "country", "language", "timezone", "votes"}
    return len(foreign) < max(len(telling), 1) or 2 * len(_STREAM_ADDRESS.findall(text)) >= max(
        text.count("://"), 1
    )


def _not_understood(header: Iterable[str], found: Mapping[str, str]) -> list[str]:
    return [cell for cell in header if sheets.heading(cell) not in ("", *found.values())]


def _listed(cells: Iterable[str]) -> str:
    return ", ".join(" ".join(cell.split()) for cell in cells).replace(UNDECODED, "?")[:300]


def _lacking(
    name: str, header: Collection[str], found: Mapping[str, str], why: str = ""
) -> SkywaveError:
    cause = f"{why}No column was understood as the {name}."
    if others := _not_understood(header, found):
        cause += f" Not understood: {_listed(others)}. Name its column with --column {name}=HEADER."
    return SkywaveError(cause)


def kind_of(
    columns: dict[str, str], header: Collection[str], options: Options, text: str = ""
) -> Kind:
    """From the `matched` columns, the table's whole header, and the beginning of its `text`."""
    has = set(columns).intersection
    timed, station = has({"time", "date", "end"}), has({"station"}) or options.station
    if has({"listener"}) and (has({"artist"}) or station):
        return "listens"
    if has({"tag"}) and has({"station", "artist"}) and not has({"name", "url"}):
        return "tags"
    if has({"artist"}):
        if has({"path"}) and not timed and station:
            return "library"
        if options.listener and not (has({"station"}) and options.station):
            return "listens"
        if has({"count", "event"}):
            raise SkywaveError("It needs a listener: say whose history this is with --listener.")
        if timed and has({"title"}):
            if station:
                return "plays"
            raise SkywaveError("Say whose plays these are, with --station or --listener.")
        if has({"tags"}) and not (station or timed):
            return "tags"
        if timed or station:
            why = "A station's plays need a time and a title, and its library a path. "
            raise _lacking("title" if timed else "time", header, columns, why)
        whose = "--station or --listener" if has({"path"}) else "--listener"
        raise SkywaveError(f"This is a list of artists or tracks: say whose, with {whose}.")
    if has({"station"}) and options.listener and not has({"name", "url", "title"}):
        return "listens"
    if (
        has({"station", "name"}) and not (has({"listener", "title", "count", "event"}) or timed)
    ) or (has({"name"}) and has({"url"})):
        if _lists_stations(columns, list(map(sheets.heading, header)), options, text):
            return "stations"
        raise SkywaveError(
            "Its columns do not look like a list of stations, which everybody would see. "
            "If it is one, say which column names them with --column name=Name."
        )
    if has({"station"}) and not has({"title"}):
        raise _lacking("listener", header, columns, "It needs a listener, or --listener. ")
    if has({"title"}) and timed and not station:
        why = 'A station\'s log of "Artist - Title" needs --station, and any other an artist. '
        raise _lacking("artist", header, columns, why)
    raise _lacking("artist" if has({"title", "album"}) or timed else "station", header, columns)


def on_date(name: str) -> pl.Expr:
    """The column `date` with that column's time of day; null where it holds anything else."""
    # A workbook gives a day as its midnight, and a time of day as a moment in 1899.
    day = pl.col("date").str.strip_chars().str.strip_suffix(" 00:00:00")
    clock = pl.col(name).str.replace(r"^1899-12-3[01] ", "").str.strip_chars()
    # Saved without their formats, they are a count of days and a part of one.
    day = pl.coalesce(times.day_of_serial(day.cast(pl.Int32, strict=False)), day)
    part = clock.str.replace(",", ".").str.extract(r"^(0|0\.[0-9]|0\.[0-9]{3,})$").cast(pl.Float64)
    moment = ((part * DAY / SECOND).round() * SECOND).cast(pl.Int64).cast(pl.Datetime("ms"))
    clock = pl.coalesce(moment.dt.to_string("%H:%M:%S"), clock)
    return pl.when(clock.str.contains(_CLOCK_ONLY)).then(day + " " + clock)


def _with_records_uncut(rows: pl.DataFrame) -> pl.DataFrame:
    """A program that cuts stream titles at their dash takes `text="Blue" ...` for a title."""
    titles = rows["title"].cast(pl.String)
    suspects = titles.filter(
        titles.str.contains('="', literal=True) & (titles.str.len_chars() < 2000)
    )
    if not (records := list(filter(is_record, suspects.unique()))):
        return rows
    record = pl.col("title").is_in(records)
    whole = pl.concat_str("artist", "title", separator=" - ", ignore_nulls=True)
    return rows.with_columns(
        pl.when(~record.fill_null(False)).then(pl.col("artist", "title")).name.keep(),
        stream_title=pl.when(record).then(whole),
    )


def shaped(format: str, kind: Kind, rows: pl.DataFrame) -> Batch:
    """A batch from columns under our names, with those that come in two parts put together."""
    if "milliseconds" in rows and "seconds" not in rows:
        seconds = (numbers.milliseconds(rows["milliseconds"]) / 1000).cast(pl.String)
        rows = rows.with_columns(seconds=seconds.fill_null(rows["milliseconds"]))
    if "date" in rows:
        for name in {"time", "end"}.intersection(rows.columns):
            rows = rows.with_columns(pl.coalesce(on_date(name), name).alias(name))
        if "time" not in rows and "end" not in rows:
            rows = rows.rename({"date": "time"})
    if "time" in rows:
        rows = rows.drop("end", strict=False)
    if "tags" in rows and kind in ("listens", "plays"):
        rows = rows.rename({"tags": "genres"})
    if kind == "plays" and "artist" in rows and "title" in rows:
        rows = _with_records_uncut(rows)
    if kind == "stations" and "tag" in rows and "tags" not in rows:
        rows = rows.rename({"tag": "tags"})
    if kind == "tags" and "tag" not in rows:
        rows = rows.with_columns(tag=pl.col("tags").str.replace_all(",", ";").str.split(";"))
        rows = rows.explode("tag", empty_as_null=True)
    return Batch(format, kind, rows)


def read(source: Source, options: Options) -> Iterator[Batch] | None:
    sheet = sheets.best_header(source, lambda headings: len(matched(headings, options)))
    if sheet is None:
        return None
    found = matched(sheet.names, options)
    if absent := [
        name for name in options.columns.values() if sheets.heading(name) not in sheet.names
    ]:
        raise SkywaveError(f"It has no column {absent[0]!r}.")
    if len(found) == 1 and (source.siblings or (sheet.header_line > 1 and len(sheet.header) > 1)):
        return None  # one familiar word somewhere in a text
    if repeated := [name for name in found.values() if sheet.names.count(name) > 1]:
        raise SkywaveError(f"Two columns are called {repeated[0]!r}: rename one.")
    kind = kind_of(found, sheet.header, options, source.head)
    return _batches(sheet, kind, found, options)


def _used(
    kind: Kind, found: dict[str, str], headings: Collection[str], options: Options
) -> dict[str, str]:
    useful = {*COLUMNS[kind], "tags", "tag", "date", "end", "milliseconds"}
    useful |= {"category"} if kind == "library" else set()
    used = {ours: name for ours, name in found.items() if ours in useful}
    return used | (extras.matched(headings, options) if kind == "stations" else {})


def _judged(
    kind: Kind, found: dict[str, str], header: Collection[str], rows: pl.DataFrame, options: Options
) -> tuple[str, ...]:
    """Notes on the columns that are not used. Refuses a table that makes no sense without them.

    `rows` are its first, with those columns under `?` and their heading.
    """
    if not (unused := _not_understood(header, found)):
        return ()
    notes: tuple[str, ...] = (f"Columns not used: {_listed(unused)}.",)
    if options.columns or kind in ("stations", "library") or rows.is_empty():
        return notes

    def holding(pattern: str) -> list[str]:
        cells = ((cell, rows[f"?{sheets.heading(cell)}"]) for cell in unused)
        return [cell for cell, texts in cells if 2 * texts.str.contains(pattern).sum() > len(rows)]

    told = rows.select(name for name in _TELLING if name in rows and name in found)
    if kind == "plays":
        told = told.drop("artist", "title")
    apart = told.hstack(rows.select(pl.col(r"^\?.*$"))).n_unique()
    dated = told.select(pl.col("^(time|end|date)$"))
    clocked = any(texts.str.contains(_PART_OF_A_DAY).any() for texts in dated)
    if (
        dated.width
        and not clocked
        and (clocks := holding(r"^(1899-12-3[01] )?\d\d:\d\d|(?i)\d ?[ap]m$"))
    ):
        raise _lacking("time", clocks, {}, "Its dates have no time of day. ")
    if kind != "plays" and not clocked and 2 * told.n_unique() <= apart and apart > 3:
        lacks = [name for name in ("title", "time") if name not in found]
        name = "time" if "artist" not in found or not lacks else lacks[0]
        raise _lacking(name, header, found, "Most of its rows would be taken for duplicates. ")
    if kind == "listens" and "artist" in found and "title" not in found:
        notes += (
            "The rows name artists alone. Name a column of titles with --column title=HEADER.",
        )
    if kind == "listens" and not dated.width and (stamps := holding(_MOMENT)):
        notes += (
            f"The rows are undated. If {_listed(stamps[:1])} says when each was heard, "
            "name it with --column time=HEADER.",
        )
    return notes


def _in_seconds(batch: Batch, found: dict[str, str]) -> Batch:
    """Tracks do not last eight hours: such a column without a unit is in milliseconds."""
    if (
        found.get("seconds") not in ("duration", "length")
        or "title" not in found
        or "count" in found
    ):
        return batch
    texts = batch.rows["seconds"]
    values = texts.cast(pl.Float64, strict=False)
    if 2 * (values > 30_000).sum() <= texts.count():
        return batch
    rows = batch.rows.with_columns((values / SECOND).cast(pl.String).fill_null(texts))
    return replace(batch, rows=rows, notes=(*batch.notes, "Lengths were read as milliseconds."))


def _batches(
    sheet: sheets.Sheet, kind: Kind, found: dict[str, str], options: Options
) -> Iterator[Batch]:
    found = _used(kind, found, sheet.names, options)
    others = {f"?{name}": name for name in sheet.names if name and name not in found.values()}
    first = next(sheet.frames(found | others, most=_ROWS_JUDGED), None) if others else None
    notes = _judged(kind, found, sheet.header, pl.DataFrame(first), options)
    yield replace(from_records(kind, kind, []), notes=notes)
    for rows in sheet.frames(found):
        if kind == "listens" and "station" not in rows and options.station and "listener" in rows:
            rows = rows.with_columns(station=pl.lit(options.station))
        yield _in_seconds(shaped(kind, kind, rows), found)


def from_objects(kind: Kind, objects: Iterable[object], found: dict[str, str]) -> Batch:
    """Rows given as JSON objects. `found` has the key for each of our columns."""

    def record(given: object) -> dict[str, object]:
        if not isinstance(given, dict):
            return {"problem": "not an object"}
        cells = {ours: given[key] for ours, key in found.items() if key in given}
        return cells | ({"tags": joined(cells["tags"])} if "tags" in cells else {})

    return shaped(kind, kind, from_records(kind, kind, map(record, objects)).rows)


def read_json(source: Source, options: Options) -> list[Batch] | None:
    if source.siblings:  # a service's export holds much else about its user
        return None
    objects = as_list(source.document)
    keys = {key for given in objects if isinstance(given, dict) for key in given}
    spelled = {sheets.heading(key): key for key in sorted(keys)}
    if len(found := matched(spelled, options)) < 2:
        return None
    header = list(spelled.values())[: sheets.MAX_COLUMNS]
    kind = kind_of(found, header, options, source.head)
    found = _used(kind, found, spelled, options)
    wanted = found | {
        f"?{name}": name for name in map(sheets.heading, _not_understood(header, found))
    }
    first = (
        {ours: given.get(spelled[name]) for ours, name in wanted.items()}
        for given in objects[:_ROWS_JUDGED]
        if isinstance(given, dict)
    )
    notes = _judged(kind, found, header, from_records(kind, kind, first).rows, options)
    batch = from_objects(kind, objects, {ours: spelled[name] for ours, name in found.items()})
    return [_in_seconds(replace(batch, notes=notes), found)]
