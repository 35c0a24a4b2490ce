"""Scores that are a product of listeners' weights and stations' profiles, not yet multiplied out.

A list estimates them over the whole catalogue at a bounded cost, and works them out in full for
its candidates only.
"""

from typing import Any, NamedTuple

import numpy as np

from graph.fusion import Term
from profiles import kernels
from profiles.matrices import Array, Matrix

BUDGET = 30_000
"""Entries of sparse profiles that one listener's estimate should read."""
LEADERS = 2_500
"""Stations whose dense profiles an estimate reads."""


class Product(NamedTuple):
    """With sparse profiles. An estimate leaves out the listener's weakest features."""

    weights: Array
    """Listeners x features."""
    profiles: Matrix
    """Stations x features."""
    by_feature: Matrix
    """The transpose of `profiles`."""

    def everywhere(self) -> Array:
        return kernels.dense_csr_matmul(self.weights, self.by_feature)

    def add_estimate(self, totals: Array, term: Term) -> None:
        term.add_to(totals, kernels.dense_csr_matmul(self.weights, self.by_feature, 0, BUDGET))


class Factors(NamedTuple):
    """With dense profiles. An estimate leaves out the stations whose profiles are near zero."""

    weights: Array
    profiles: Array
    leaders: Array
    """The stations with the longest profiles."""
    leading: Array
    """Their profiles, as features x leaders."""

    @classmethod
    def of(cls, weights: Array, state: dict[str, Any]) -> "Factors":
        return cls(weights, state["profiles"], state["leaders"], state["leading"])

    def everywhere(self) -> Array:
        return self.weights @ self.profiles.T

    def add_estimate(self, totals: Array, term: Term) -> None:
        scores = self.weights @ self.leading
        if len(self.leaders) == len(self.profiles):
            term.add_to(totals, scores)
        else:
            amounts = np.zeros(scores.shape, dtype=np.float32)
            term.add_to(amounts, scores)
            _add_at(totals, self.leaders, amounts)


def factor_state(profiles: Array) -> dict[str, Any]:
    """What `Factors.of` needs kept, given stations x features."""
    profiles = np.ascontiguousarray(profiles, dtype=np.float32)
    leaders = np.sort(np.argsort(-np.linalg.norm(profiles, axis=1), kind="stable")[:LEADERS])
    return {"profiles": profiles, "leaders": leaders, "leading": profiles[leaders].T.copy()}


@kernels.compiled
def _add_at(totals: Array, columns: Array, amounts: Array) -> None:
    for row in range(len(totals)):
        for place, column in enumerate(columns):
            totals[row, np.uint32(column)] += amounts[row, place]
