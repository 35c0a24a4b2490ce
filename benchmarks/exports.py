"""Other programs' files, of any length, for timing their importers. The rows are simulated."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from benchmarks.network import Network
from server.data.importing import Options


class Row(NamedTuple):
    number: int
    time: datetime
    artist: str
    title: str

    @property
    def unix(self) -> int:
        return int(self.time.timestamp())

    @property
    def address(self) -> str:
        """From the range that is set aside for documentation."""
        return f"2001:db8::{self.number % 4999:x}"


class Export(NamedTuple):
    options: Options
    text: Callable[[list[Row]], str]


def rows(network: Network, count: int) -> list[Row]:
    """A track every four minutes, up to the network's end."""
    tracks = len(network.tracks) * np.random.default_rng(0).random(count) ** 3
    start = network.size.end // 1000 - 240 * count
    return [
        Row(number, datetime.fromtimestamp(start + 240 * number, UTC), artist, title)
        for number, (artist, title, _) in enumerate(network.tracks[tracks.astype(int)].rows())
    ]


def _lines(head: str, line: str, foot: str = "") -> Callable[[list[Row]], str]:
    return lambda rows: head + "".join(line.format(r=row) + "\n" for row in rows) + foot


def _array(entry: Callable[[Row], Any], around: str = "%s") -> Callable[[list[Row]], str]:
    return lambda rows: around % json.dumps(list(map(entry, rows)))


def _traktor(rows: list[Row]) -> str:
    files = _lines(
        "<NML><COLLECTION>",
        '<ENTRY ARTIST="{r.artist}" TITLE="{r.title}"><LOCATION FILE="{r.number}"/></ENTRY>',
        "</COLLECTION><PLAYLISTS><NODE><PLAYLIST>",
    )
    played = (
        f'<ENTRY><PRIMARYKEY KEY="{number}"/><EXTENDEDDATA PLAYEDPUBLIC="1" '
        f'STARTDATE="{time.year << 16 | time.month << 8 | time.day}" '
        f'STARTTIME="{3600 * time.hour + 60 * time.minute}"/></ENTRY>'
        for number, time, *_ in rows
    )
    return files(rows) + "".join(played) + "</PLAYLIST></NODE></PLAYLISTS></NML>"


def _cue(rows: list[Row]) -> str:
    return "".join(
        f'TRACK {n} AUDIO\nTITLE "{title}"\nPERFORMER "{artist}"\nINDEX 01 {n}:00:00\n'
        for n, _, artist, title in rows
    )


_STATION, _LISTENER = Options(station="fm"), Options(listener="ann")
_SET = Options(station="fm", start="2020-01-01 20:00")
_LOGGED = "{r.time:%d/%b/%Y:%H:%M:%S +0000}"

EXPORTS = {
    "Icecast access log": Export(
        Options(),
        _lines("", f'{{r.address}} - - [{_LOGGED}] "GET /fm HTTP/1.1" 200 9 "-" "VLC" 600'),
    ),
    "Icecast playlist log": Export(
        Options(), _lines("", _LOGGED + "|/fm|2|{r.artist} - {r.title}")
    ),
    "Icecast status": Export(
        Options(),
        _array(
            lambda r: {"listenurl": f"http://radio.invalid/{r.number}", "genre": r.artist[:4]},
            '{"icestats": {"source": %s}}',
        ),
    ),
    "AzuraCast history": Export(
        _STATION,
        _array(lambda r: {"played_at": r.unix, "song": {"artist": r.artist, "title": r.title}}),
    ),
    "AzuraCast listeners": Export(
        _STATION,
        _lines(
            "IP,Start Time,Seconds Connected,User Agent\n",
            "{r.address},{r.time:%Y-%m-%dT%H:%M:%SZ},600,VLC",
        ),
    ),
    "Radio Browser": Export(
        Options(),
        _array(
            lambda r: {
                "stationuuid": str(r.number),
                "name": r.title,
                "url_resolved": f"http://radio.invalid/{r.number}",
                "tags": f"{r.artist[:4]},{r.title[:4]}",
            }
        ),
    ),
    "Spinitron": Export(
        _STATION,
        _lines("Date-time,Artist,Song\n", "{r.time:%Y-%m-%dT%H:%M:%S+0000},{r.artist},{r.title}"),
    ),
    "Spotify": Export(
        _LISTENER,
        _array(
            lambda r: {
                "ts": f"{r.time:%Y-%m-%dT%H:%M:%SZ}",
                "ms_played": 200_000,
                "master_metadata_album_artist_name": r.artist,
                "master_metadata_track_name": r.title,
            }
        ),
    ),
    "Last.fm CSV": Export(_LISTENER, _lines("", "{r.artist},,{r.title},{r.time:%d %b %Y %H:%M}")),
    "Last.fm JSON": Export(
        _LISTENER,
        _array(
            lambda r: {
                "artist": {"#text": r.artist},
                "name": r.title,
                "date": {"uts": str(r.unix)},
            },
            '{"recenttracks": {"track": %s}}',
        ),
    ),
    "ListenBrainz": Export(
        _LISTENER,
        _lines(
            "",
            '{{"listened_at": {r.unix}, "track_metadata": '
            '{{"artist_name": "{r.artist}", "track_name": "{r.title}"}}}}',
        ),
    ),
    "Serato": Export(
        _STATION,
        _lines("name,artist,start time\n", "{r.title},{r.artist},{r.time:%d.%m.%Y %H:%M:%S} UTC"),
    ),
    "Traktor": Export(_STATION, _traktor),
    "Rekordbox": Export(
        _SET, _lines("#\tTrack Title\tArtist\tTime\n", "{r.number}\t{r.title}\t{r.artist}\t04:00")
    ),
    "Mixxx": Export(
        _STATION,
        _lines(
            "#,Timestamp,Artist,Title,BPM\n",
            "{r.number},{r.time:%Y-%m-%d %H:%M},{r.artist},{r.title},99",
        ),
    ),
    "cue sheet": Export(_SET, _cue),
    "M3U": Export(
        _STATION, _lines("#EXTM3U\n", "#EXTINF:240,{r.artist} - {r.title}\n{r.number}.mp3")
    ),
    "PLS": Export(
        _STATION,
        _lines(
            "[playlist]\n", "File{r.number}={r.number}.mp3\nTitle{r.number}={r.artist} - {r.title}"
        ),
    ),
    "XSPF": Export(
        _STATION,
        _lines(
            '<playlist xmlns="http://xspf.org/ns/0/"><trackList>',
            "<track><location>{r.number}.mp3</location><creator>{r.artist}</creator>"
            "<title>{r.title}</title></track>",
            "</trackList></playlist>",
        ),
    ),
    "JSPF": Export(
        _STATION,
        _array(
            lambda r: {"location": [f"{r.number}.mp3"], "creator": r.artist, "title": r.title},
            '{"playlist": {"track": %s}}',
        ),
    ),
}
