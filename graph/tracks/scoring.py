"""The default next-track model: learned curves give named parts, and a fusion weighs those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graph import fusion
from graph.fusion import Term
from graph.progress import Progress, quietly
from graph.tracks import curves, signals
from graph.tracks.timeline import Timeline
from profiles import kernels
from profiles.matrices import Array

MOST_CHOICES = 120_000
"""Training learns from at most this many plays: each station's newest, in fair shares."""
CHOICE_SIZE = 24
"""The track that aired, and its sampled rivals."""
SHUFFLE = 0.1
"""Training ends on the newest plays, with their order blurred by this share of the whole."""
VALIDATION_SHARE = 0.05
VALIDATION_LISTS = 400
VALIDATION_LENGTH = 100


class Scores(NamedTuple):
    total: Array
    parts: dict[str, Array]

    @classmethod
    def of(cls, **parts: Array) -> "Scores":
        first, *others = parts.values()
        return cls(sum(others, first), parts)


@dataclass(frozen=True)
class Fused:
    """Untrained, it holds only the rules of thumb."""

    station_ids: list[int] = field(default_factory=list)
    weights: Array = field(default_factory=lambda: curves.layout().start[None].copy())
    """A row for each of those stations, then one for any other."""
    terms: Mapping[str, Term] = field(default_factory=dict)
    """What the fusion adds to each part, which is in log-odds already."""

    def score(
        self, station_id: int, timeline: Timeline, track_ids: Array, artist_ids: Array, time: int
    ) -> Scores:
        """Log-odds, up to a constant, that each track follows the timeline at `time`."""
        if not len(timeline):
            zeros = {name: np.zeros(len(track_ids), np.float32) for name in curves.PARTS}
            return Scores.of(**zeros)
        row = self.station_ids.index(station_id) if station_id in self.station_ids else -1
        levels = signals.levels(signals.of_tracks(timeline, track_ids, artist_ids, time))
        parts = curves.parts(levels, np.array(self.weights[row]))
        for name, term in self.terms.items():
            parts[name] += term(parts[name])
        return Scores.of(**parts)


def fit(timelines: Mapping[int, Timeline], seed: int = 0, progress: Progress = quietly) -> Fused:
    """The curves learn from all but the newest plays, the fusion is fitted on those, and then the
    curves learn from them too."""
    chosen = _choices(timelines)
    if not chosen:
        return Fused()
    read = []
    for index, (station_id, places) in enumerate(chosen.items()):
        progress("Replaying the stations' logs", 0.5 * index / len(chosen))
        read.append(signals.of_choices(timelines[station_id], places, CHOICE_SIZE, seed + index))
    levels, corrections = map(np.concatenate, zip(*read, strict=True))
    del read
    sizes = [len(places) for places in chosen.values()]
    stations = np.repeat(np.arange(len(chosen)), sizes)
    ages = np.concatenate([np.linspace(1, 0, size) for size in sizes])
    random = np.random.default_rng(seed)
    order = np.argsort(random.normal(-ages, SHUFFLE))
    held = ages[order] < VALIDATION_SHARE

    progress("Learning each station's rotation", 0.5)
    learner = curves.Learner(len(chosen))
    learner.learn(levels, corrections, stations, order[~held])
    progress("Fusing the next track's parts", 0.8)
    so_far = Fused(list(chosen), learner.weights)
    sample = random.permutation(order[held])[:VALIDATION_LISTS]
    owners, newest = np.array(list(chosen))[stations], np.concatenate(list(chosen.values()))
    plays = zip(owners[sample], newest[sample], strict=True)
    terms = fusion.fit(_examples(so_far, timelines, list(plays)), "mrr")
    learner.learn(levels, corrections, stations, order[held])
    return Fused(list(chosen), learner.weights, terms or {})


def _choices(timelines: Mapping[int, Timeline]) -> dict[int, Array]:
    """The places of the plays to learn from. A track's first play could not have been foreseen."""
    repeats = {key: np.flatnonzero(line.plays["earlier"] >= 0) for key, line in timelines.items()}
    chosen, left = {}, MOST_CHOICES
    for index, key in enumerate(sorted(repeats, key=lambda key: len(repeats[key]))):
        if size := min(len(repeats[key]), left // (len(repeats) - index)):
            chosen[key], left = repeats[key][-size:], left - size
    return chosen


def _examples(
    model: Fused, timelines: Mapping[int, Timeline], plays: list[tuple[int, int]]
) -> fusion.Examples:
    """The head of the list that would have been served before each play."""
    shape = len(plays), VALIDATION_LENGTH
    raw = {name: np.zeros(shape, np.float32) for name in curves.PARTS}
    hits, base = np.zeros(shape, bool), np.full(shape, -np.inf, np.float32)
    for row, (station_id, place) in enumerate(plays):
        whole = timelines[station_id]
        past, play = Timeline(whole.zone, whole.plays[:place]), whole.plays[place]
        artists = past.artists(past.known)
        scores = model.score(station_id, past, past.known, artists, int(play["time"]))
        best = kernels.topk_rows(scores.total[None], min(VALIDATION_LENGTH, len(past.known)))[0]
        hits[row, : len(best)] = past.known[best] == play["track"]
        base[row, : len(best)] = scores.total[best]
        for name, values in scores.parts.items():
            raw[name][row, : len(best)] = values[best]
    return fusion.Examples(raw, hits, base, np.ones(len(plays), dtype=int))
