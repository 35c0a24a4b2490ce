"""A station's rotation rules, and the order in which they give way."""

from datetime import datetime, time, timedelta
from enum import StrEnum
from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints, field_validator

from graph.autodj.resting import Checked, RestRules

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
MOST_DAYPARTS = 50

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Rule(StrEnum):
    """In the order in which they are relaxed when no track keeps them all."""

    timing = "timing"
    namesake = "namesake"
    album = "album"
    daypart = "daypart"
    rested = "rested"
    title_time = "title_time"
    title_count = "title_count"
    artist_time = "artist_time"
    waiting = "waiting"
    artist_count = "artist_count"
    season = "season"
    dates = "dates"
    repeat = "repeat"
    banned_tag = "banned_tag"


RULE_NAMES = {
    Rule.timing: "within ten seconds of its time",
    Rule.namesake: "same title by another artist",
    Rule.album: "album gap",
    Rule.daypart: "daypart tags",
    Rule.rested: "rested for losing listeners",
    Rule.title_time: "title gap in minutes",
    Rule.title_count: "title gap in tracks",
    Rule.artist_time: "artist gap in minutes",
    Rule.waiting: "already waiting to air",
    Rule.artist_count: "artist gap in tracks",
    Rule.season: "out of season",
    Rule.dates: "outside its dates",
    Rule.repeat: "same track twice running",
    Rule.banned_tag: "tag kept out of the daypart",
}


class Gap(Checked):
    """Both must pass before a repeat; 0 switches one off."""

    minutes: int = Field(default=0, ge=0, le=7 * 24 * 60)
    """From one start to the next."""
    tracks: int = Field(default=0, ge=0, le=1000)
    """Other tracks in between."""


class Daypart(Checked):
    """Hours on the station's clock. One that ends at or before its start runs past midnight."""

    name: Label
    start: time
    end: time
    days: tuple[Day, ...] = Field(default=DAYS, min_length=1, max_length=7)
    """Those on which it starts."""
    tags: tuple[Label, ...] = Field(default=(), max_length=100)
    """A track needs one of these, if there are any."""
    without: tuple[Label, ...] = Field(default=(), max_length=100)

    @field_validator("start", "end")
    @classmethod
    def _on_the_stations_clock(cls, value: time) -> time:
        if value.tzinfo:
            raise ValueError("it is on the station's clock and takes no offset")
        return value

    def covers(self, wall: datetime) -> bool:
        now = wall.time()
        if self.start < self.end:
            return self.start <= now < self.end and DAYS[wall.weekday()] in self.days
        began = wall if now >= self.start else wall - timedelta(days=1)
        return not self.end <= now < self.start and DAYS[began.weekday()] in self.days


class Rules(RestRules):
    artist: Gap = Gap(minutes=90, tracks=3)
    title: Gap = Gap(minutes=180, tracks=10)
    album: Gap = Gap(minutes=120, tracks=3)
    dayparts: tuple[Daypart, ...] = Field(default=(), max_length=MOST_DAYPARTS)
    audience: float = Field(default=0.2, ge=0, le=1)
    """From 0, "sound like us", to 1, "what the people listening now love"."""
    exploration: float = Field(default=0.05, ge=0, le=1)
    """The share of picks that go to the least aired tracks."""
    crossfade: float = Field(default=0, ge=0, le=15)
    """How many seconds before a song ends playout starts the next song."""

    @property
    def gaps(self) -> dict[str, Gap]:
        return {"artist": self.artist, "title": self.title, "album": self.album}
