"""Matrix factorisation: truncated SVD and implicit ALS."""

from dataclasses import dataclass, replace

import numpy as np

from graph import workers
from graph.catalogue import Catalogue
from graph.snapshot import Snapshot
from graph.stations.scorers.base import (
    Query,
    Role,
    Scorer,
    State,
    Table,
)
from graph.stations.scorers.neighbours import Collaborative
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix, Rows

STEPS_IN_TRAINING = 3
STEPS_IN_FOLD_IN = 10
ROWS_IN_A_PARTITION = 10_000


@dataclass(frozen=True)
class Svd(Collaborative):
    """A low-rank summary of who hears what.

    x V V', where V holds the leading right singular vectors of listeners x stations.
    """

    role = Role.ALONE
    arrays = ("vectors",)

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

    def features(self, state: State, query: Query) -> Array:
        return kernels.csr_matmul(matrices.binary(query.histories.confidence), state["vectors"])

    def table(self, state: State, catalogue: Catalogue) -> Table:
        return Table(profiles=state["vectors"])


@dataclass(frozen=True)
class Als(Collaborative):
    """Taste factors for listeners and stations, fitted by alternating least squares.

    After Hu, Koren and Volinsky (2008), with biases, which the `implicit` library lacks. It
    minimises the sum of c (p - x_u.y_i - b_u - b_i)^2 over all pairs, plus a ridge penalty.
    p is 1 for a station that was heard, c is 1 + alpha * confidence. A listener's factors are
    solved afresh for each list. The last column of a side's array is its bias.
    """

    arrays = "features", "biases", "gram", "pull", "profiles"

    factors: int = 47
    alpha: float = 6.0
    penalty: float = 25.0
    epochs: int = 6

    def variants(self) -> list[Scorer]:
        return [self, replace(self, penalty=self.penalty / 5)]

    def fit(self, snapshot: Snapshot) -> State | None:
        confidence = snapshot.confidence
        if not confidence.nnz:
            return None
        confidence = confidence[np.flatnonzero(np.diff(confidence.indptr))]
        by_station = matrices.transposed(confidence)
        listeners = np.zeros((confidence.shape[0], self.factors + 1), dtype=np.float32)
        shape = confidence.shape[1], self.factors + 1
        stations = np.random.default_rng(0).normal(0, 0.01, shape).astype(np.float32)
        stations[np.diff(by_station.indptr) == 0] = 0
        for _ in range(self.epochs):
            listeners = self._updated(listeners, confidence, self._fixed(stations))
            stations = self._updated(stations, by_station, self._fixed(listeners))
        fixed = self._fixed(stations)
        return fixed | {"profiles": np.column_stack([fixed["features"], fixed["biases"]])}

    def features(self, state: State, query: Query) -> Array | None:
        edges = query.histories.stations
        if not edges.size:
            return None
        confidence = kernels.thinned(edges.rows(edges.confidence))
        listeners = np.zeros((query.histories.size, self.factors + 2), dtype=np.float32)
        listeners[:, -1] = 1  # takes in the station's bias
        self._solve(confidence, state, listeners, STEPS_IN_FOLD_IN)
        return listeners

    def table(self, state: State, catalogue: Catalogue) -> Table:
        return Table(profiles=state["profiles"])

    def _updated(self, side: Array, confidence: Matrix, fixed: State) -> Array:
        """Given the other side, each partition of this one is solved by itself."""

        def solved(partition: tuple[Matrix, Array]) -> Array:
            self._solve(partition[0], fixed, own := partition[1].copy(), STEPS_IN_TRAINING)
            return own

        partitions = workers.partitions(len(side), ROWS_IN_A_PARTITION)
        return np.vstack(workers.each(solved, [(confidence[p], side[p]) for p in partitions]))

    def _fixed(self, side: Array) -> State:
        """One side as the other sees it: a 1 in place of its bias, which becomes an offset."""
        features, biases = side.copy(), side[:, -1].copy()
        features[:, -1] = 1
        gram = features.T @ features + self.penalty * np.eye(side.shape[1], dtype=np.float32)
        return {"features": features, "biases": biases, "gram": gram, "pull": -biases @ features}

    def _solve(self, confidence: Matrix | Rows, fixed: State, out: Array, steps: int) -> None:
        arrays = fixed["features"], fixed["biases"], fixed["gram"], fixed["pull"]
        _conjugate_gradient(kernels.csr_arrays(confidence), arrays, self.alpha, out, steps)


@kernels.vectorised
def _add(total: Array, factor: float | np.float32, vector: Array) -> None:
    single = np.float32(factor)
    for index in range(len(total)):
        total[index] += single * vector[index]


@kernels.vectorised
def _conjugate_gradient(
    confidence: kernels.CsrArrays, fixed: tuple[Array, ...], alpha: float, out: Array, steps: int
) -> None:
    starts, columns, weights = confidence
    features, biases, gram, pull = fixed
    size = features.shape[1]
    residual, direction = np.empty(size, np.float32), np.empty(size, np.float32)
    image = np.empty(size, np.float32)
    for row in range(len(out)):
        solution = out[row, :size]
        for index in range(size):
            residual[index] = pull[index] - kernels.dot(gram[index], solution)
        for entry in range(starts[row], starts[row + 1]):
            other = columns[entry]
            if other < len(features) and weights[entry] > 0:
                miss = 1 - biases[other] - kernels.dot(features[other], solution)
                _add(residual, 1 + alpha * weights[entry] * miss, features[other])
        for index in range(size):
            direction[index] = residual[index]
        error = kernels.dot(residual, residual)
        for _ in range(steps):
            if error < 1e-12:
                break
            for index in range(size):
                image[index] = kernels.dot(gram[index], direction)
            for entry in range(starts[row], starts[row + 1]):
                other = columns[entry]
                if other < len(features):
                    along = alpha * weights[entry] * kernels.dot(features[other], direction)
                    _add(image, along, features[other])
            length = error / kernels.dot(direction, image)
            _add(solution, length, direction)
            _add(residual, -length, image)
            previous, error = error, kernels.dot(residual, residual)
            for index in range(size):
                direction[index] = residual[index] + error / previous * direction[index]
