"""What comes together in the graph: tags on one node, whatever they mean, and tracks on air."""

import numpy as np
import polars as pl
from scipy import sparse

from graph.catalogue import Catalogue
from profiles import kernels, matrices
from profiles.decay import HOUR
from profiles.matrices import Array, Matrix

TAGS_OF_A_NODE = 30
LONGEST_GAP = HOUR
"""Plays further apart than this, as across a hole in the log, are not neighbours."""


def taggings(catalogue: Catalogue) -> Matrix:
    """Stations, artists and tracks x tags: 1 for each of the strongest tags put on one."""
    stated = catalogue.stated_tags, catalogue.artist_tags, catalogue.track_tags
    return matrices.binary(kernels.prune_rows(sparse.vstack(stated, format="csr"), TAGS_OF_A_NODE))


def uses(tagged: Matrix) -> Array:
    return np.bincount(tagged.indices, minlength=tagged.shape[1])


def profiles(tagged: Matrix, tags: Array) -> Matrix:
    """For each of `tags`, a row of length 1: the tags that it is found beside, itself included.

    The cosine of two rows is high for tags that come together, and also for two spellings that
    never do but have the same neighbours. A long list of tags says less of each pair in it, and so
    does a common neighbour.
    """
    discounted = matrices.scale_rows(tagged, matrices.ratio(1.0, np.diff(tagged.indptr)))
    beside = matrices.transposed(tagged)[tags] @ discounted
    rarity = np.log((np.count_nonzero(np.diff(tagged.indptr)) + 2) / (uses(tagged) + 1))
    damped = matrices.with_values(beside, np.sqrt(beside.data))
    return matrices.unit_rows(matrices.scale_columns(damped, rarity))


def similarity(vectors: Matrix, firsts: Array, seconds: Array) -> Array:
    """The cosine of each pair of rows."""
    runs = kernels.blocks(len(firsts), int(np.diff(vectors.indptr).max(initial=0)))
    products = (vectors[firsts[run]].multiply(vectors[seconds[run]]) for run in runs)
    return np.concatenate([product.sum(axis=1) for product in products])


def adjacency(plays: pl.DataFrame, track_count: int, order: int) -> Matrix:
    """How often two different tracks aired within `order` places, either way round
    (Ragno, Burges and Herley, 2005)."""
    columns = "station_id", "time", "track_id"
    stations, times, tracks = plays.select(columns).unique().sort(columns).to_numpy().T
    counts = Matrix((track_count, track_count), dtype=np.float32)
    for gap in range(1, order + 1):
        near = (stations[gap:] == stations[:-gap]) & (times[gap:] - times[:-gap] <= LONGEST_GAP)
        before, after = tracks[:-gap], tracks[gap:]
        counts += matrices.matrix(before, after, near & (before != after), counts.shape)
    return counts + matrices.transposed(counts)
