"""The named parts of a next track's score, each a sum of curves over one to three signals.

A curve is a table of log-odds. It starts from a rule of thumb, and training bends it twice over:
for all stations, and for each station by itself.
"""

import zlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from graph.tracks import signals
from graph.tracks.signals import SIGNALS
from profiles.kernels import compiled
from profiles.matrices import Array

STEP = 0.05
CAUTION = 5.0
"""Adagrad's step, and the squared gradient that every cell starts with."""


class Curve:
    """`steps` says how finely each signal is cut; `start` maps the one signal to log-odds."""

    def __init__(self, start: Callable[[Array], Array] | None = None, /, **steps: int) -> None:
        self.start, self.steps = start, steps


def _power(exponent: float) -> Callable[[Array], Array]:
    return lambda value: exponent * np.log(value)


def _recovery(half: float, steepness: float) -> Callable[[Array], Array]:
    """Rises to 0, and halves the odds at `half`."""
    return lambda value: -np.log1p((half / value) ** steepness)


def _evidence(least: float, weight: float) -> Callable[[Array], Array]:
    return lambda value: weight * np.log(np.maximum(value / least, 1))


PARTS = {
    "rotation": [
        Curve(_power(0.6), week_rate=24),
        Curve(_power(0.5), month_rate=24),
        Curve(rate_when_aired=12),
        Curve(count=12),
        Curve(usual_gap=12),
        Curve(since_debut=8, week_rate=8),
        Curve(week_rate=12, month_rate=12),
    ],
    "rest": [
        Curve(_recovery(2.5, 3), age=48),
        Curve(_recovery(0.3, 1.5), due=24),
        Curve(due_twice=12),
        Curve(age=24, rate_when_aired=12),
        Curve(age=24, usual_gap=12),
        Curve(due=16, count=6),
    ],
    "artist": [Curve(_recovery(1.2, 2), artist_age=24), Curve(artist_rate=12)],
    "time": [
        Curve(shift=24),
        Curve(shift=24, age=12),
        Curve(since_this_hour=12, usual_gap=8),
        Curve(hour=12),
        Curve(_power(0.5), daypart=12),
        Curve(daypart=12, count=6),
        Curve(daypart=8, now_hour=12),
        Curve(_power(0.3), week=12),
        Curve(week=8, count=6),
    ],
    "clock": [
        Curve(minute=12),
        Curve(_power(0.3), slot=12),
        Curve(slot=8, now_slot=12),
        Curve(hour_slot=12),
        Curve(minute_slot=12),
        Curve(_power(0.5), grade_by_clock=12),
        Curve(_power(0.5), grade_by_pattern=12),
        Curve(_power(0.3), gap_by_clock=12),
        Curve(week_rate=8, now_slot=24),
        Curve(since_debut=8, now_slot=24),
        Curve(week_rate=8, now_minute=12),
        Curve(week_rate=8, now_hour=24),
        Curve(week_rate=6, now_week=168),
        Curve(week_rate=6, now_slot=24, last_grade=4),
        Curve(usual_gap=8, now_hour=24),
        Curve(age=12, now_hour=12),
    ],
    "flow": [
        Curve(_evidence(1 / 32, 0.5), follows=12),
        Curve(_evidence(1 / 4, 0.5), follows_two=12),
        Curve(_evidence(1 / 8, 0.3), near=12),
        Curve(near_last_time=12),
        Curve(after_grade=12),
        Curve(mood_shift=12),
        Curve(week_rate=12, last_grade=12),
        Curve(week_rate=6, last_grade=6, grade_before=6),
        Curve(week_rate=8, now_mood=8),
        Curve(age=12, now_mood_gap=8),
    ],
}


class Layout(NamedTuple):
    """All curves in one vector of weights. A cell's place is a sum over the curve's signals."""

    columns: Array
    """Curves x 3: the signals."""
    offsets: Array
    """Curves x 3 x levels."""
    parts: Array
    start: Array


