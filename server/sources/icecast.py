"""What an Icecast server played: `playlist.log` and `status-json.xsl`."""

import re
from collections.abc import Iterator
from typing import Any

import orjson
import polars as pl

from graph.errors import SkywaveError
from profiles.stream_titles import unescaped
from server.sources import charsets, documents, visits
from server.sources.batch import DUPLICATE, Batch, Options, as_list, dig, from_records
from server.sources.files import Source
from server.sources.log_lines import STAMP, matches, starts_like

_PLAYED = rf"^(?P<time>{STAMP})\|(?P<mount>[^|]*)\|[^|]*\|(?P<label>[^\r\n]*)"
_TEXTS = "listenurl", "server_name", "server_description", "genre", "artist", "title"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?|true|false")
_MEMBER = re.compile(
    r'(?s)"(?P<key>(?:[^"\\]|\\.?)*+)(?:"|$)'
    r"(?::\s*+(?P<bare>[-+.\d][-+.\deE]*+|(?i:true|false))\s*+(?=[,}]))?"
)


def read_playlist_log(source: Source, options: Options) -> Iterator[Batch] | None:
    return _plays(source, options) if starts_like(source, _PLAYED) else None


def _plays(source: Source, options: Options) -> Iterator[Batch]:
    # Each encoder's bytes are logged as they came, into the same file.
    by_line = not options.encoding and not source.encoding.startswith(
        ("utf-16", "utf-32", "utf-8-")
    )
    for rows in matches(source, _PLAYED, "latin-1" if by_line else None):
        titles = {
            label: unescaped(charsets.decoded(label.encode("latin-1")) if by_line else label)
            for label in rows["label"].drop_nulls().unique()
            if "&" in label or not label.isascii()
        }
        rows = rows.with_columns(stream_title=pl.col("label").replace(titles))
        # Encoders send the title that is playing again and again.
        resent = pl.col("label").eq(pl.col("label").shift().over("mount"))
        rows = rows.with_columns(
            pl.col("problem").fill_null(pl.when(resent).then(pl.lit(DUPLICATE)))
        )
        yield Batch("icecast-playlist", "plays", visits.with_stations(rows, options))
    if by_line:
        source.encoding = "utf-8 or another, by line"


def parse_status(text: str) -> Any:
    """The reply of `status-json.xsl`, with its texts as they were written.

    Icecast 2.4 leaves unquoted whatever looks like a number or a truth value, even `1.` or `-`.
    """

    def quoted(found: re.Match[str]) -> str:
        if not found["bare"] or (found["key"] not in _TEXTS and _NUMBER.fullmatch(found["bare"])):
            return found[0]
        return f'"{found["key"]}":"{found["bare"]}"'

    try:
        return documents.parsed(_MEMBER.sub(quoted, text))
    except orjson.JSONDecodeError as error:
        raise SkywaveError("Icecast's status is not valid JSON.") from error


def status(reply: Any, options: Options, now: int | None = None) -> list[Batch]:
    """The live mounts as stations; given `now`, also what each is playing, as of then.

    Icecast does not say when a track began, so a poller should keep only changes of title.
    """
    stations, plays = [], []
    for mount in as_list(dig(reply, "icestats", "source")):
        url, name, about, genre = (_word(dig(mount, field)) for field in _TEXTS[:4])
        host, _, path = url.partition("://")[2].partition("/")
        key = visits.station_of(path, options)
        public = not re.match(r"(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])(:|$)", host)
        stations.append(
            {
                "station": key,
                "name": None if name in ("Unspecified name", "no name") else name,
                "description": None if about == "Unspecified description" else about,
                "tags": None if genre.lower() in ("various", "misc", "unspecified") else genre,
                "url": url if public else None,
            }
        )
        plays.append({"station": key, "stream_title": shown_title(mount), "time": now})
    listed = from_records("icecast-status", "stations", stations, counted=now is None)
    return [listed] if now is None else [listed, from_records("icecast-status", "plays", plays)]


def shown_title(mount: Any) -> str:
    """Joined as the log joins them, so that both give the same play."""
    artist, title = (_word(dig(mount, field)) for field in ("artist", "title"))
    return f"{artist} - {title}" if artist else title


def _word(value: Any) -> str:
    if value is None:
        return ""
    return unescaped(value) if isinstance(value, str) else orjson.dumps(value).decode()


def read_status(source: Source, options: Options) -> list[Batch] | None:
    if not re.match(r'\s*\{\s*"icestats"', source.head):
        return None
    return status(parse_status(source.text), options)
