"""The Markov playlist walk as a station scorer."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graph import transitions
from graph.snapshot import Snapshot
from graph.stations.scorers.base import Query, Scorer, State, strongest_links
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix


@dataclass(frozen=True)
class PlaylistWalk(Scorer):
    """From the listener's tracks, walks over track transitions and credits the stations that play
    where the walk lands.

    An artist starts it from that artist's tracks, and a station from its repertoire. The walks are
    taken at training, so a list only adds up their outcomes.
    """

    order: int = 2
    steps: int = 2
    stations_kept: int = 20

    def fit(self, snapshot: Snapshot) -> State | None:
        catalogue = snapshot.catalogue
        moves = transitions.adjacency(snapshot.plays, catalogue.track_count, self.order)
        if not moves.nnz:
            return None
        moves = matrices.shares(moves)
        airtime = matrices.transposed(catalogue.repertoire)
        landed = kernels.prune_rows(matrices.shares(airtime), self.stations_kept)
        from_track = Matrix(landed.shape, dtype=np.float32)
        for _ in range(self.steps):
            landed = self._product(moves, landed)
            from_track += landed / np.float32(self.steps)
        tracks = np.arange(catalogue.track_count)
        shape = catalogue.artist_count, catalogue.track_count
        songs = matrices.matrix(catalogue.artist_of, tracks, airtime.sum(axis=1), shape)
        repertoire = catalogue.repertoire
        return {
            "from_track": from_track,
            "from_artist": self._product(matrices.shares(songs), from_track),
            "from_station": strongest_links(
                catalogue.size,
                self.stations_kept,
                lambda rows: repertoire[rows] @ from_track,
                dense=False,
            ),
        }

    def _product(self, left: Matrix, right: Matrix) -> Matrix:
        runs = kernels.blocks(left.shape[0], 10 * self.stations_kept)
        pruned = [kernels.prune_rows(left[rows] @ right, self.stations_kept) for rows in runs]
        return sparse.vstack(pruned, "csr")

    def score(self, state: State, query: Query) -> Array | None:
        histories = query.histories
        stations, tracks = histories.stations, histories.tracks
        if not tracks.size:
            return kernels.csr_matmul(stations.rows(stations.habit), state["from_station"])
        totals = stations.sums(stations.taste) + tracks.sums(tracks.taste)
        scales = (1 / (totals + 1e-30)).astype(np.float32)
        on_stations, on_tracks = (e.taste * scales.take(e.owners) for e in (stations, tracks))
        scores = kernels.csr_matmul(stations.rows(on_stations), state["from_station"])
        kernels.add_csr_matmul(scores, tracks.rows(on_tracks), state["from_track"])
        return kernels.add_csr_matmul(scores, histories.on_artists(on_tracks), state["from_artist"])