@cache
def layout() -> Layout:
    curves = [(part, curve) for part, own in enumerate(PARTS.values()) for curve in own]
    columns = np.zeros((len(curves), 3), np.uint8)
    offsets = np.zeros((len(curves), 3, max(r.levels for r in SIGNALS.values())), np.uint16)
    starts: list[Array] = []
    for index, (_, curve) in enumerate(curves):
        cells = 1
        for axis, (name, steps) in enumerate(curve.steps.items()):
            columns[index, axis], levels = list(SIGNALS).index(name), SIGNALS[name].levels
            offsets[index, axis, :levels] = np.arange(levels) * steps // levels * cells
            cells *= steps
        offsets[index, 0] += sum(map(len, starts))
        start = curve.start(signals.midpoints(name, steps)) if curve.start else np.zeros(cells)
        starts.append(start)
    parts = np.array([part for part, _ in curves], dtype=np.uint8)
    return Layout(columns, offsets, parts, np.concatenate(starts).astype(np.float32))


def fingerprint() -> int:
    """Saved weights suit only the layout that they were fitted in."""
    cells = layout().columns.tobytes() + layout().offsets.tobytes()
    return zlib.crc32(repr(SIGNALS).encode() + cells)


def parts(levels: Array, weights: Array) -> dict[str, Array]:
    totals = np.zeros((len(PARTS), len(levels)), np.float32)
    _add_up(np.ascontiguousarray(levels.T), layout(), weights, totals)
    return dict(zip(PARTS, totals, strict=True))


class Learner:
    """Raises the likelihood of the tracks that aired against sampled rivals, play by play."""

    def __init__(self, stations: int) -> None:
        self._weights = np.zeros((stations + 1, len(layout().start)), np.float32)
        self._weights[-1] = layout().start
        self._squares = np.full_like(self._weights, CAUTION)

    def learn(self, levels: Array, corrections: Array, stations: Array, order: Array) -> None:
        """Takes the choices in `order`, from `signals.of_choices`, with each one's station."""
        _learn(levels, corrections, stations, order, layout(), self._weights, self._squares)

    @property
    def weights(self) -> Array:
        """A row for each station, then one for any other."""
        return np.vstack([self._weights[:-1] + self._weights[-1], self._weights[-1]])


@compiled
def _add_up(levels: Array, layout: Layout, weights: Array, totals: Array) -> None:
    for curve in range(len(layout.parts)):
        total = totals[layout.parts[curve]]
        columns = layout.columns[curve]
        offsets = layout.offsets[curve]
        first, second, third = levels[columns[0]], levels[columns[1]], levels[columns[2]]
        for track in range(len(total)):
            total[track] += weights[
                offsets[0, first[track]] + offsets[1, second[track]] + offsets[2, third[track]]
            ]


@compiled
def _learn(
    levels: Array,
    corrections: Array,
    stations: Array,
    order: Array,
    layout: Layout,
    weights: Array,
    squares: Array,
) -> None:
    size, curves = levels.shape[1], len(layout.parts)
    columns, offsets, step = layout.columns, layout.offsets, np.float32(STEP)
    cells, odds = np.empty((size, curves), np.uint16), np.empty(size, np.float32)
    for choice in order:
        shared, own = weights[-1], weights[stations[choice]]
        shared_squares, own_squares = squares[-1], squares[stations[choice]]
        highest = total = np.float32(0)
        for track in range(size):
            row, score = levels[choice, track], corrections[choice, track]
            for curve in range(curves):
                cell = offsets[curve, 0, row[columns[curve, 0]]]
                cell += offsets[curve, 1, row[columns[curve, 1]]]
                cell += offsets[curve, 2, row[columns[curve, 2]]]
                cells[track, curve] = cell
                score += shared[cell] + own[cell]
            odds[track], highest = score, max(highest, score) if track else score
        for track in range(size):
            odds[track] = np.exp(odds[track] - highest)
            total += odds[track]
        for track in range(size):
            slope = odds[track] / total - np.float32(track == 0)
            if abs(slope) > 0.004:
                for curve in range(curves):
                    cell = cells[track, curve]
                    shared_squares[cell] += slope * slope
                    own_squares[cell] += slope * slope
                    shared[cell] -= step * slope / np.sqrt(shared_squares[cell])
                    own[cell] -= step * slope / np.sqrt(own_squares[cell])
