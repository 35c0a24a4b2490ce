"""M3U, PLS, XSPF and JSPF: lists of streams become stations, and others lists of tracks."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from graph.errors import SkywaveError
from profiles.names import fold
from server.sources.batch import DUPLICATE, Batch, Noise, Options, as_list, dig, from_records
from server.sources.files import Source
from server.sources.tracklists import split_label, tracklist
from server.sources.validation import USUAL_MAX_CHARACTERS, station_key

FORMATS = "m3u", "m3u8", "pls", "xspf", "jspf"
_AUDIO = re.compile(r"(?i)\.(mp3|flac|ogg|oga|opus|m4a|aac|wav|aiff?|wma|ape|wv|mp4)$")
STREAM_ADDRESS = re.compile(r"(?i)(https?|mms[ht]?|rt[sm]ps?|icyx?)://")
_MIRROR = re.compile(r"(?i)\([^()]*(#\d|\d\s?k)[^()]*\)")
_TRACK_NUMBER = re.compile(r"^\d{1,3}(?:-\d\d)?(?:\s*[-._]\s*|$)|^0\d\s+")


@dataclass
class _Entry:
    line: int
    location: str = ""
    label: str = ""
    artist: str = ""
    seconds: float = 0
    album: str | None = None
    genres: str | None = None
    station: str | None = None

    @property
    def is_stream(self) -> bool:
        if not STREAM_ADDRESS.match(self.location) or self.seconds > 0:
            return False
        # A song on the web is named in its address.
        path = unquote(self.location).partition("://")[2].partition("/")[2].partition("?")[0]
        artist, title = (self.artist, self.label) if self.artist else split_label(self.label)
        named = artist and title and artist != title and fold(title)[:12] in fold(path)
        return not (
            named and _AUDIO.search(path) and (self.artist or fold(artist or "") in fold(path))
        )

    def as_track(self) -> dict[str, Any]:
        path = self.location
        if path.lower().startswith("file:"):
            path = re.sub(r"(?i)^file:(//(localhost)?)?(/(?=[a-z]:))?", "", unquote(path))
        elif (
            not STREAM_ADDRESS.match(path)
            and " " not in path
            and re.search(r"%(20|[C-F][0-9A-F]%)", path)
        ):
            path = unquote(path)
        *folders, file = re.split(r"[/\\]", path)
        artist, title = (
            (self.artist, self.label) if self.artist else split_label(_AUDIO.sub("", self.label))
        )
        if not artist:
            stem = _AUDIO.sub("", file)
            artist, in_name = split_label(_TRACK_NUMBER.sub("", stem))
            if title and title not in (stem, in_name):
                artist = artist if fold(title) == fold(in_name or "") else None
            else:
                title = in_name
            if not artist and _TRACK_NUMBER.match(stem) and len(folders) > 1:  # Artist/Album/01
                artist = None if re.match("(?i)various|compilations", folders[-2]) else folders[-2]
        return {
            "line": self.line,
            "artist": artist,
            "title": title,
            "path": path,
            "seconds": self.seconds if self.seconds > 0 else None,
            "album": self.album,
            "genres": self.genres,
            "problem": Noise.STREAM if self.is_stream else None,
        }


def _batches(format: str, entries: list[_Entry], options: Options) -> list[Batch]:
    if entries and 2 * sum(entry.is_stream for entry in entries) <= len(entries):
        return [tracklist(format, (entry.as_track() for entry in entries), options)]
    stations, seen = [], set()
    for entry in entries:
        name = entry.label or entry.location.partition("://")[2].strip("/;")
        row = {"line": entry.line, "name": name, "url": entry.location, "tags": entry.genres}
        row["station"] = entry.station or station_key(name, entry.location)
        plain = fold(_MIRROR.sub("", name[:USUAL_MAX_CHARACTERS]))
        if not STREAM_ADDRESS.match(entry.location):
            row["problem"] = "not a stream's address"
        elif plain in seen and format == "pls":  # a station's own file lists its mirrors
            row["problem"] = DUPLICATE
        seen.add(plain)
        stations.append(row)
    return [from_records(format, "stations", stations)]


def _seconds(text: object, per_second: int = 1) -> float:
    found = re.match(r"\s*\d{1,9}(\.\d+)?", str(text))
    return float(found[0]) / per_second if found else 0


def read_m3u(source: Source, options: Options) -> list[Batch] | None:
    first = [line.strip() for line in source.head.splitlines()[:20] if line.strip()]
    marked = any(line.upper().startswith(("#EXTM3U", "#EXTINF")) for line in first)
    bare = [line for line in first if not line.startswith("#")]
    if not marked and not (
        bare and all(_AUDIO.search(at) or STREAM_ADDRESS.match(at) for at in bare)
    ):
        return None
    entries, entry = [], _Entry(0)
    for number, line in source.lines():
        directive, _, value = line.partition(":")
        match directive.upper():
            case "#EXTINF":
                # Attributes before the label may hold commas of their own.
                entry.label = re.sub(r'^(?:[^,"]|"[^"]*")*,?', "", value, count=1).strip()
                entry.seconds = _seconds(value)
            case "#EXTGENRE":
                entry.genres = value
            case "#RADIOBROWSERUUID":
                entry.station = value.strip()
            case "#EXT-X-TARGETDURATION" | "#EXT-X-STREAM-INF":
                raise SkywaveError("It is one HLS stream, not a list of stations or tracks.")
            case _ if not line.startswith("#"):
                entries.append(replace(entry, line=number, location=line))
                entry = _Entry(0)
    return _batches("m3u8" if source.name.lower().endswith(".m3u8") else "m3u", entries, options)


def read_pls(source: Source, options: Options) -> list[Batch] | None:
    if not source.head.lstrip().lower().startswith("[playlist]"):
        return None
    numbered: dict[int, dict[str, tuple[int, str]]] = defaultdict(dict)
    for number, line in source.lines():
        if found := re.match(r"(?i)(file|title|length)(\d{1,9})\s*=\s*(.*)", line):
            numbered[int(found[2])][found[1].lower()] = number, found[3]
    entries = [
        _Entry(
            *keys["file"],
            keys.get("title", (0, ""))[1],
            seconds=_seconds(keys.get("length", (0, ""))[1]),
        )
        for _, keys in sorted(numbered.items())
        if "file" in keys
    ]
    return _batches("pls", entries, options)


def _shareable(number: int, track: Any) -> _Entry:
    """A track of XSPF, or of JSPF, which is the same in JSON."""
    location, title, creator, album = (
        str(next(iter(as_list(dig(track, key))), "") or "").strip()
        for key in ("location", "title", "creator", "album")
    )
    return _Entry(number, location, title, creator, _seconds(dig(track, "duration"), 1000), album)


def read_xspf(source: Source, options: Options) -> list[Batch] | None:
    if (root := source.xml("playlist")) is None:
        return None
    tracks = (
        {child.tag.rpartition("}")[2]: child.text for child in reversed(track)}
        for track in as_list(root.findall("{*}trackList/{*}track"))
    )
    return _batches("xspf", [_shareable(*each) for each in enumerate(tracks, 1)], options)


def read_jspf(source: Source, options: Options) -> list[Batch] | None:
    if not isinstance(tracks := dig(source.document, "playlist", "track"), list):
        return None
    return _batches("jspf", [_shareable(*each) for each in enumerate(tracks, 1)], options)
