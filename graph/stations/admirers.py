"""The inverse question: how much each listener would like one station, or one track."""

import numpy as np

from graph import workers
from graph.histories import Histories
from graph.stations import ranking
from graph.stations.candidates import find_candidates
from graph.stations.model import FUSION, StationModel
from graph.stations.request import Request
from graph.stations.scorers.base import Query
from graph.stations.scorers.content import taste_vectors
from graph.stations.scoring import ExactScores, prepare
from profiles import kernels, matrices
from profiles.matrices import Array


def rough_scores(model: StationModel, histories: Histories, station: int) -> Array:
    """A rough guide to `of_station` at a cost for each edge, not for each station: how far a
    listener's stations share its audience, and their stations and artists its tags."""
    catalogue, stations, tracks = histories.catalogue, histories.stations, histories.tracks
    tags = catalogue.tag_vectors[[station]].toarray()[0]
    alike = catalogue.tag_vectors @ tags
    if model.companions is not None and station < model.companions.shape[0]:
        others, weights = matrices.row(model.companions, station)
        alike[others] += weights / weights.max(initial=0)
    by_artist = (catalogue.artist_vectors @ tags)[catalogue.artist_of[tracks.targets]]
    heard = stations.sums(stations.share * alike[stations.targets])
    near = heard + tracks.sums(tracks.habit * by_artist) + histories.stated_tags.sign() @ tags
    near[stations.owners[stations.targets == station]] = -np.inf
    return near


def of_station(model: StationModel, query: Query, station: int) -> Array:
    """The chance that it is the listener's next new station; -inf if they know or dislike it."""

    def of_block(block: tuple[Array, bool]) -> Array:
        raw = ExactScores(model.scorers, Query(query.histories.take(block[0]), query.at))
        prepared = prepare(model, query.catalogue, FUSION, block[1], "new")
        scores = find_candidates(raw, prepared, Request(mode="new")).estimates
        chances, eligible = np.full(len(scores), -np.inf), np.isfinite(scores[:, station])
        odds = np.exp(scores[eligible] - scores[eligible].max(axis=1, keepdims=True))
        chances[eligible] = odds[:, station] / odds.sum(axis=1)
        return chances

    blocks = ranking.batches(model, FUSION, query.histories)
    chances = np.empty(query.histories.size)
    for (rows, _), own in zip(blocks, workers.each(of_block, blocks), strict=True):
        chances[rows] = own
    return chances


def of_track(query: Query, track: int) -> Array:
    """The cosine of its tags with the listener's, plus the root of its artist's share of their
    listening; -inf if they dislike it."""
    histories, catalogue = query.histories, query.catalogue
    alone = matrices.matrix(np.zeros(1), np.array([track]), 1, (1, catalogue.track_count))
    tags = catalogue.as_vectors(catalogue.tags_of(alone))
    scores = np.zeros(histories.size)
    for block in kernels.blocks(histories.size, catalogue.tag_count):
        batch = Query(histories.take(np.arange(histories.size)[block]), query.at)
        scores[block] = kernels.matmul_transposed(taste_vectors(batch), tags)[:, 0]
    artist = matrices.shares(histories.artist_taste)[:, [catalogue.artist_of[track]]]
    scores += np.sqrt(artist.toarray()[:, 0])
    edges = histories.tracks
    scores[edges.owners[(edges.targets == track) & (edges["disliked"] > 0)]] = -np.inf
    return scores
