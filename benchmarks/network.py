"""A simulated network of any size, as CSV files in the public formats.

    python -m benchmarks.network FOLDER [--size small|medium|large] [--seed 0]

It is for timing, and says nothing about the quality of lists. Keys count from the busiest: `s0` is
the most heard station and has the longest log and the largest library, `u0` listens the most.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np
import polars as pl

from server.sources.times import written

HOUR = 3_600_000
DAY = 24 * HOUR
END = int(datetime(2026, 6, 1, tzinfo=UTC).timestamp() * 1000)
HABITS = 40
"""The most stations that one listener visits."""
TRACKS_PER_ARTIST = 8
STYLES_PER_TASTE = 12
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
PLACES = (
    ("GB", "english", "Europe/London"),
    ("DE", "german", "Europe/Berlin"),
    ("FR", "french", "Europe/Paris"),
    ("US", "english", "America/New_York"),
    ("BR", "portuguese", "America/Sao_Paulo"),
)


@dataclass(frozen=True)
class Size:
    listens: int
    listeners: int
    stations: int
    tracks: int
    plays: int
    track_share: float = 0.05
    """The share of listens that name a track rather than a station."""
    like_share: float = 0.01
    days: int = 90
    end: int = END
    """The moment by which every listen and play has started, in milliseconds."""

    @property
    def tastes(self) -> int:
        return max(int(self.stations**0.5 / 2), 2)

    @property
    def logging_stations(self) -> int:
        """How many of the stations have a library and a log of plays."""
        return max(self.stations // 50, 1)


SIZES = {
    "small": Size(100_000, 2_000, 500, 5_000, 10_000),
    "medium": Size(1_000_000, 20_000, 5_000, 50_000, 100_000),
    "large": Size(10_000_000, 200_000, 50_000, 500_000, 1_000_000),
}


def words(numbers: np.ndarray) -> pl.Series:
    """A pronounceable word for each number, the same whenever it is asked for."""
    syllables, base = pl.Series(SYLLABLES), len(SYLLABLES)
    scrambled = (numbers.astype(np.int64) + 1) * 1_000_003 % base**4
    first, second, third, fourth = (
        syllables.gather(scrambled // base**place % base) for place in range(4)
    )
    return first + second + third + fourth


def keys(prefix: str, numbers: np.ndarray) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)


class Network:
    """Each table has a stream of chance of its own, so any can be made without the others."""

    def __init__(self, size: Size, seed: int = 0) -> None:
        self.size, self.seed = size, seed
        random = self._random(0)
        artists = -(-size.tracks // TRACKS_PER_ARTIST)
        self.home_of_artist = _ranks(random, size.logging_stations, artists, head=1)
        self.home_of_artist[: size.logging_stations] = np.arange(size.logging_stations)
        self.taste_of_artist = np.where(
            random.random(artists) < 0.7,
            self.home_of_artist % size.tastes,
            random.integers(size.tastes, size=artists),
        )
        tracks = np.arange(size.tracks)
        self.artist_of_track = tracks % artists
        self.tracks = pl.DataFrame(
            {
                "artist": _artists(self.artist_of_track),
                "title": (words(tracks) + " " + words(tracks % 997)).str.to_titlecase(),
                "seconds": random.integers(150, 300, size.tracks),
            }
        )

    def stations(self) -> pl.DataFrame:
        random, numbers = self._random(1), np.arange(self.size.stations)
        tastes = numbers % self.size.tastes
        genre, style, other = (self._tags(random, tastes, broad) for broad in (True, False, False))
        places = pl.DataFrame(PLACES, ["country", "language", "timezone"], orient="row")
        return pl.DataFrame(
            {
                "station": keys("s", numbers),
                "name": "Radio " + words(numbers).str.to_titlecase(),
                "url": keys("https://radio.invalid/s", numbers),
                "tags": genre + ";" + style + ";" + other,
                "description": "The best of " + genre + " and " + style + ", all day",
                "votes": random.poisson(5000 / (numbers + 10)),
            }
        ).hstack(places[(tastes + (random.random(len(numbers)) < 0.2)) % len(PLACES)])

    def tags(self) -> pl.DataFrame:
        random, artists = self._random(2), np.arange(len(self.taste_of_artist))
        return pl.concat(
            pl.DataFrame(
                {
                    "tag": self._tags(random, self.taste_of_artist, broad),
                    "artist": _artists(artists),
                    "weight": random.integers(1, 100, len(artists)),
                }
            )
            for broad in (True, False, False)
        ).unique(["tag", "artist"], keep="first", maintain_order=True)

    def library(self) -> pl.DataFrame:
        return self.tracks.with_columns(
            station=keys("s", self.home_of_artist[self.artist_of_track]),
            path=pl.format("/music/{}/{}.mp3", "artist", "title"),
        )

    def plays(self) -> pl.DataFrame:
        """Unbroken logs up to the end, mostly of a station's own library, the rest shared hits."""
        random, size = self._random(3), self.size
        station = np.sort(_ranks(random, size.logging_stations, size.plays, head=5))
        own = _member(random, self.home_of_artist[self.artist_of_track], station)
        hit = _ranks(random, size.tracks, size.plays)
        track = np.where(random.random(size.plays) < 0.8, own, hit)
        return (
            self.tracks[track]
            .with_columns(station=keys("s", station))
            .with_columns(time=size.end - pl.col("seconds").cum_sum().over("station") * 1000)
            .sort("time", maintain_order=True)
        )

    def listens(self) -> pl.DataFrame:
        """In time order, with listeners, stations and tracks as numbers; -1 stands for none."""
        random, size = self._random(4), self.size
        activity = np.sort(random.lognormal(0, 1.1, size.listeners))[::-1]
        listener = np.repeat(
            np.arange(size.listeners, dtype=np.int32),
            random.multinomial(size.listens, activity / activity.sum()),
        )
        tastes = random.integers(size.tastes, size=(size.listeners, 2))
        day = random.integers(size.days, size=size.listens, dtype=np.int32)
        usual_hour = random.choice([7.5, 13, 18, 21], size.listeners)
        hour = (usual_hour[listener] + random.normal(0, 2.5, size.listens)) % 24
        # Habits drift, so that the last days hold stations that are new to their listeners.
        habit = (_ranks(random, HABITS, size.listens, head=0.3) + day * 4 // size.days) % HABITS
        station = self._habits(random, tastes)[listener, habit]
        names_track = random.random(size.listens) < size.track_share
        track = np.full(size.listens, -1, np.int32)
        taste_of_track = self.taste_of_artist[self.artist_of_track]
        track[names_track] = _member(random, taste_of_track, tastes[listener[names_track], 0])
        visit = random.lognormal(6.8, 1.1, size.listens).clip(15, 6 * 3600).astype(np.int32)
        start = size.end - size.days * DAY
        return pl.DataFrame(
            {
                "listener": listener,
                "station": np.where(names_track, -1, station),
                "track": track,
                "time": start + day.astype(np.int64) * DAY + (hour * 3600).astype(np.int64) * 1000,
                "seconds": np.where(names_track, self.tracks["seconds"].to_numpy()[track], visit),
                "like": random.random(size.listens) < size.like_share,
            }
        ).sort("time", maintain_order=True)

    def named(self, listens: pl.DataFrame) -> pl.DataFrame:
        """Rows of `listens()` with the columns that users write, less any that stay empty."""
        track = pl.when(pl.col("track") >= 0).then("track")
        rows = listens.select(
            listener=pl.format("u{}", "listener"),
            station=pl.when(pl.col("station") >= 0).then(pl.format("s{}", "station")),
            artist=pl.lit(self.tracks["artist"]).gather(track),
            title=pl.lit(self.tracks["title"]).gather(track),
            time="time",
            seconds=pl.when(~pl.col("like")).then("seconds"),
            event=pl.when("like").then(pl.lit("like")),
        )
        return rows.select(column for column in rows if column.null_count() < len(rows))

    def _habits(self, random: np.random.Generator, tastes: np.ndarray) -> np.ndarray:
        """Each listener's stations: most of their first taste, some of a second, a few of any."""
        size, shape = self.size, (len(tastes), HABITS)
        taste = np.where(random.random(shape) < 0.7, tastes[:, :1], tastes[:, 1:])
        within = _member(random, np.arange(size.stations) % size.tastes, taste.ravel())
        anywhere = _ranks(random, size.stations, within.size)
        chosen = np.where(random.random(within.size) < 0.8, within, anywhere)
        return chosen.astype(np.int32).reshape(shape)

    def _tags(self, random: np.random.Generator, tastes: np.ndarray, broad: bool) -> pl.Series:
        style = 0 if broad else 1 + _ranks(random, STYLES_PER_TASTE - 1, len(tastes))
        return words(10_000_000 + tastes * STYLES_PER_TASTE + style)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])


