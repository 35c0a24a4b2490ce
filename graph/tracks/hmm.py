"""A hidden Markov model of sequences of ids, fitted by Baum and Welch's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from profiles.kernels import compiled
from profiles.matrices import Array

SMOOTHING = 0.5
"""Each state's emissions start with this many events' worth of the overall frequencies."""
STALL = 1e-4
"""Fitting ends when the log-likelihood gains less than this for each event."""


class Hmm(NamedTuple):
    symbols: Array
    """The ids that it knows, rising."""
    start: Array
    transitions: Array
    emissions: Array
    """Symbols x states."""

    def next_chances(self, sequence: Array) -> Array:
        """For each of `symbols`, the chance that it comes next. Unknown ids are passed over."""
        known = np.searchsorted(self.symbols, sequence[np.isin(sequence, self.symbols)])
        if not len(known):
            return self.emissions @ self.start
        beliefs = _forward(known, self.start, self.transitions, self.emissions)[0]
        return self.emissions @ (beliefs[-1] @ self.transitions)


def fit(sequences: Sequence[Array], states: int, rounds: int, seed: int = 0) -> Hmm:
    """Needs at least one event. States start out inclined to last."""
    symbols, events = np.unique(np.concatenate(sequences), return_inverse=True)
    bounds = np.r_[0, np.cumsum([len(sequence) for sequence in sequences if len(sequence)])]
    random, frequencies = np.random.default_rng(seed), np.bincount(events) / len(events)
    start = np.full(states, 1 / states)
    transitions = _shares(states * np.eye(states) + 1, axis=1)
    noise = random.exponential(size=(len(symbols), states))
    emissions = _shares(frequencies[:, None] * noise, axis=0)
    before = -np.inf
    for _ in range(rounds):
        likelihood, firsts, moves, emitted = _expect(events, bounds, start, transitions, emissions)
        if likelihood - before < STALL * len(events):
            break
        before, start = likelihood, _shares(firsts + SMOOTHING / states, axis=0)
        transitions = _shares(moves + SMOOTHING / states, axis=1)
        emissions = _shares(emitted + SMOOTHING * frequencies[:, None], axis=0)
    return Hmm(symbols, start, transitions, emissions)


def _shares(counts: Array, axis: int) -> Array:
    return counts / counts.sum(axis=axis, keepdims=True)


@compiled
def _forward(
    events: Array, start: Array, transitions: Array, emissions: Array
) -> tuple[Array, Array]:
    """The belief in each state after each event, and each event's chance given those before."""
    states = len(start)
    beliefs, chances = np.zeros((len(events), states)), np.zeros(len(events))
    for time, event in enumerate(events):
        belief = beliefs[time]
        for old in range(states if time else 0):
            weight = beliefs[time - 1, old]
            for new in range(states):
                belief[new] += weight * transitions[old, new]
        for state in range(states):
            belief[state] = (belief[state] if time else start[state]) * emissions[event, state]
            chances[time] += belief[state]
        for state in range(states):
            belief[state] /= chances[time]
    return beliefs, chances


@compiled
def _expect(
    events: Array, bounds: Array, start: Array, transitions: Array, emissions: Array
) -> tuple[float, Array, Array, Array]:
    """The log-likelihood, and the expected counts of first states, moves and emissions."""
    states, likelihood = len(start), 0.0
    firsts, moves, emitted = np.zeros(states), np.zeros((states, states)), np.zeros(emissions.shape)
    ahead = np.empty(states)
    for index in range(len(bounds) - 1):
        own = events[bounds[index] : bounds[index + 1]]
        beliefs, chances = _forward(own, start, transitions, emissions)
        future = np.ones(states)
        for time in range(len(own) - 1, -1, -1):
            likelihood += np.log(chances[time])
            for state in range(states):
                emitted[own[time], state] += beliefs[time, state] * future[state]
                firsts[state] += (time == 0) * beliefs[time, state] * future[state]
                ahead[state] = emissions[own[time], state] * future[state] / chances[time]
            for old in range(states if time else 0):
                total, belief = 0.0, beliefs[time - 1, old]
                for new in range(states):
                    onward = transitions[old, new] * ahead[new]
                    moves[old, new] += belief * onward
                    total += onward
                future[old] = total
    return likelihood, firsts, moves, emitted
