"""The raw scores of every part for one query, each worked out when first needed."""

from collections.abc import Mapping

import numpy as np

from graph.fusion import Fusion
from graph.stations.scorers.base import Query, Scorer, Scores, State
from profiles import kernels
from profiles.matrices import Array

Scorers = Mapping[str, tuple[Scorer, State]]


class Parts:
    def __init__(self, scorers: Scorers, query: Query) -> None:
        self.scorers, self.query = scorers, query
        self.shape = query.histories.stations.shape
        self._scores: dict[str, Scores | None] = {}

    def scores(self, name: str) -> Scores | None:
        """As the scorer gives them; None if the part has no opinion."""
        if name not in self._scores:
            fitted = self.scorers.get(name)
            self._scores[name] = fitted[0].score(fitted[1], self.query) if fitted else None
        return self._scores[name]

    def multiplied(self, name: str) -> Array | None:
        """The scores as an array, which from then on stands in for a product."""
        scores = Parts.scores(self, name)
        if scores is not None and not isinstance(scores, np.ndarray):
            scores = self._scores[name] = scores.everywhere()
        return scores

    def __getitem__(self, name: str) -> Array | None:
        """Listeners x stations, or one row for all of them."""
        scores = self.multiplied(name)
        if scores is not None and scores.shape[1] < self.shape[1]:
            scores = np.pad(scores, ((0, 0), (0, self.shape[1] - scores.shape[1])))
        return scores

    def fill(self, name: str, rows: Array, stations: Array, out: Array) -> bool:
        """Writes the exact scores of these pairs into `out`, unless the part has no opinion."""
        if (scores := self.scores(name)) is None:
            return False
        if isinstance(scores, np.ndarray):
            kernels.gather(scores, rows, stations, out)
        else:
            kernels.sampled_matmul(scores.weights, scores.profiles, rows, stations, out)
        return True

    def at(self, name: str, stations: Array) -> Array | None:
        """The exact scores for listeners x places."""
        rows = np.repeat(np.arange(len(stations), dtype=np.int32), stations.shape[1])
        out = np.empty(stations.shape, dtype=np.float32)
        return (
            out if self.fill(name, rows, stations.astype(np.int32).ravel(), out.ravel()) else None
        )

    def add_estimate(self, totals: Array, fusion: Fusion) -> Array:
        """Adds the fusion's score of every station; it is exact but for products."""
        for name, term in fusion.items():
            if isinstance(scores := self.scores(name), np.ndarray):
                term.add_to(totals, scores)
            elif scores is not None:
                scores.add_estimate(totals, term)
        return totals


class ExactParts(Parts):
    """Multiplies every product out, so that nothing is an estimate."""

    def scores(self, name: str) -> Array | None:
        return self.multiplied(name)
