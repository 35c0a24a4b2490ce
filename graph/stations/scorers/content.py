"""Scorers that match what a listener likes with what a station is. None needs training."""

from dataclasses import dataclass

import numpy as np

from graph.catalogue import Catalogue
from graph.stations.products import Product
from graph.stations.scorers.base import Query, Scorer, State
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

AGAINST = 0.5
"""Rocchio's weight on what was disliked or skipped, beside 1 on what was heard and liked."""


def taste_vectors(query: Query) -> Array:
    """Listeners x tags: Rocchio's query, weighted by rarity, the liked side being of length 1."""
    histories, catalogue = query.histories, query.catalogue

    stations, tracks = histories.stations, histories.tracks

    def tags(on_stations: Array, on_tracks: Array) -> Array:
        weights = kernels.csr_matmul(stations.rows(on_stations), catalogue.tag_vectors)
        if tracks.size:
            kernels.add_csr_matmul(
                weights, histories.on_artists(on_tracks), catalogue.artist_vectors
            )
            kernels.add_csr_matmul(weights, tracks.rows(on_tracks), catalogue.track_vectors)
        return weights

    liked = tags(stations.taste, tracks.taste)
    if histories.states_tags:
        stated = histories.stated_tags.toarray()
        heard = np.linalg.norm(liked, axis=1, keepdims=True)
        liked = np.where(stated < 0, 0, liked + stated * np.maximum(heard / 2, 1))
    dislikes = np.count_nonzero(stations.distaste) or np.count_nonzero(tracks.distaste)
    _rocchio(liked, tags(stations.distaste, tracks.distaste) if dislikes else liked[:0])
    return liked


@kernels.vectorised
def _rocchio(liked: Array, disliked: Array) -> None:
    """Takes any `disliked` from `liked`, and scales by the longer of the two."""
    for row in range(len(liked)):
        own, pro, contra = liked[row], np.float32(1e-18), np.float32(0)
        for tag in range(len(own)):
            pro += own[tag] * own[tag]
        for tag in range(len(own) if len(disliked) else 0):
            contra += disliked[row, tag] * disliked[row, tag]
            own[tag] -= AGAINST * disliked[row, tag]
        scale = np.float32(1 / np.sqrt(max(pro, contra)))
        for tag in range(len(own)):
            own[tag] *= scale


def by_tags(weights: Array, catalogue: Catalogue) -> Product:
    """Weights on tags, times each station's tag vector."""
    return Product(weights, catalogue.tag_vectors, catalogue.vectors_by_tag)


@dataclass(frozen=True)
class TagMatch(Scorer):
    """The cosine of the listener's and the station's tag profiles, with Rocchio feedback."""

    def score(self, state: State, query: Query) -> Product | None:
        catalogue = query.catalogue
        tagged = len(catalogue.tag_vectors.data)
        return by_tags(query.derived(taste_vectors), catalogue) if tagged else None


def _stations_by_artist(catalogue: Catalogue) -> Matrix:
    airtime = catalogue.station_artists
    return matrices.transposed(matrices.with_values(airtime, np.sqrt(airtime.data)))


@dataclass(frozen=True)
class ArtistMatch(Scorer):
    """How far a station's airtime goes to the listener's artists (Bhattacharyya's coefficient)."""

    def score(self, state: State, query: Query) -> Array | None:
        histories, catalogue = query.histories, query.catalogue
        if not histories.tracks.size or not len(catalogue.repertoire.data):
            return None
        net = kernels.sum_duplicates(
            histories.on_artists(histories.tracks.taste - histories.tracks.distaste)
        )
        np.copysign(np.sqrt(np.abs(net.data)), net.data, out=net.data)
        return kernels.csr_matmul(kernels.unit_rows(net), catalogue.derived(_stations_by_artist))
