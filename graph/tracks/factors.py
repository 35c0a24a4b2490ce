"""Collaborative factors: tracks that share hours on air, stations and listeners are near."""

import numpy as np
from threadpoolctl import threadpool_limits

from profiles import matrices
from profiles.matrices import Array, Matrix

WIDTH = 64
SPARE_AXES = 10
DOUBT = 15.0
"""A track found in this many groups has a vector whose squared length is a half."""


def _balanced(groups: Matrix) -> Matrix:
    by_track = matrices.ratio(1.0, np.sqrt(groups.sum(axis=0)))
    return matrices.scale_columns(matrices.unit_rows(groups), by_track)


def fit(groups: Matrix) -> Array:
    """A row for each column of `groups`, a 0/1 matrix of sets of tracks that belong together."""
    used = np.flatnonzero(groups.sum(axis=0))
    directions = np.zeros((groups.shape[1], WIDTH), np.float32)
    if len(used):
        rank = min(WIDTH, max(1, min(groups.shape[0], len(used)) // 2))
        directions[used, :rank] = leading_axes(_balanced(groups[:, used]), rank, rounds=3)
    return directions


def leading_axes(rows: Matrix, rank: int, rounds: int) -> Array:
    """Columns x `rank`: the leading right singular vectors, by a randomised subspace iteration.

    Only the shorter side is ever factorised. scikit-learn's, which does both, takes longer to
    import than this takes to run.
    """
    is_wide = rows.shape[0] < rows.shape[1]
    tall = matrices.transposed(rows) if is_wide else rows
    shape = tall.shape[1], min(rank + SPARE_AXES, tall.shape[1])
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    with threadpool_limits(1):  # thin factorisations lose more to threads than they gain
        for _ in range(rounds + 1):
            basis = np.linalg.qr(tall.T @ (tall @ basis)).Q
        images = tall @ basis
        variances, rotation = np.linalg.eigh(images.T @ images)
    variances, rotation = variances[::-1][:rank], rotation[:, ::-1][:, :rank]
    rotation = rotation * (
        variances > 1e-5 * variances[0]
    )  # beyond the rank there is only rounding
    return images @ (rotation / np.sqrt(variances.clip(1e-12))) if is_wide else basis @ rotation


def refined(directions: Array, groups: Matrix) -> Array:
    """The final vectors, also for tracks that the `directions` were fitted without.

    Each is as long as its track is well known, and at most 1.
    """
    balanced = _balanced(groups)
    vectors = balanced.T @ (balanced @ directions)
    counts = groups.sum(axis=0)
    lengths = matrices.ratio(np.sqrt(counts / (counts + DOUBT)), np.linalg.norm(vectors, axis=1))
    vectors *= lengths.astype(np.float32)[:, None]
    return np.ascontiguousarray(vectors)
