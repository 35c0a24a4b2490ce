"""Ranking metrics, for each list of a batch."""

import numpy as np

from profiles import matrices
from profiles.matrices import Array, Matrix

TUNABLE = ("ndcg", "precision", "recall", "f")


def hits(lists: Array, wanted: Matrix) -> Array:
    """Whether each listed item is in its row of `wanted`. A list is padded with -1."""
    if not lists.size or not wanted.nnz:
        return np.zeros(lists.shape, dtype=bool)
    rows = np.repeat(np.arange(len(lists)), lists.shape[1])
    return (wanted[rows, lists.ravel().clip(0)] != 0).reshape(lists.shape) & (lists >= 0)


def _f_measure(precision: Array, recall: Array) -> Array:
    return matrices.ratio(2 * precision * recall, precision + recall)


def at_length(found: Array, wanted: Array, length: int) -> dict[str, Array]:
    """The metrics of the first `length` places, given `hits` and how many items each list wanted.

    A list that wanted nothing gets NaN, so that it counts in no mean.
    """
    found = found[:, :length]
    ranks = np.arange(1, found.shape[1] + 1)
    ideal = np.r_[0, np.cumsum(1 / np.log2(np.arange(length) + 2))][np.minimum(wanted, length)]
    precision, recall = found.sum(axis=1) / length, matrices.ratio(found.sum(axis=1), wanted)
    figures = {
        "ndcg": matrices.ratio(found @ (1 / np.log2(ranks + 1)), ideal),
        "precision": precision,
        "recall": recall,
        "f": _f_measure(precision, recall),
        "map": matrices.ratio((found * found.cumsum(axis=1) / ranks).sum(axis=1), wanted),
        "mrr": (found / ranks).max(axis=1, initial=0),
    }
    return {name: np.where(wanted > 0, values, np.nan) for name, values in figures.items()}


def of_lists(lists: Array, wanted: Matrix, length: int) -> dict[str, Array]:
    return at_length(hits(lists, wanted), np.diff(wanted.indptr), length)


def bimodal(found: Array, hidden: Array, wanted: Array, length: int) -> dict[str, Array]:
    """Precision, recall and F among hidden stations, strictly and by the paper's conventions.

    `hidden` says which listed stations are hidden ones. The paper gives a listener who wanted none
    of them full recall, and full precision too if their list holds none.
    """
    strict = at_length(found, wanted, length)
    offered = hidden[:, :length].sum(axis=1)
    precision = matrices.ratio(found[:, :length].sum(axis=1), offered)
    paper = {
        "precision": np.where((offered == 0) & (wanted == 0), 1, precision),
        "recall": np.where(wanted == 0, 1, strict["recall"]),
        "ndcg": np.where(wanted == 0, 1, strict["ndcg"]),
    }
    paper["f"] = _f_measure(paper["precision"], paper["recall"])
    strict |= {name: np.where(wanted > 0, paper[name], np.nan) for name in ("precision", "f")}
    return strict | {f"paper-{name}": values for name, values in paper.items()}
