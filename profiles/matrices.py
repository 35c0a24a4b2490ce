"""Small operations on matrices, most of them sparse with a profile in each row."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = sparse.csr_array


class Rows(NamedTuple):
    """A sparse matrix's bare arrays, as `profiles.kernels` takes them. Making a scipy matrix costs
    more than scoring one listener with it."""

    indptr: Array
    indices: Array
    data: Array

    @property
    def nnz(self) -> int:
        return len(self.data)


def matrix(rows: Array, columns: Array, values: Array | float, shape: tuple[int, int]) -> Matrix:
    """Entries that share a place add up; zeros are left out."""
    weights = np.broadcast_to(np.asarray(values, dtype=np.float32), len(rows))
    kept = weights != 0
    places = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
    return Matrix((weights[kept], places), shape=shape)


def one_hot(columns: Array, width: int) -> Matrix:
    """A row for each of `columns`, with a 1 there; an empty one for a column out of range."""
    rows = np.flatnonzero((columns >= 0) & (columns < width))
    return matrix(rows, columns[rows], 1, (len(columns), width))


def with_values(pattern: Matrix, values: Array) -> Matrix:
    return Matrix((values.astype(np.float32), pattern.indices, pattern.indptr), pattern.shape)


def scale_rows(profiles: Matrix, factors: Array) -> Matrix:
    return with_values(profiles, profiles.data * np.repeat(factors, np.diff(profiles.indptr)))


def scale_columns(profiles: Matrix, factors: Array) -> Matrix:
    return with_values(profiles, profiles.data * factors[profiles.indices])


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Division in which anything over zero is zero."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


def lengths(profiles: Matrix) -> Array:
    return np.sqrt(with_values(profiles, profiles.data**2).sum(axis=1))


def shares(profiles: Matrix) -> Matrix:
    """Each row adds up to 1, or is empty."""
    return scale_rows(profiles, ratio(1.0, profiles.sum(axis=1)))


def unit_rows(profiles: Matrix) -> Matrix:
    return scale_rows(profiles, ratio(1.0, lengths(profiles)))


def binary(profiles: Matrix) -> Matrix:
    return with_values(profiles, profiles.data > 0)


def transposed(profiles: Matrix) -> Matrix:
    return profiles.T.tocsr()


def row(profiles: Matrix, index: int) -> tuple[Array, Array]:
    """One row's columns and values."""
    span = slice(profiles.indptr[index], profiles.indptr[index + 1])
    return profiles.indices[span], profiles.data[span]


def commonest(counts: Array, most: int, least: int) -> Array:
    """The places of at most `most` counts that reach `least`; a tie at the cut is left out."""
    cut = np.sort(counts)[-most - 1] + 1 if len(counts) > most else 0
    return np.flatnonzero(counts >= max(cut, least))


def only(profiles: Matrix, kept: Array) -> Matrix:
    """The entries for which `kept`, one flag for each, is true."""
    starts = np.r_[0, np.cumsum(kept)][profiles.indptr].astype(np.int32)
    return Matrix((profiles.data[kept], profiles.indices[kept], starts), shape=profiles.shape)


def signatures(profiles: Matrix) -> Array:
    """A number for each row, the same for rows that are positive in the same columns."""
    codes = np.random.default_rng(0).integers(1, 2**40, profiles.shape[1])
    return binary(profiles) @ codes.astype(float)


def inverse(gram: Array, penalty: Array | float) -> Array:
    """The inverse of a Gram matrix with `penalty` added to its diagonal. Overwrites `gram`."""
    from scipy import linalg  # slow to import, and serving never needs it

    gram[np.diag_indices_from(gram)] += penalty
    result = linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos")
    return np.ascontiguousarray(result.T)
