"""Lets the AutoDJ run a real station for a week, and checks what it played.

    python benchmarks/rotation.py DATA [--station KEY]... [--back 0] [--weeks 1] [--live]

DATA holds `belgium/plays.csv.gz` and `network/tags.csv.gz`. The log's last week is held out, and
the library is every track that the station aired before it. Tracks last as long as the station's
mean time between plays, so that both weeks hold as many. With `--live` each track is handed out
one ahead and reported back, as Liquidsoap does; else the week is one plan.

The week is run with no set-up, with the proposal accepted, and with the week's new releases added
as well: the names of the tracks that first aired in it, and did so three times or more.
A real log has holes, so distinct tracks are also counted in as many plays as the real week has.
`--back 1` leaves out the log's last week altogether, and is the one to tune on.
"""

import argparse
import re
import statistics
import tempfile
import time
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.distance import jensenshannon

from graph.autodj.rules import Rules
from graph.store import library, lookup, writer
from profiles.decay import DAY, MINUTE, SECOND
from server.autodj import categories, picking, proposal
from server.core.home import Home
from server.data import importing
from server.settings import Settings

WEEK = 7 * DAY
ZONE = "Europe/Brussels"
SET_UPS = "none", "proposal", "releases"
ADDED_PLAYS = 3
Play, Name = tuple[int, str, str], tuple[str, str]


