"""What a list of tracks becomes: a station's plays or library, or a listener's taste."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from graph.errors import SkywaveError
from profiles.decay import SECOND
from server.sources import numbers, times
from server.sources.batch import Batch, Options, from_records

USUAL_TRACK_SECONDS = 240
_DASH = r"\s[-–—]\s"
_COLUMNS = ("problem", "artist", "title", "path", "seconds")


def split_label(label: str) -> tuple[str | None, str | None]:
    """The artist and title in `Artist - Title`. Without a dash, all of it is the title."""
    *artist, title = re.split(_DASH, label, maxsplit=1)
    return "".join(artist).strip() or None, title.strip() or None


def with_artists(rows: pl.DataFrame) -> pl.DataFrame:
    """Splits the titles that hold the artist too."""
    halves = pl.col("title").str.extract_groups(rf"^(.*?){_DASH}(.*)$").struct
    both = pl.col("artist").str.strip_chars().fill_null("").eq("") & halves[0].is_not_null()
    return rows.with_columns(
        artist=pl.when(both).then(halves[0]).otherwise("artist"),
        title=pl.when(both).then(halves[1]).otherwise("title"),
    )


def tracklist(
    format: str,
    tracks: pl.DataFrame | Iterable[Mapping[str, Any]],
    options: Options,
    start: str | None = None,
) -> Batch:
    """Tracks may have a `time`, or an `offset` in seconds from the start, or only their order."""
    rows = tracks if isinstance(tracks, pl.DataFrame) else from_records("", "plays", tracks).rows
    absent = [name for name in _COLUMNS if name not in rows]
    rows = with_artists(rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent))
    notes: tuple[str, ...] = ()
    timed = "time" in rows and rows["time"].str.contains(r"\d").any()
    if not timed and (start := options.start or start):
        if "offset" not in rows:
            notes = ("The list has no times: they are estimated from the tracks' lengths.",)
        rows, timed = _with_times(rows, start, options), True
    batch = Batch(format, "plays", rows, notes=notes, listed=True)
    if options.station and timed:
        return replace(batch, live_set=True)
    if options.station and "offset" not in rows and rows["path"].is_not_null().any():
        return replace(batch, kind="library", rows=rows.rename({"genres": "tags"}, strict=False))
    if options.listener:
        return replace(batch, kind="listens", rows=rows.drop("seconds"))
    if options.station:
        raise SkywaveError("The list has no times: say when the set began, with --start.")
    raise SkywaveError("This is a list of tracks: say whose, with --station or --listener.")


def _with_times(rows: pl.DataFrame, start: str, options: Options) -> pl.DataFrame:
    clock = times.Clock(options.date_order, zone_given=bool(options.timezone))
    began, floating = clock.read(pl.Series([start.strip()]), pl.Series([1])).row(0)
    if began is None:
        raise SkywaveError(f"The start {start!r} is not a time like 2024-03-01T20:00.")
    if "offset" in rows:
        offsets = numbers.lengths(rows["offset"])
    else:
        lengths = numbers.lengths(rows["seconds"].str.strip_chars()).fill_null(USUAL_TRACK_SECONDS)
        offsets = lengths.cum_sum() - lengths
    moments = pl.lit(began + (offsets * SECOND).cast(pl.Int64, strict=False))
    return rows.with_columns(time=times.written(moments, pl.lit(floating)))


def comparable(path: str) -> str:
    """Windows writes other slashes, and macOS each accent apart from its letter."""
    return unicodedata.normalize("NFC", path).replace("\\", "/")


def named_from(library: pl.DataFrame, batch: Batch) -> Batch:
    """Takes names from the library wherever one path is the other, or is how the other ends."""

    def segments(path: str) -> tuple[str, ...]:
        names = comparable(path.strip()).split("/")
        return tuple(name for name in names if name not in ("", ".", ".."))

    held = library.select("path", "artist", "title").rows()
    by_file = defaultdict(list)
    for entry in held:
        by_file[segments(entry[0])[-1:]].append(entry)
    exact = {entry[0]: entry for entry in held}

    def matched(path: str | None) -> tuple[str | None, ...]:
        if not path or path in exact:
            return exact.get(path, (None, None, None))
        ours = segments(path)[::-1]
        found = [
            entry
            for entry in by_file.get(ours[:1], ())
            if all(a == b for a, b in zip(ours, segments(entry[0])[::-1], strict=False))
        ]
        return found[0] if len(found) == 1 else (None, None, None)

    columns = dict.fromkeys(("path", "artist", "title"), pl.String)
    known = pl.DataFrame([matched(path) for path in batch.rows["path"]], columns, orient="row")
    rows = batch.rows.with_columns(known[name].fill_null(batch.rows[name]) for name in columns)
    return replace(batch, rows=rows)
