"""The three models of Ignatov, Nikolenko, Abaev and Poelmans (2016), reconstructed.

For rows that add up to 1, one minus half the Manhattan distance is the sum of the lesser entries,
which needs only the entries that both rows have.
"""

from dataclasses import dataclass

import numpy as np

from graph.catalogue import Catalogue
from graph.snapshot import Snapshot
from graph.stations.scorers.base import Query, Scorer, State, nearest_others
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

BETAS = tuple(round(step / 20, 2) for step in range(21))


def _stations_by_tag(catalogue: Catalogue) -> Matrix:
    return matrices.transposed(catalogue.station_tags)


@dataclass(frozen=True)
class Ibrs(Scorer):
    """How near a listener's tag profile is to a station's: the sum over t of min(a_ut, b_rt)."""

    def score(self, state: State, query: Query) -> Array | None:
        return kernels.min_sum(query.histories.tags, query.catalogue.derived(_stations_by_tag))


@dataclass(frozen=True)
class Cbrs(Scorer):
    """The greatest sim(u, v) * c_vr over the listeners v whose shares of visits are nearest u's."""

    neighbours: int = 30

    def fit(self, snapshot: Snapshot) -> State | None:
        shares = matrices.shares(snapshot.histories.visits)
        listeners = {"ids": snapshot.histories.ids, "listeners": matrices.transposed(shares)}
        return {"shares": shares, **listeners} if shares.nnz else None

    def score(self, state: State, query: Query) -> Array | None:
        histories = query.histories
        similarity = kernels.min_sum(matrices.shares(histories.visits), state["listeners"])
        nearest = nearest_others(similarity, histories.ids, state["ids"], self.neighbours)
        offers = matrices.scale_rows(state["shares"][nearest.indices], nearest.data)
        owners = np.repeat(np.arange(histories.size), np.diff(nearest.indptr))
        scores = np.zeros((histories.size, query.catalogue.size), dtype=np.float32)
        np.maximum.at(
            scores, (np.repeat(owners, np.diff(offers.indptr)), offers.indices), offers.data
        )
        return scores