def _artists(numbers: np.ndarray) -> pl.Series:
    return words(5_000_000 + numbers).str.to_titlecase()


def _ranks(
    random: np.random.Generator, among: int | np.ndarray, count: int, head: float = 2
) -> np.ndarray:
    """Draws from `range(among)` by Zipf's law: the chance of r goes as 1 / (r + head)."""
    drawn = head * (1 + among / head) ** random.random(count) - head
    return np.minimum(drawn.astype(np.int32), among - 1)


def _member(random: np.random.Generator, groups: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A member of each wanted group, its first members most often. `groups` has each one's."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups, minlength=wanted.max(initial=0) + 1)
    firsts = np.cumsum(sizes) - sizes
    places = firsts[wanted] + _ranks(random, np.maximum(sizes[wanted], 1), len(wanted))
    return order[np.minimum(places, len(order) - 1)]


def save(table: pl.DataFrame, path: Path) -> Path:
    rows = table.lazy()
    (rows.with_columns(written(pl.col("time"))) if "time" in table.columns else rows).sink_csv(path)
    return path


def write(folder: Path, size: Size, seed: int = 0) -> list[Path]:
    """The network's five files, in a good order for `skywave import`."""
    folder.mkdir(parents=True, exist_ok=True)
    network = Network(size, seed)
    return [
        save(network.stations(), folder / "stations.csv"),
        save(network.library(), folder / "library.csv"),
        save(network.tags(), folder / "tags.csv"),
        save(network.plays(), folder / "plays.csv"),
        save(network.named(network.listens()), folder / "listens.csv"),
    ]


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--size", type=click.Choice(list(SIZES)), default="small")
@click.option("--seed", default=0)
def main(folder: Path, size: str, seed: int) -> None:
    for path in write(folder, SIZES[size], seed):
        click.echo(path)


if __name__ == "__main__":
    main()
