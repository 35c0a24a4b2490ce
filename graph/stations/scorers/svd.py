"""Truncated SVD, the paper's baseline."""

from dataclasses import dataclass, replace

import numpy as np

from graph.snapshot import Snapshot
from graph.stations.scorers.base import Query, Scorer, State
from profiles import kernels, matrices
from profiles.matrices import Array


@dataclass(frozen=True)
class Svd(Scorer):
    """x V V', where V holds the leading right singular vectors of listeners x stations."""

    factors: int = 12

    def variants(self) -> list[Scorer]:
        return [replace(self, factors=factors) for factors in (12, 6, 24, 48)]

    def fit(self, snapshot: Snapshot) -> State | None:
        from sklearn.utils.extmath import randomized_svd

        heard = matrices.binary(snapshot.confidence)
        if not heard.nnz:
            return None
        # At full rank the product would only give back the listener's own row.
        rank = min(self.factors, max(1, min(heard.shape) // 2))
        vectors = randomized_svd(heard, rank, n_iter=6, random_state=0)[2]
        return {"vectors": np.ascontiguousarray(vectors.T, dtype=np.float32)}

    def score(self, state: State, query: Query) -> Array | None:
        vectors = state["vectors"]
        return kernels.csr_matmul(matrices.binary(query.histories.confidence), vectors) @ vectors.T