@cache
def plain(text: str) -> str:
    """The checker folds names by itself, and shares no code with the rules."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.sub(r"[\W_]", "", letters) or text


@cache
def performers(artist: str) -> frozenset[str]:
    named = re.split(r"(?i)\s+(?:feat\.?|ft\.?|featuring|vs\.?)\s+", artist)
    return frozenset(plain(re.sub(r"(?i)^the ", "", name)) for name in named)


def breaches(history: list[Play], played: list[Play], rules: Rules) -> int:
    """How many of `played` come too soon after the same artist, or the same title."""
    last: dict[tuple[str, str], tuple[int, int]] = {}
    count = 0
    for place, (start, artist, title) in enumerate(history + played):
        keys = {("artist", name): rules.artist for name in performers(artist)}
        keys["title", plain(title)] = rules.title
        count += place >= len(history) and any(
            start - last[key][0] < gap.minutes * MINUTE or place - last[key][1] <= gap.tracks
            for key, gap in keys.items()
            if key in last
        )
        last |= dict.fromkeys(keys, (start, place))
    return count


def distance(one: Counter[str], other: Counter[str]) -> float:
    """Jensen-Shannon divergence in bits: 0 for the same shares, 1 for nothing in common."""
    keys = list(one.keys() | other.keys())
    return jensenshannon([one[key] for key in keys], [other[key] for key in keys], 2) ** 2


def spread(plays: list[Play], tags: dict[str, dict[str, float]]) -> tuple[Counter[str], ...]:
    by_tag: Counter[str] = Counter()
    for _, artist, _ in plays:
        by_tag.update(tags.get(plain(artist), {}))
    return Counter(f"{plain(artist)}/{plain(title)}" for _, artist, title in plays), by_tag


def artist_tags(file: Path) -> dict[str, dict[str, float]]:
    shares = pl.read_csv(file, infer_schema_length=None).drop_nulls("artist")
    shares = shares.with_columns(pl.col("weight") / pl.col("weight").sum().over("artist"))
    tags: dict[str, dict[str, float]] = defaultdict(dict)
    for artist, tag, share in shares.select("artist", "tag", "weight").iter_rows():
        tags[plain(artist)][tag] = share
    return tags


def prepare(home: Home, station: str, history: list[Play], start: int, seconds: float) -> None:
    writer.write(home.database, "stations", [{"station": station, "timezone": ZONE}])
    report(home, station, history)
    with home.database.reading() as connection:
        aired = library.aired(connection, lookup.station(connection, station).id, start)
    add_files(home, station, aired.select("artist", "title").rows(), seconds)


def add_files(home: Home, station: str, names: list[Name], seconds: float) -> None:
    rows = pl.DataFrame(names, {"artist": str, "title": str}, orient="row")
    path = pl.format("/music/{} - {}.mp3", "artist", "title")
    rows = rows.with_columns(station=pl.lit(station), path=path, seconds=seconds)
    writer.write(home.database, "library", rows)


def releases(home: Home, station: str, history: list[Play], real: list[Play]) -> list[Name]:
    """Another spelling of a track that has aired is no release."""
    known = {(plain(artist), plain(title)) for _, artist, title in history}
    named = {(plain(artist), plain(title)): (artist, title) for _, artist, title in real}
    plays = Counter((plain(artist), plain(title)) for _, artist, title in real)
    added = [named[key] for key in plays if key not in known and plays[key] >= ADDED_PLAYS]
    with home.database.reading() as connection:
        held = set(library.music(connection, lookup.station(connection, station).id)["track_id"])
        track_ids = library.find_tracks(connection, added)
    return [name for name, track_id in zip(added, track_ids, strict=True) if track_id not in held]


def planned(home: Home, station: str, start: int) -> tuple[list[Play], int]:
    picks = picking.plan(home, station, minutes=WEEK / MINUTE, start=start).picks
    played = [(pick.start, pick.song.artist, pick.song.title) for pick in picks]
    with home.database.writing() as connection:
        picking.mark_hours(connection, lookup.station(connection, station).id, start, start + WEEK)
    report(home, station, played)
    return played, sum(bool(pick.relaxed) for pick in picks)


def live(home: Home, station: str, start: int) -> tuple[list[Play], int]:
    played, relaxed, waits, now = [], 0, [], start
    pick = picking.hand_out_next(home, station, now)
    while now < start + WEEK:
        began = time.perf_counter()
        following = picking.hand_out_next(home, station, now)
        waits.append(time.perf_counter() - began)
        played.append((now, pick.song.artist, pick.song.title))
        report(home, station, played[-1:])
        now, relaxed, pick = now + pick.song.length, relaxed + bool(pick.relaxed), following
    print(f"{station}: a hand-out took {statistics.median(waits) * 1000:.0f} ms (median)")
    return played, relaxed


def report(home: Home, station: str, played: list[Play]) -> None:
    rows = pl.DataFrame(played, ["time", "artist", "title"], orient="row")
    writer.write(home.database, "plays", rows.with_columns(station=pl.lit(station)))


def simulate(
    given: argparse.Namespace, station: str, set_up: str, own: list[Play], start: int
) -> tuple[str, list[Play], list[Play], int]:
    """In a home of its own: its name, the last week, what came before, and its relaxed picks."""
    history, real = ([p for p in own if (p[0] >= start) == late] for late in (False, True))
    seconds = WEEK / SECOND / sum(play[0] >= start - WEEK for play in history)
    name = "AutoDJ" if set_up == "none" else "with the proposal"
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Settings(home=Path(folder), database_url=None))
        importing.import_file(home, given.data / "network/tags.csv.gz")
        prepare(home, station, history, start, seconds)
        if set_up != "none":
            proposal.accept(home, station, start)
        if set_up == "releases":
            if added := releases(home, station, history, real):
                add_files(home, station, added, seconds)
                categories.add_releases(home, station, added)
            name = f"and {len(added)} releases"
        earlier, ours = [], history
        for week in range(given.weeks):
            earlier += ours
            ours, relaxed = (live if given.live else planned)(home, station, start + week * WEEK)
    return name, ours, earlier, relaxed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--station", action="append")
    parser.add_argument("--set-up", action="append", choices=SET_UPS)
    parser.add_argument("--back", type=int, default=0, help="Weeks to leave off the log's end.")
    parser.add_argument("--weeks", type=int, default=1, help="The last of them is measured.")
    parser.add_argument("--live", action="store_true")
    given = parser.parse_args()
    logs = pl.read_csv(given.data / "belgium/plays.csv.gz").with_columns(
        pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("ms")
    )
    tags, rules = artist_tags(given.data / "network/tags.csv.gz"), Rules()
    start = int(logs["time"].to_numpy().max()) - (given.back + 1) * WEEK
    logs = logs.filter(pl.col("time") <= start + WEEK).sort("time", maintain_order=True)
    print("| Station | Week | Plays | Breaches | Relaxed | Tracks | In as many plays ", end="")
    print("| Top 20 | Track JS | Tag JS |")
    for station in given.station or logs["station"].unique().sort():
        own: list[Play] = logs.filter(station=station).select("time", "artist", "title").rows()
        history, real = ([p for p in own if (p[0] >= start) == late] for late in (False, True))
        before = [play for play in history if play[0] >= start - WEEK]
        wanted = spread(real, tags)
        for name, plays, past, bent in chain(
            [
                ("its own", real, history, ""),
                ("its week before", before, history[: -len(before)], ""),
            ],
            (simulate(given, station, each, own, start) for each in given.set_up or SET_UPS),
        ):
            tracks, by_tag = spread(plays, tags)
            top = np.sum([count for _, count in tracks.most_common(20)]) / len(plays)
            print(
                f"| {station} | {name} | {len(plays)} | {breaches(past, plays, rules)} | {bent}"
                f" | {len(tracks)} | {len(spread(plays[: len(real)], tags)[0])}"
                f" | {top:.1%} | {distance(tracks, wanted[0]):.3f} "
                f"| {distance(by_tag, wanted[1]):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
