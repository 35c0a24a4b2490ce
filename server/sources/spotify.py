"""Spotify's two exports: the account data and the extended streaming history."""

from dataclasses import replace
from typing import Any

import polars as pl

from profiles.decay import SECOND
from server.sources import times, validation
from server.sources.batch import (
    DUPLICATE,
    Batch,
    Noise,
    Options,
    as_list,
    dig,
    from_records,
    number,
)
from server.sources.files import Source

SKIPPED_WITHIN = 30 * SECOND
LOGGED_TWICE_WITHIN = 5 * SECOND


def _heard(artist: Any, title: Any, played: Any, cut_short: bool) -> dict[str, Any]:
    if (played := number(played)) is None:
        return {"problem": "seconds is not a number"}
    skipped = cut_short and played < SKIPPED_WITHIN
    problem = Noise.NOT_MUSIC if not title else None if played or skipped else Noise.NOT_PLAYED
    event = "skip" if skipped else "listen"
    return {
        "artist": artist,
        "title": title,
        "seconds": played / SECOND,
        "event": event,
        "problem": problem,
    }


def _account_row(entry: Any) -> dict[str, Any]:
    names = dig(entry, "artistName"), dig(entry, "trackName")
    return _heard(*names, dig(entry, "msPlayed"), True) | {"end": f"{dig(entry, 'endTime')}Z"}


def _extended_row(entry: Any) -> dict[str, Any]:
    artist, title = (dig(entry, f"master_metadata_{key}_name") for key in ("album_artist", "track"))
    cut_short = bool(dig(entry, "skipped")) or dig(entry, "reason_end") == "fwdbtn"
    row = _heard(artist, title, dig(entry, "ms_played"), cut_short) | {"end": dig(entry, "ts")}
    return row | ({"problem": Noise.PRIVATE} if dig(entry, "incognito_mode") else {})


def _without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the rows for one track that end together, the longest stays."""
    ended = times.Clock().read(rows["end"], rows["line"])["time"]
    track = "artist", "title"
    rows = rows.with_columns(ended=ended).sort("ended", "line")
    apart = (pl.col("ended").diff().over(*track, "problem") > LOGGED_TWICE_WITHIN).fill_null(True)
    rows = rows.with_columns(apart=apart).with_columns(
        pl.col("apart").cum_sum().over(*track, "problem")
    )
    rank = pl.col("seconds").cast(pl.Float64).rank("ordinal", descending=True)
    problem = (
        pl.when(validation.is_nobody(pl.col("artist")))
        .then(pl.lit(Noise.NOT_A_TRACK))
        .when(rank.over(*track, "problem", "apart") > 1)
        .then(pl.lit(DUPLICATE))
    )
    return rows.with_columns(pl.col("problem").fill_null(problem)).sort("line")


def read(source: Source, options: Options) -> list[Batch] | None:
    entries = as_list(source.document)
    keys = entries[0].keys() if entries and isinstance(entries[0], dict) else set()
    if keys >= {"endTime", "msPlayed"}:
        format, row = "spotify-streaming", _account_row
    elif keys >= {"ts", "ms_played"}:
        format, row = "spotify-extended", _extended_row
    else:
        return None
    blank = {"listener": options.whose(), "artist": None, "title": None, "seconds": None}
    video = {"problem": Noise.NOT_MUSIC} if "History_Video" in source.name else {}
    batch = from_records(format, "listens", (blank | row(entry) | video for entry in entries))
    return [replace(batch, rows=_without_repeats(batch.rows))]
