"""Between the graph's factors and the audio network's: what it learns from, and what it adds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graph.tracks import factors
from profiles import matrices
from profiles.audio.similarity import unit
from profiles.matrices import Array, Matrix

LEAST_EXAMPLES = 20
MOST_EXAMPLES = 50_000
TRUST = 0.6
"""The length of a predicted row: that of a track found in eight or nine groups."""
PENALTY = 0.1


class Examples(NamedTuple):
    places: Array
    """Places among the tracks given."""
    targets: Array
    from_plays: bool


def label_factors(tagged: Matrix, artists: Array) -> Array:
    """Factors of the graph in which tracks meet under a tag or an artist."""
    names, artist = np.unique(artists, return_inverse=True)
    by_artist = matrices.matrix(artist, np.arange(len(artist)), 1.0, (len(names), len(artist)))
    by_tag = matrices.transposed(matrices.binary(tagged))
    groups = sparse.vstack([by_tag[np.diff(by_tag.indptr) > 0], by_artist], "csr")
    return factors.refined(factors.fit(groups), groups)


def training_examples(graph_factors: Array, tagged: Matrix, artists: Array) -> Examples | None:
    """Played tracks are the examples, by their `graph_factors` and their labels side by side.
    A station with too few of them learns from its tagged tracks' labels alone."""
    known = np.linalg.norm(graph_factors, axis=1)
    from_plays = bool(np.count_nonzero(known) >= LEAST_EXAMPLES)
    if not from_plays:
        known = matrices.binary(tagged).sum(axis=1)
    places = np.sort(np.argsort(-known, kind="stable")[:MOST_EXAMPLES])
    if len(places := places[known[places] > 0]) < LEAST_EXAMPLES:
        return None
    labels = label_factors(tagged[places], artists[places])
    targets = np.hstack([labels, graph_factors[places]]) if from_plays else labels
    return Examples(places, unit(targets), from_plays)


class Completed(NamedTuple):
    factors: Array
    predicted: Array
    """The ids of the rows that were added."""


def completed(graph_factors: Array, libraries: Sequence[tuple[Array, Array]]) -> Completed:
    """`graph_factors`, by track id, with rows for the tracks that have none but a predicted sound.

    Each training turns the graph's axes, so the way from a library's (track ids, sounds) to them
    is found afresh, by ridge regression over the tracks that have both.
    """
    if not libraries:
        return Completed(graph_factors, np.zeros(0, np.int64))
    lacking = max(int(ids.max()) for ids, _ in libraries) + 1 - len(graph_factors)
    filled = np.pad(graph_factors, ((0, max(lacking, 0)), (0, 0)))
    placed: Any = filled.any(axis=1)
    for track_ids, sounds in libraries:
        both = placed[track_ids]
        if both.sum() >= LEAST_EXAMPLES:
            given, wanted = sounds[both], unit(filled[track_ids[both]])
            gram = given.T @ given + PENALTY * np.eye(sounds.shape[1])
            predicted = sounds[~both] @ np.linalg.solve(gram, given.T @ wanted)
            filled[track_ids[~both]] = TRUST * unit(predicted)
        elif not filled.any():  # with no axes to agree with, one library may set its own
            filled[track_ids] = TRUST * unit(sounds[:, : factors.WIDTH])
    return Completed(filled, np.flatnonzero(filled.any(axis=1) & ~placed))
