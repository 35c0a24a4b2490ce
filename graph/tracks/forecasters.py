"""Every kind of model as a forecast of a station's next track."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graph.cooccurrence import LONGEST_GAP
from graph.tracks import themes, walks
from graph.tracks.artists import ArtistModel
from graph.tracks.scoring import Scores
from graph.tracks.space import Space
from graph.tracks.themes import Step, Theme
from graph.tracks.timeline import Timeline
from graph.tracks.trained import TrackModel
from profiles import kernels, matrices
from profiles.decay import DAY
from profiles.matrices import Array

RULE_STEPS = 10
ROTATION_HALF_LIFE = 3 * DAY
SEEDS = 3
ARTIST_HISTORY = 1_000
FIRST_ORDER = {1: 1.0}
SEQUENTIAL_RULES = {gap: 1 / gap for gap in range(1, RULE_STEPS + 1)}
ADJACENT = {gap: 1.0 for gap in range(-walks.ORDER, walks.ORDER + 1) if gap}


class Moment(NamedTuple):
    """A station about to play a track."""

    station_id: int
    timeline: Timeline
    """Not empty."""
    time: int
    fitted: TrackModel
    space: Callable[[], Space]
    """Called only by the models that need tags."""


class Forecast(NamedTuple):
    """Best first."""

    track_ids: Array
    parts: dict[str, Array]


Forecaster = Callable[[Moment, int], Forecast]
ThemeModel = Callable[[Theme, Array], Scores]


def picked(track_ids: Array, scores: Scores, places: Array) -> Forecast:
    parts = {name: values[places] for name, values in scores.parts.items()}
    return Forecast(track_ids[places], parts)


def _positive(name: str, by_id: Array, n: int) -> Forecast:
    places = themes.best(by_id, np.zeros(len(by_id)), n)
    return Forecast(places, {name: by_id[places]})


def fusion(moment: Moment, n: int) -> Forecast:
    timeline, known = moment.timeline, moment.timeline.known
    scores = moment.fitted.fused.score(
        moment.station_id, timeline, known, timeline.artists(known), moment.time
    )
    return picked(known, scores, kernels.topk_rows(scores.total[None], min(n, len(known)))[0])


def rotation(moment: Moment, n: int) -> Forecast:
    """The station's plays of the track, fading with age."""
    times, tracks = moment.timeline.plays["time"], moment.timeline.plays["track"]
    fading = np.exp2((times - times[-1]) / ROTATION_HALF_LIFE)
    return _positive("rotation", np.bincount(tracks, fading), n)


def _around(timeline: Timeline, masses: Array, weights: dict[int, float]) -> Array:
    """Shares each track's mass among those that aired around it. Both arrays are by track id."""
    times, tracks = timeline.plays["time"], timeline.plays["track"]
    sources = np.flatnonzero(masses[tracks])[:, None]
    targets = sources + np.array(list(weights))
    inside = (targets >= 0) & (targets < len(tracks))
    targets = targets.clip(0, len(tracks) - 1)
    close = np.abs(times[targets] - times[sources]) <= LONGEST_GAP
    near = inside & close & (tracks[targets] != tracks[sources])
    amounts = near * np.array(list(weights.values()))
    totals = np.bincount(tracks[sources[:, 0]], amounts.sum(axis=1), len(masses))
    passed = amounts * matrices.ratio(masses, totals)[tracks[sources]]
    return np.bincount(tracks[targets].ravel(), passed.ravel(), len(masses))


def _stepping(timeline: Timeline, weights: dict[int, float]) -> Step:
    size = len(timeline.latest[0])
    return lambda ids, masses: _around(timeline, np.bincount(ids, masses, size), weights)


@dataclass(frozen=True)
class Transitions:
    """The chance of each track after the last one, from the station's own log."""

    weights: dict[int, float]
    """What a track counts for, by how many places after the other it aired."""

    def __call__(self, moment: Moment, n: int) -> Forecast:
        last = moment.timeline.plays["track"][-1:]
        chances = _stepping(moment.timeline, self.weights)(last, np.ones(1))
        return _positive("transitions", chances, n)


@dataclass(frozen=True)
class OnTheme:
    """Takes the last few plays as seeds, and ranks the station's own tracks or all public ones."""

    model: ThemeModel
    anywhere: bool = False

    def __call__(self, moment: Moment, n: int) -> Forecast:
        timeline, space = moment.timeline, moment.space()
        seeds = space.real(timeline.plays["track"][-SEEDS:])
        if not len(seeds):
            return Forecast(seeds, {})
        points = space.of_tracks(seeds)
        among = space.real(timeline.known)
        if self.anywhere:
            among = np.union1d(among, moment.fitted.shortlist(space, points, space.public))
        among = among[~np.isin(among, seeds)]
        roles = np.full(len(seeds), themes.SEED)
        scores = self.model(Theme(space, points, roles, _stepping(timeline, ADJACENT)), among)
        return picked(among, scores, themes.best(scores.total, space.plays[among], n))


@dataclass(frozen=True)
class ByArtist:
    """Picks artists from the station's last plays, and of each the track most in rotation."""

    model: ArtistModel

    def __call__(self, moment: Moment, n: int) -> Forecast:
        timeline, known = moment.timeline, moment.timeline.known
        picks = self.model(moment.fitted.population, timeline.plays["artist"][-ARTIST_HISTORY:], n)
        known = known[np.isin(timeline.artists(known), list(picks))]
        rates = timeline.plays["week_rate"][timeline.places(known)]
        rising = known[np.argsort(rates, kind="stable")]
        favourite = dict(zip(timeline.artists(rising).tolist(), rising.tolist(), strict=True))
        played = [artist for artist in picks if artist in favourite]
        track_ids = np.array([favourite[artist] for artist in played], dtype=np.int64)
        return Forecast(track_ids, {"artist": np.array([picks[artist] for artist in played])})
