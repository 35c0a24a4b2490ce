"""User-based and item-based nearest neighbours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from graph.snapshot import Snapshot
from graph.stations.scorers.base import (
    Query,
    Scorer,
    State,
    StationToStation,
    nearest_others,
    strongest_links,
)
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix, Rows

Measure = Literal["cosine", "pearson", "adjusted"]
"""Pearson centres each row and compares shared columns only; adjusted cosine centres columns."""

SHARED_TO_BELIEVE = 10
"""A correlation over this many shared columns counts half."""
MOST_TO_COMPARE = 1_000
"""Of a station's or an artist's listeners, a seeded sample of this many can be neighbours."""


def _means(rows: Matrix) -> Array:
    return matrices.ratio(rows.sum(axis=1), np.diff(rows.indptr))


def prepared(rows: Matrix, measure: Measure, column_means: Array) -> Matrix:
    if measure == "pearson":
        return matrices.with_values(rows, rows.data - np.repeat(_means(rows), np.diff(rows.indptr)))
    if measure == "adjusted":
        rows = matrices.with_values(rows, rows.data - column_means.take(rows.indices, mode="clip"))
    return matrices.unit_rows(rows)


def _sampled(listeners: Matrix) -> Matrix:
    """The transpose, with the first listeners of each column."""
    columns = matrices.transposed(listeners)
    ranks = np.arange(columns.nnz) - np.repeat(columns.indptr[:-1], np.diff(columns.indptr))
    return matrices.only(columns, ranks < MOST_TO_COMPARE)


def similarities(rows: Matrix | Rows, columns: Matrix, measure: Measure) -> Array:
    """Between `prepared` rows and the transpose of others."""
    products = kernels.csr_matmul(rows, columns)
    if measure != "pearson":
        return products
    ones = [matrices.with_values(side, np.ones(side.nnz)) for side in (rows, columns)]
    squares = [matrices.with_values(side, side.data**2) for side in (rows, columns)]
    norms = np.sqrt(
        kernels.csr_matmul(squares[0], ones[1]) * kernels.csr_matmul(ones[0], squares[1])
    )
    shared = kernels.csr_matmul(*ones)
    return matrices.ratio(products, norms) * shared / (shared + SHARED_TO_BELIEVE)


@dataclass(frozen=True)
class UserKnn(Scorer):
    """What the most similar listeners hear, weighted by the square of their similarity.

    Shared artists count as shared stations do, so it serves listeners who have heard no station.
    """

    measure: Measure = "cosine"
    neighbours: int = 80
    doubt: float = 0.5
    """Added to the neighbours' total weight, so that a few faint ones say little."""

    def fit(self, snapshot: Snapshot) -> State | None:
        histories = snapshot.histories
        stations, artists = histories.stations, histories.artist_taste
        broad = np.diff(artists.indptr) > 1
        offered = stations.confidence * ((snapshot.edge_trust == 1) | broad[stations.owners])
        useful = np.random.default_rng(0).permutation(np.flatnonzero(stations.sums(offered)))
        if not len(useful):
            return None
        confidence = stations.matrix(offered)[useful]
        means = _means(matrices.transposed(confidence))
        return {
            "ids": histories.ids[useful],
            "confidence": confidence,
            "means": means,
            "by_station": _sampled(prepared(confidence, self.measure, means)),
            "by_artist": _sampled(matrices.unit_rows(artists[useful])),
        }

    def score(self, state: State, query: Query) -> Array | None:
        histories = query.histories
        stations, tracks = histories.stations, histories.tracks
        if self.measure == "cosine":
            own = kernels.unit_rows(stations.rows(stations.confidence))
        else:
            own = prepared(histories.confidence, self.measure, state["means"])
        similarity = similarities(own, state["by_station"], self.measure)
        if tracks.size:
            artists = kernels.unit_rows(kernels.sum_duplicates(histories.on_artists(tracks.taste)))
            kernels.add_csr_matmul(similarity, artists, state["by_artist"])
        nearest = nearest_others(similarity, histories.ids, state["ids"], self.neighbours)
        _weigh(nearest.data.reshape(histories.size, -1), self.doubt)
        return kernels.csr_matmul(nearest, state["confidence"])


@kernels.compiled
def _weigh(similarities: Array, doubt: float) -> None:
    for row in similarities:
        row *= row
        row /= row.sum() + doubt


@dataclass(frozen=True)
class ItemKnn(StationToStation):
    """The similarity of a station to the listener's own, by who hears them."""

    measure: Measure = "cosine"
    neighbours: int = 100

    def fit(self, snapshot: Snapshot) -> State | None:
        confidence = snapshot.confidence
        if not confidence.nnz:
            return None
        stations = prepared(matrices.transposed(confidence), self.measure, _means(confidence))
        columns = matrices.transposed(stations)
        # Two stations whose only listener is the same person are not thereby alike.
        audience = snapshot.audience()
        belief = np.sqrt(audience / (audience + SHARED_TO_BELIEVE)).astype(np.float32)

        def block(rows: slice) -> Array:
            return similarities(stations[rows], columns, self.measure).clip(0) * belief

        return {"links": strongest_links(len(belief), self.neighbours, block)}
