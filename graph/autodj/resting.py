"""Which songs rest: those that are out of season, and those that are proven to lose listeners."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from graph.autodj.pool import Pool
from profiles import local_time
from profiles.matrices import Array
from profiles.seasons import Matcher

FORMAT_SHARE = 0.5
"""With more of its songs in one season, a station is devoted to it and plays them all year."""
ALL_YEAR_MONTHS = 3
LINGERING_DAYS = 7
"""A play so soon after a season is still of that season."""
SEASONAL_BY_CHANCE = 1e-4
FEWEST_DAYS = 4
DAYS_AROUND = 14
"""A log shows that a song is seasonal only if it runs this long before the season, and after."""

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Season(Checked):
    """From `start` to `end`, both included, as MM-DD on the station's calendar."""

    name: _Text
    start: str
    end: str
    words: tuple[_Text, ...] = Field(default=(), max_length=50)
    """Further words that mark its songs, in a tag, folder, title or album."""

    @field_validator("start", "end")
    @classmethod
    def _is_a_day(cls, value: str) -> str:
        try:
            return f"{date.fromisoformat(f'2000-{value.strip()}'):%m-%d}"
        except ValueError:
            raise ValueError("give a month and a day, such as 11-25") from None

    def covers(self, day: date) -> bool:
        begun, unended = self.start <= f"{day:%m-%d}", f"{day:%m-%d}" <= self.end
        return begun and unended if self.start <= self.end else begun or unended


class Named(Checked):
    artist: _Text
    title: _Text


SEASONS = (
    Season(name="Christmas", start="11-25", end="12-31"),
    Season(name="Halloween", start="10-15", end="11-01"),
    Season(name="Sinterklaas", start="11-11", end="12-06"),
)


class RestRules(Checked):
    seasons: tuple[Season, ...] = Field(default=SEASONS, max_length=20)
    most_rested: int = Field(default=10, ge=0, le=1000)
    """How many songs may rest at once for losing listeners."""
    never_rested: tuple[Named, ...] = Field(default=(), max_length=1000)
    """Songs that air whatever the season or the audience."""


class Seasonal(NamedTuple):
    season: Season
    marks: dict[int, str]
    """By position: `tag`, `folder`, `title`, `album` or `log`."""


class Habits(NamedTuple):
    """Ids of the tracks that a station plays all year, and of those it plays in a season alone."""

    all_year: set[int]
    only_then: set[int]


class Rests:
    def __init__(
        self,
        size: int,
        seasonal: Sequence[Seasonal] = (),
        rested: Sequence[int] = (),
        zone: str | None = None,
    ) -> None:
        """`rested` holds positions."""
        self.seasonal, self.rested, self._size, self._zone = seasonal, rested, size, zone
        self._by_seasons: dict[tuple[bool, ...], dict[str, Array]] = {}

    def standing(self, time: int) -> dict[str, Array]:
        """For the rules `rested` and `season`: 1 for each song that may air then, else 0."""
        day = local_time.reading(time, self._zone).date()
        current = tuple(each.season.covers(day) for each in self.seasonal)
        if current not in self._by_seasons:
            awake, timely = np.ones(self._size), np.ones(self._size)
            awake[list(self.rested)] = 0
            for is_on in False, True:  # a song of two seasons airs in either
                for each, covers in zip(self.seasonal, current, strict=True):
                    if covers == is_on:
                        timely[list(each.marks)] = is_on
            self._by_seasons[current] = {"rested": awake, "season": timely}
        return self._by_seasons[current]


def marked(pool: Pool, matcher: Matcher) -> dict[int, str]:
    """The songs whose folder, title or album names the season."""
    in_tag, marks = cache(matcher.in_tag), {}
    texts = pool.frame.select(
        pl.concat_str("title", "album", "path", separator=" ", ignore_nulls=True)
    )
    for position in np.flatnonzero(matcher.possible(texts.to_series()) & pool.music).tolist():
        song = pool.songs[position]
        folders = filter(in_tag, (song.path or "").replace("\\", "/").split("/")[:-1])
        if any(matcher.in_folder(folder, song.artist, song.album) for folder in folders):
            marks[position] = "folder"
        elif matcher.in_name(song.title, song.artist):
            marks[position] = "title"
        elif song.album and matcher.in_name(song.album, song.artist):
            marks[position] = "album"
    return marks


def with_log(pool: Pool, marks: Mapping[int, str], habits: Habits) -> dict[int, str]:
    """What the station does outweighs a song's name, but not how the station has filed it."""
    if len(marks) > FORMAT_SHARE * pool.size:
        return {}
    return dict.fromkeys(pool.sharing("track", habits.only_then), "log") | {
        position: why
        for position, why in marks.items()
        if why in ("tag", "folder") or pool.songs[position].track_id not in habits.all_year
    }


def habits(season: Season, log: pl.DataFrame) -> Habits:
    """From the `track_id` and `day` of a station's plays."""
    days, lingering = log["day"].unique().sort().to_list(), timedelta(LINGERING_DAYS)
    during = [day for day in days if season.covers(day) or season.covers(day - lingering)]
    aired = log.unique().with_columns(
        inside=pl.col("day").is_in(pl.Series(during, dtype=pl.Date).implode())
    )
    inside, day = pl.col("inside"), pl.col("day")
    tracks = aired.group_by("track_id").agg(
        days=inside.sum(),
        months=day.filter(~inside).dt.month().n_unique(),
        christmas=((day.dt.month() == 12) & day.dt.day().is_between(22, 26)).any(),
    )
    all_year = set(tracks.filter(pl.col("months") >= ALL_YEAR_MONTHS)["track_id"])
    # Only Christmas changes a playlist so much that a song which comes and goes with it is its own.
    eves = [day for day in days if (day.month, day.day) == (12, 24) and season.covers(day)]
    outside = sorted(set(days) - set(during))
    if not any(
        min(at := np.searchsorted(outside, eve), len(outside) - at) >= DAYS_AROUND for eve in eves
    ):
        return Habits(all_year, set())
    fewest = max(FEWEST_DAYS, np.log(SEASONAL_BY_CHANCE) / np.log(len(during) / len(days)))
    only_then = tracks.filter("christmas", pl.col("months") == 0, pl.col("days") >= fewest)
    return Habits(all_year, set(only_then["track_id"]))
