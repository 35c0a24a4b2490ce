"""The fitted activity model: when a listener will listen, and how many will at a station."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from graph import modelfiles
from graph.audience import visits
from profiles.activity import linear
from profiles.activity.bins import Activity
from profiles.activity.features import MEMORY, THEMES, Cases
from profiles.decay import HOUR
from profiles.matrices import Array, Matrix

REMEMBERED = MEMORY * HOUR
LEARNED_FROM = REMEMBERED + linear.LEARNED_HOURS * HOUR
MOST_LISTENERS = 2_000
MOST_PAIRS = 10_000

END = pl.col("time") + visits.length()


def hour_start(time: int, offset: int = 0) -> int:
    """On a clock that is `offset` ahead of UTC."""
    return time - (time + offset) % HOUR


def binned(listens: pl.DataFrame, start: int, end: int, by_station: bool = False) -> Activity:
    """A row for each listener or, `by_station`, for each at each station, grouped by station."""
    keys, groups = listens["listener_id"].to_numpy(), None
    if by_station:
        keys = listens["station_id"].to_numpy() << 32 | keys
    distinct, rows = np.unique(keys, return_inverse=True)
    if by_station:
        groups = np.unique(distinct >> 32, return_inverse=True)[1]
    ends = listens.select(END).to_series().to_numpy()
    return Activity.binned(rows, listens["time"].to_numpy(), ends, (start, end), groups)


def first_hour(listens: pl.DataFrame, end: int, span: int, known_since: int | None = None) -> int:
    """Where bins that close at `end` begin: `span` before it, unless the log begins later."""
    began = min(int(listens["time"].to_numpy().min(initial=end - 1)), known_since or end)
    return end + max(began - end, -span) // HOUR * HOUR


@dataclass(frozen=True)
class ActivityModel:
    weights: dict[str, Array]
    """For a listener's `next` hour and the week `ahead`, and for the week at one `station`.
    Those for which there was too little to learn from are absent, and go by plain rates."""
    crowd: Activity | None = None
    """Everybody's listening, as training saw it."""

    @classmethod
    def fit(cls, listens: pl.DataFrame, end: int) -> "ActivityModel":
        start = first_hour(listens, end, LEARNED_FROM)
        everybody = binned(listens, start, end)
        listeners = everybody.sample(MOST_LISTENERS)
        pairs = binned(listens.filter(pl.col("station_id") != 0), start, end, by_station=True)
        fitted = {
            "next": linear.fit(listeners),
            "ahead": linear.fit(listeners, ahead=True),
            "station": linear.fit(pairs.sample(MOST_PAIRS), ahead=True),
        }
        return cls({name: own for name, own in fitted.items() if own is not None}, everybody)

    def save(self, folder: Path) -> str:
        assert self.crowd, "Only a fitted model is saved."
        facts = {"start": self.crowd.start, "features": THEMES}
        return modelfiles.save(folder, facts, {**self.weights, "crowd": self.crowd.crowds})

    @classmethod
    def restore(cls, saved: modelfiles.Saved) -> "ActivityModel":
        if tuple(saved.facts["features"]) != THEMES:
            raise ValueError("it has another version's features")
        crowds = Matrix(saved.arrays.pop("crowd"))
        return cls(saved.arrays, Activity(crowds[:0], saved.facts["start"], crowds, np.empty(0)))

    def history(self, listens: pl.DataFrame, end: int) -> Activity:
        known_since = self.crowd.start if self.crowd else None
        return binned(listens, first_hour(listens, end, REMEMBERED, known_since), end)

    def chances(self, history: Activity, first: int, hours: int) -> Array:
        """For each row, the chance of listening during each of the hours from the time `first`."""
        targets = history.hour_of(first) + np.arange(hours)
        cases = Cases(history, np.full(hours, history.hours), targets, self.crowd)
        coming, later = (linear.chances(self.weights.get(n), cases) for n in ("next", "ahead"))
        return np.where(targets == history.hours, coming, later)

    def audience(self, history: Activity, first: int) -> Array:
        """From one station's history, its listeners in each hour of the week from `first`."""
        return linear.expected_audience(
            self.weights.get("station"), history, history.hour_of(first)
        )
