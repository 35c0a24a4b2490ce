"""Playlists on a theme: how well each track suits a few seeds, likes and skips."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graph.tracks.scoring import Scores
from graph.tracks.space import Points, Space
from profiles import kernels, matrices
from profiles.matrices import Array

SEED, LIKED, SKIPPED = range(3)
ROCCHIO = np.array([1.0, 0.75, -0.15])
PREFERENCE = np.array([1.0, 1.0, 0.0])
NOISE = 4.0
VARIANCE_KEPT = 0.8
ARTIST_SPACING = 5
POOL = 3_000

Step = Callable[[Array, Array], Array]
"""Takes track ids and their masses, and gives the mass that one move brings to each track id."""


class Theme(NamedTuple):
    space: Space
    points: Points
    roles: Array
    """For each point: `SEED`, `LIKED` or `SKIPPED`."""
    step: Step


def _combined(theme: Theme, track_ids: Array, weights: Array) -> Scores:
    views = theme.space.similarities(track_ids, theme.points)
    return Scores.of(**{view: alike @ weights.astype(np.float32) for view, alike in views.items()})


def rocchio_weights(roles: Array) -> Array:
    return ROCCHIO[roles] / np.bincount(roles)[roles]


def rocchio(theme: Theme, track_ids: Array) -> Scores:
    """Similarity to mean(seeds) + 0.75 mean(liked) - 0.15 mean(skipped)."""
    return _combined(theme, track_ids, rocchio_weights(theme.roles))


def gaussian_process(theme: Theme, track_ids: Array) -> Scores:
    """The expected preference, k(s, S) (K + noise I)^-1 y: seeds that are alike count as one."""
    gram = theme.space.gram(theme.points) + NOISE * np.eye(len(theme.roles))
    return _combined(theme, track_ids, np.linalg.solve(gram, PREFERENCE[theme.roles]))


def subspace(theme: Theme, track_ids: Array) -> Scores:
    """How much of a track's length lies along the principal axes of the seeds and likes, less
    Rocchio's share of that along the skipped. Axes without variance are left out."""
    gram = theme.space.gram(theme.points)
    alike = sum(theme.space.similarities(track_ids, theme.points).values(), np.zeros(1, np.float32))

    def kept(rows: Array) -> Array:
        variances, axes = np.linalg.eigh(gram[np.ix_(rows, rows)])
        variances, axes = variances[::-1], axes[:, ::-1]
        leading = variances.cumsum() - variances < VARIANCE_KEPT * variances.sum()
        leading &= variances > 1e-6
        along = alike[:, rows] @ (axes[:, leading] / np.sqrt(variances[leading]))
        # A track that points away from the seeds lies along their axes too.
        return (np.linalg.norm(along, axis=1) * (alike[:, rows].sum(axis=1) > 0)).astype(np.float32)

    skipped = theme.roles == SKIPPED
    return Scores.of(subspace=kept(~skipped), skips=np.float32(ROCCHIO[SKIPPED]) * kept(skipped))


def best(scores: Array, plays: Array, n: int) -> Array:
    """The places of at most `n` positive scores, best first; on a tie, the more played first."""
    places = np.flatnonzero(scores > 0)
    if len(places) > n:
        places = places[scores[places] >= np.partition(scores[places], -n)[-n]]
    return places[np.lexsort((-plays[places], -scores[places]))][:n]


def playlist(scores: Array, plays: Array, artists: Array, n: int) -> Array:
    """Like `best`, but with an artist's tracks `ARTIST_SPACING` apart while any other will do."""
    pool = best(scores, plays, max(POOL, n))
    waiting, chosen = np.ones(len(pool), dtype=bool), []
    artists, free_from = artists[pool], np.zeros(len(pool), dtype=np.int64)
    for place in range(min(n, len(pool))):
        due = np.where(waiting, np.maximum(free_from, place), 2 * n + ARTIST_SPACING)
        chosen.append(pick := int(np.argmin(due)))
        waiting[pick] = False
        free_from[artists == artists[pick]] = place + ARTIST_SPACING
    return pool[chosen]


def stepping(moves: matrices.Matrix) -> Step:
    """One move over a matrix of transition probabilities."""

    def step(track_ids: Array, masses: Array) -> Array:
        shape = 1, int(track_ids.max(initial=0)) + 1
        row = matrices.matrix(np.zeros(len(track_ids)), track_ids, masses, shape)
        return kernels.csr_matmul(row, moves)[0]

    return step
