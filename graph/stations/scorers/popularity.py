"""What holds for every listener: a station's audience, and which way it is going."""

from dataclasses import dataclass

import numpy as np

from graph.catalogue import Catalogue
from graph.snapshot import Snapshot
from graph.stations.scorers.base import Prior, Query, Scorer, State, prior
from profiles.decay import DAY
from profiles.matrices import Array

USUAL_LISTENERS = 4
"""A ratio is taken as if each station also had this many listeners who behave as usual."""


def _lift(snapshot: Snapshot, weights: Array) -> State | None:
    """The log of a station's mean weight over its audience, against the network's."""
    audience, total = snapshot.audience(), snapshot.audience(weights)
    if not total.any():
        return None
    expected = total * (audience.sum() / total.sum())
    return prior(np.log((expected + USUAL_LISTENERS) / (audience + USUAL_LISTENERS)).round(6))


def _fading(snapshot: Snapshot, column: str, days: float) -> Array:
    times = snapshot.histories.stations[column]
    return np.exp2(np.minimum(times - snapshot.now, 0) / (days * DAY)) * (times > 0)


@dataclass(frozen=True)
class Popular(Prior):
    """The number of listeners, whoever they are."""

    def fit(self, snapshot: Snapshot) -> State | None:
        return prior(
            np.bincount(snapshot.histories.visits.indices, minlength=snapshot.catalogue.size)
        )


@dataclass(frozen=True)
class Audience(Prior):
    """Trusted listeners, against the largest audience. All the others only break ties."""

    def fit(self, snapshot: Snapshot) -> State | None:
        trusted, stations = snapshot.audience(), snapshot.histories.stations
        anybody = np.bincount(stations.targets, stations.confidence > 0, minlength=len(trusted))
        return prior((trusted + 0.01 * anybody / (anybody + 5)) / (trusted.max(initial=0) + 10))


@dataclass(frozen=True)
class Trend(Prior):
    """How many of a station's listeners were there lately, or first came lately."""

    column: str = "last_time"
    half_life_days: float = 3

    def fit(self, snapshot: Snapshot) -> State | None:
        return _lift(snapshot, _fading(snapshot, self.column, self.half_life_days))


@dataclass(frozen=True)
class Loyalty(Prior):
    """How often a station's listeners come back."""

    def fit(self, snapshot: Snapshot) -> State | None:
        stations = snapshot.histories.stations
        dated = stations["last_time"] > 0
        visits = np.log1p(np.minimum(stations["listens"], 30))
        return _lift(snapshot, np.where(dated, visits, stations.confidence))


def _votes(catalogue: Catalogue) -> Array | None:
    votes = catalogue.stations["votes"].fill_null(0).to_numpy().astype(np.float32)
    return votes[None] if votes.any() else None


@dataclass(frozen=True)
class Votes(Scorer):
    """A public directory's votes: the prior where there is no audience of our own."""

    personal = False

    def score(self, state: State, query: Query) -> Array | None:
        return query.catalogue.derived(_votes)
