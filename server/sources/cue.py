"""Cue sheets, as Mixxx and Rekordbox write them beside a recording."""

import re
from typing import Any

from server.sources.batch import Batch, Options
from server.sources.files import Source
from server.sources.tracklists import tracklist

FRAMES_PER_SECOND = 75
_START = re.compile(r"(\d{4}-\d\d-\d\d)[ _](\d\d?[:h]\d\d(?:[:m]\d\d)?(?: ?[AP]M)?)")


def read(source: Source, options: Options) -> list[Batch] | None:
    if not re.search(r"(?im)(^|\r)[ \t\xa0]*TRACK\s+\d+\s+AUDIO", source.head):
        return None
    tracks: list[dict[str, Any]] = []
    whole: dict[str, str] = {}
    start = None
    in_hours = "rekordbox" in source.head.lower()  # it writes hh:mm:ss, and others mm:ss:frames
    for number, line in source.lines():
        spaced = re.sub(r"(?i)^REM\s+", "", line.replace("\xa0", " "))
        command, _, value = spaced.partition(" ")
        command, value = command.upper(), re.sub(r'^"(.*)"$', r"\1", value.strip())
        field = {"TITLE": "title", "PERFORMER": "artist", "GENRE": "genres"}.get(command)
        if command == "TRACK":
            tracks.append({"line": number})
        elif field:
            (tracks[-1] if tracks else whole)[field] = value
        elif not tracks and (found := _START.search(value)):
            start = start or f"{found[1]} {found[2]}"
        elif (
            tracks
            and command == "INDEX"
            and (at := re.fullmatch(r"0?1 +(\d{1,5}):(\d\d):(\d\d)", value))
        ):
            a, b, c = map(int, at.groups())
            tracks[-1]["offset"] = (
                a * 3600 + b * 60 + c if in_hours else a * 60 + b + c // FRAMES_PER_SECOND
            )
    # An album's sheet names its artist once; a recording's names the DJ there.
    shared = {
        name: value
        for name, value in whole.items()
        if name == "genres" or (name == "artist" and not start)
    }
    return [tracklist("cue", (shared | track for track in tracks), options, start)]
