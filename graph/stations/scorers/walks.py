"""Random walks on the graph."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graph.snapshot import Snapshot
from graph.stations.scorers.base import Query, Scorer, State, StationToStation, strongest_links
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix


@dataclass(frozen=True)
class Rp3(StationToStation):
    """RP3beta (Paudel et al., 2016): three steps, listener-station-listener-station, with the
    chance of each end divided by its popularity to the power beta."""

    alpha: float = 0.8
    beta: float = 0.3
    neighbours: int = 300

    def fit(self, snapshot: Snapshot) -> State | None:
        confidence = snapshot.confidence
        return {"links": self.links(confidence)} if confidence.nnz else None

    def links(self, confidence: Matrix) -> Matrix:
        per_station = matrices.ratio(1.0, confidence.sum(axis=0))
        inward = matrices.scale_rows(matrices.transposed(confidence), per_station**self.alpha)
        outward = matrices.scale_columns(matrices.shares(confidence), per_station**self.beta)
        return strongest_links(
            len(per_station),
            self.neighbours,
            lambda rows: kernels.csr_matmul(inward[rows], outward),
        )


@dataclass(frozen=True)
class PageRank(Scorer):
    """A walk with restart over stations, tracks (gathered by artist), tags and listeners.

    It starts from the listener's own edges. A station's score is the time the walk spends there,
    divided by the station's popularity to the power beta.
    """

    restart: float = 0.3
    beta: float = 0.3
    steps: int = 4
    content: float = 0.3
    """How much an edge kind of tags or music weighs beside that of listening."""

    def variants(self) -> list[Scorer]:
        return [self, replace(self, beta=0.0)]

    def fit(self, snapshot: Snapshot) -> State | None:
        catalogue, histories, confidence = (
            snapshot.catalogue,
            snapshot.histories,
            snapshot.confidence,
        )

        def step(edges: Matrix, weight: float = self.content) -> Matrix:
            return matrices.shares(Matrix(edges)) * weight

        plays, tags, likes = (
            catalogue.station_artists,
            catalogue.station_tags,
            histories.artist_taste,
        )
        moves = sparse.block_array(
            [
                [None, step(plays), step(tags), step(confidence.T, 1)],
                [step(plays.T, 1), None, step(catalogue.artist_tags), step(likes.T)],
                [step(tags.T, 1), step(catalogue.artist_tags.T), None, None],
                [step(confidence, 1), step(likes), None, None],
            ],
            format="csr",
        )
        return {
            "arrivals": matrices.transposed(matrices.shares(moves)),
            "sizes": np.array([catalogue.size, catalogue.artist_count, catalogue.tag_count]),
            "discount": ((snapshot.audience() + 1) ** -self.beta).astype(np.float32),
        }

    def score(self, state: State, query: Query) -> Array | None:
        histories, arrivals = query.histories, state["arrivals"]
        own = histories.confidence, histories.artist_taste, histories.stated_tags.maximum(0)
        known = [edges[:, :size] for edges, size in zip(own, state["sizes"], strict=True)]
        starts = matrices.shares(sparse.hstack(known, "csr"))
        starts.resize(histories.size, arrivals.shape[0])
        stations = len(state["discount"])
        scores = np.zeros((histories.size, stations), dtype=np.float32)
        for rows in kernels.blocks(histories.size, arrivals.shape[0]):
            walkers = starts[rows].T.toarray(order="C")
            for _ in range(self.steps):
                walkers = (1 - self.restart) * (arrivals @ walkers)
                scores[rows] += walkers[:stations].T
        return scores * state["discount"]
