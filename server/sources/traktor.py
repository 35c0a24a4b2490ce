"""Traktor's NML histories and playlists."""

from typing import Any
from xml.etree.ElementTree import Element

from server.sources.batch import Batch, Noise, Options, as_list
from server.sources.files import Source
from server.sources.tracklists import tracklist


def _attributes(entry: Element, child: str) -> dict[str, str]:
    found = entry.find(child)
    return {} if found is None else found.attrib


def _start(played: dict[str, str]) -> str | None:
    """The date is packed as year * 65536 + month * 256 + day; the time is seconds into it."""
    try:
        date, second = int(played["STARTDATE"]), int(played["STARTTIME"])
    except (KeyError, ValueError):
        return None
    day = f"{date >> 16}-{date >> 8 & 255:02}-{date & 255:02}"
    return f"{day}T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"


def read(source: Source, options: Options) -> list[Batch] | None:
    if (root := source.xml("NML")) is None:
        return None
    collection: dict[str | None, dict[str, Any]] = {}
    for entry in as_list(root.findall("COLLECTION/ENTRY")):
        location, info = _attributes(entry, "LOCATION"), _attributes(entry, "INFO")
        volume, folder, file = (location.get(name, "") for name in ("VOLUME", "DIR", "FILE"))
        collection[volume + folder + file] = {
            "artist": entry.get("ARTIST"),
            "title": entry.get("TITLE"),
            "genres": info.get("GENRE"),
            "seconds": info.get("PLAYTIME"),
            "path": (volume if volume.endswith(":") else "") + folder.replace("/:", "/") + file,
        }
    tracks = []
    for entry in as_list(root.findall("PLAYLISTS//PLAYLIST/ENTRY")):
        key, played = (
            _attributes(entry, "PRIMARYKEY").get("KEY"),
            _attributes(entry, "EXTENDEDDATA"),
        )
        track = collection.get(key, {}) | {"time": _start(played)}
        if "DURATION" in played:
            track["seconds"] = played["DURATION"]
        if played.get("PLAYEDPUBLIC") == "0":
            track["problem"] = Noise.NOT_PLAYED
        tracks.append(track)
    return [tracklist("traktor", tracks or collection.values(), options)]
