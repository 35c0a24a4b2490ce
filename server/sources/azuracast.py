"""AzuraCast: now playing, and the history and listener reports as JSON or CSV."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from profiles import stream_titles
from server.sources import categories, columns, numbers, sheets, visits
from server.sources.batch import Batch, Noise, Options, as_list, dig, from_records, number
from server.sources.files import Source

MAX_PLAY_SECONDS = 6 * 3600
"""The last title of a live show is given the whole silence after it as its duration."""
_LISTENER_COLUMNS = {
    "address": "ip",
    "agent": "useragent",
    "mount": "mountname",
    "time": "starttime",
    "seconds": "secondsconnected",
    "robot": "deviceisbot",
}


def _play(entry: Any, station: str) -> dict[str, Any]:
    song, seconds = dig(entry, "song"), number(dig(entry, "duration"))
    artist, title = dig(song, "artist"), dig(song, "title")
    named = {"artist": artist, "title": title}
    # AzuraCast cuts what a live or a relayed stream shows at a dash, whatever it holds.
    if not artist or dig(entry, "streamer") or stream_titles.is_record(str(title)):
        whole = f"{artist} - {title or ''}" if artist else title or dig(song, "text")
        named = {"stream_title": whole}
    hidden = dig(entry, "is_visible") is False or number(dig(entry, "played_at")) == 0
    filler = hidden or categories.named(str(dig(entry, "playlist")))
    known_length = seconds is not None and 0 < seconds <= MAX_PLAY_SECONDS
    return {
        "station": station,
        "time": dig(entry, "played_at"),
        **named,
        "seconds": seconds if known_length else None,
        "genres": dig(song, "genre"),
        "problem": Noise.NOT_A_TRACK if filler else None,
    }


def now_playing(reply: Any, options: Options) -> list[Batch]:
    """From `/api/nowplaying`, for one station or all. A station's key is its shortcode."""
    entries = as_list(reply)
    stations, plays = [], []
    for entry in entries:
        station = dig(entry, "station")
        code = str(dig(station, "shortcode") or "")
        key = options.mounts.get(code) or (len(entries) == 1 and options.station) or code
        details = {name: dig(station, name) for name in ("name", "description", "timezone")}
        stations.append({"station": key, "url": dig(station, "listen_url"), **details})
        aired = as_list(dig(entry, "now_playing")) + as_list(dig(entry, "song_history"))
        plays += [_play(play, key) for play in aired]
    return [
        from_records("azuracast-nowplaying", "stations", stations, counted=False),
        from_records("azuracast-nowplaying", "plays", plays),
    ]


def _rows(reply: Any) -> list[Any]:
    """A report is a bare list, or a page of one."""
    return as_list(reply["rows"] if isinstance(reply, dict) and "rows" in reply else reply)


def history(reply: Any, options: Options) -> Batch:
    """From `/api/station/{id}/history`."""
    plays = (_play(entry, options.where()) for entry in _rows(reply))
    return from_records("azuracast-history", "plays", plays)


def listeners(reply: Any, options: Options) -> Batch:
    """From `/api/station/{id}/listeners?unique=false`."""
    connections = [
        {
            "address": dig(entry, "ip"),
            "agent": dig(entry, "user_agent"),
            "mount": dig(entry, "mount_name"),
            "time": dig(entry, "connected_on"),
            "seconds": dig(entry, "connected_time"),
            "problem": Noise.ROBOT if dig(entry, "device", "is_bot") else None,
        }
        for entry in _rows(reply)
    ]
    return _visits(from_records("", "listens", connections).rows, options)


def _visits(rows: pl.DataFrame, options: Options) -> Batch:
    absent = [name for name in (*_LISTENER_COLUMNS, "problem") if name not in rows]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    rows = rows.with_columns(pl.col(_LISTENER_COLUMNS.keys()).str.strip_chars())
    whole = numbers.numbers(rows["seconds"], whole=True).cast(pl.String)
    rows = rows.with_columns(seconds=whole.fill_null(rows["seconds"]).str.strip_suffix(".0"))
    robot = pl.when(pl.col("robot").str.to_lowercase() == "true").then(pl.lit(Noise.ROBOT))
    rows = rows.with_columns(pl.col("problem").fill_null(robot))
    # A report covers one station, and names its mounts only for display.
    one_station = replace(options, station=options.where(), mounts={})
    batch = visits.listens("azuracast-listeners", rows, one_station)
    return replace(batch, rows=batch.rows.drop("mount", strict=False))


def read_json(source: Source, options: Options) -> list[Batch] | None:
    first = next(iter(_rows(source.document)), None)
    keys = first.keys() if isinstance(first, dict) else set()
    if keys >= {"station", "now_playing"}:
        return now_playing(source.document, options)
    if keys >= {"played_at", "song"} and isinstance(dig(first, "song"), dict):
        return [history(source.document, options)]
    return [listeners(source.document, options)] if keys >= {"ip", "connected_on"} else None


def read_csv(source: Source, options: Options) -> Iterable[Batch] | None:
    if sheet := sheets.with_headings(source, ("ip", "starttime", "secondsconnected")):
        return (_visits(rows, options) for rows in sheet.frames(_LISTENER_COLUMNS))
    if sheet := sheets.with_headings(source, ("date", "time", "delta", "track", "artist")):
        found = {"date": "date", "time": "time", "artist": "artist", "title": "track"}
        found |= {name: name for name in ("playlist", "streamer") if name in sheet.names}
        return (_timeline(rows, options.where()) for rows in sheet.frames(found))
    return None


def _timeline(rows: pl.DataFrame, station: str) -> Batch:
    """The report has no mark on a jingle but the name of its playlist."""
    absent = [name for name in ("playlist", "streamer", "problem") if name not in rows]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    fillers = list(filter(categories.named, rows["playlist"].drop_nulls().unique()))
    filler = pl.when(pl.col("playlist").is_in(fillers)).then(pl.lit(Noise.NOT_A_TRACK))
    artist, streamer = (
        pl.col(n).str.strip_chars().replace("", None) for n in ("artist", "streamer")
    )
    uncut = artist.is_null() | streamer.is_not_null()  # as a poll reads it
    whole = pl.concat_str(artist, "title", separator=" - ", ignore_nulls=True)
    rows = rows.with_columns(
        pl.when(~uncut).then(pl.col("artist", "title")).name.keep(),
        station=pl.lit(station),
        stream_title=pl.when(uncut).then(whole),
        problem=pl.coalesce("problem", filler),
    )
    return columns.shaped("azuracast-history", "plays", rows)
