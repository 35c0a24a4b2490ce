"""Infers tags along the plays: from stations to the artists they air, and on to other stations."""

import numpy as np

from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

TAGS_PASSED_ON = 12
"""Only a profile's strongest tags travel, which keeps the products sparse."""
LEAST_TAGGED_AIRTIME = 0.1


def is_tagged(profiles: Matrix) -> Array:
    return np.diff(profiles.indptr) > 0


def well_founded(airtime: Matrix, stated: Matrix, artists: Matrix) -> Array:
    """Whether a station's profile rests on its own tags, or on more than a few tagged plays."""
    return is_tagged(stated) | (airtime @ is_tagged(artists) >= LEAST_TAGGED_AIRTIME)


def to_artists(airtime: Matrix, stations: Matrix, trust: Array, artists: Matrix) -> Matrix:
    """Shares of tags for the `artists` that have none: those of the `stations` that play them.

    A station counts by the share of its `airtime` that the artist has, and by its `trust`.
    """
    links = matrices.scale_rows(airtime, trust)
    links = matrices.only(links, ~is_tagged(artists)[links.indices] & (links.data > 0))
    return _passed(matrices.transposed(links), stations)


def to_stations(airtime: Matrix, stations: Matrix, inferred_artists: Matrix) -> Matrix:
    """Shares of tags for the `stations` that have none: those inferred for their artists."""
    untagged = np.repeat(~is_tagged(stations), np.diff(airtime.indptr))
    return _passed(matrices.only(airtime, untagged), inferred_artists)


def _passed(links: Matrix, profiles: Matrix) -> Matrix:
    if not links.nnz or not profiles.nnz:
        return Matrix((links.shape[0], profiles.shape[1]), dtype=np.float32)
    return matrices.shares(links @ kernels.prune_rows(profiles, TAGS_PASSED_ON))
