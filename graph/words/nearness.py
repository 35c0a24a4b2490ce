"""How near two vectors are: 0 up to what chance gives, and 1 for the same text."""

import numpy as np

from profiles import kernels
from profiles.matrices import Array

FLOOR = 0.38
"""Unrelated texts reach about this cosine by chance."""


def nearest(vectors: Array, among: Array, count: int) -> tuple[Array, Array, Array]:
    """Pairs each row with at most `count` near others of `among`: firsts, seconds and nearness."""
    if not len(among):
        return among, among, np.zeros(0)
    targets, found = vectors[among], []
    for run in kernels.blocks(len(vectors), len(among)):
        rows, cosines = np.arange(run.start, run.stop), vectors[run] @ targets.T
        best = kernels.topk_rows(cosines, min(count + 1, len(among)))
        near = nearness(np.take_along_axis(cosines, best, axis=1))
        kept = (near > 0) & (among[best] != rows[:, None])
        kept &= kept.cumsum(axis=1) <= count
        found.append((rows[kept.nonzero()[0]], among[best[kept]], near[kept]))
    firsts, seconds, near = map(np.concatenate, zip(*found, strict=True))
    return firsts, seconds, near


def nearness(cosines: Array) -> Array:
    return ((cosines - FLOOR) / (1 - FLOOR)).clip(0, 1)
