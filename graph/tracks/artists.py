"""The next artist in a sequence: the models of "Music Sequence Prediction with Mixture Hidden
Markov Models", and its four baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graph.tracks import hmm, themes
from graph.tracks.hmm import Hmm
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

HISTORY = 200
"""How many of a listener's newest listens the models read."""
OWN_STATES = 8
SHARED_STATES = 48
ROUNDS = 15
NEIGHBOURS = 30
RECENCY = 1.5
HMM_SHARE = 0.7
"""Of a mixture's list."""


@dataclass(frozen=True)
class Population:
    """What everybody else has heard."""

    heard: Matrix
    """People x artist ids, 0 or 1."""
    shared: Hmm | None = None

    @classmethod
    def of(cls, heard: Matrix, sequences: Sequence[Array], seed: int = 0) -> "Population":
        if not any(map(len, sequences)):
            return cls(matrices.binary(heard))
        return cls(matrices.binary(heard), hmm.fit(sequences, SHARED_STATES, ROUNDS, seed))

    @cached_property
    def by_artist(self) -> Matrix:
        return matrices.transposed(self.heard)

    @cached_property
    def audience(self) -> Array:
        """By artist id. The last entry serves any larger id."""
        return np.r_[np.diff(self.by_artist.indptr), 0]

    def top(self, artist_ids: Array, scores: Array, n: int) -> "Picks":
        """Ties go to the artist with the larger audience."""
        audiences = self.audience.take(artist_ids, mode="clip")
        places = themes.best(scores.astype(np.float32), audiences, n)
        return dict(zip(artist_ids[places].tolist(), scores[places].tolist(), strict=True))

    def top_of_all(self, scores: Array, n: int) -> "Picks":
        return self.top(np.arange(len(scores)), scores, n)

    def overlaps(self, artist_ids: Array, weights: Array) -> Array:
        """For each person, the weights of those artists that they have heard."""
        known = artist_ids < self.heard.shape[1]
        return weights[known] @ self.by_artist[artist_ids[known]]


Picks = dict[int, float]
"""Artist ids and their scores, best first."""
ArtistModel = Callable[[Population, Array, int], Picks]
"""Takes a sequence of artist ids that is not empty, and a list's length."""


def popular(population: Population, history: Array, n: int) -> Picks:
    return population.top_of_all(population.audience, n)


def own_frequency(population: Population, history: Array, n: int) -> Picks:
    artist_ids, counts = np.unique(history, return_counts=True)
    return population.top(artist_ids, counts / len(history), n)


def recency(population: Population, history: Array, n: int) -> Picks:
    """The listener's own artists, each listen counting for less the more places back it is."""
    artist_ids, places = np.unique(history, return_inverse=True)
    weights = 1 / np.arange(len(history), 0, -1) ** RECENCY
    return population.top(artist_ids, np.bincount(places, weights / weights.sum()), n)


def user_cf(population: Population, history: Array, n: int) -> Picks:
    """The share of the nearest people, by cosine, who have heard the artist."""
    own = np.unique(history)
    overlaps = population.overlaps(own, np.ones(len(own)))
    cosines = matrices.ratio(overlaps, np.sqrt(np.diff(population.heard.indptr)))
    nearest = themes.best(cosines, np.zeros(len(cosines)), NEIGHBOURS)
    weights = cosines[nearest] / cosines[nearest].sum()
    return population.top_of_all(weights @ population.heard[nearest], n)


def item_cf(population: Population, history: Array, n: int) -> Picks:
    """The sum of the artist's cosines with the other artists in the history."""
    own, scale = np.unique(history), matrices.ratio(1.0, np.sqrt(population.audience))
    people = Matrix(population.overlaps(own, scale.take(own, mode="clip"))[None].astype(np.float32))
    scores = kernels.csr_matmul(people, population.heard)[0] * scale[:-1]
    scores[own[own < len(scores)]] -= 1 + 1e-4
    return population.top_of_all(scores, n)


def own_hmm(population: Population, history: Array, n: int) -> Picks:
    """A model of this sequence alone, fitted on the spot."""
    model = hmm.fit([history], OWN_STATES, ROUNDS)
    return population.top(model.symbols, model.next_chances(history), n)


def shared_hmm(population: Population, history: Array, n: int) -> Picks:
    """One model of everybody's sequences."""
    model = population.shared
    return population.top(model.symbols, model.next_chances(history), n) if model else {}


def mixture_hmm(population: Population, history: Array, n: int) -> Picks:
    """The HMM's picks, then item filtering's; either fills what the other cannot. The score is one
    over the rank, as the two have no scale in common."""
    own, others = list(own_hmm(population, history, n)), item_cf(population, history, 2 * n)
    ranked = list(dict.fromkeys([*own[: round(HMM_SHARE * n)], *others, *own]))[:n]
    return {artist: 1 / rank for rank, artist in enumerate(ranked, 1)}
