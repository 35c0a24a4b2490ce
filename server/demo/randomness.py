"""Seeded randomness that depends on what is asked, never on the order of asking.

So any stretch of time can be simulated on its own, and gives the same events every time.
"""

import zlib

import numpy as np
from numpy.typing import ArrayLike


def uniform(question: str, *keys: ArrayLike) -> np.ndarray:
    """A number between 0 and 1 for each combination of the broadcast integer keys (SplitMix64)."""
    state = np.array([zlib.crc32(question.encode())], dtype=np.uint64)
    for key in keys:
        state = (state + np.uint64(0x9E3779B97F4A7C15)) ^ np.asarray(key).astype(np.uint64)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
        state ^= state >> np.uint64(31)
    return ((state >> np.uint64(11)) + 0.5) / 2.0**53


def exponential(question: str, *keys: ArrayLike) -> np.ndarray:
    return -np.log(uniform(question, *keys))


def index_below(count: int, question: str, *keys: ArrayLike) -> np.ndarray:
    return (uniform(question, *keys) * count).astype(np.int64)


def ranked(weights: np.ndarray, question: str, *keys: ArrayLike) -> np.ndarray:
    """Each row's columns, in the order of a weighted draw without replacement."""
    columns = np.arange(weights.shape[-1])
    waits = exponential(question, *(np.asarray(key)[..., None] for key in keys), columns)
    return np.argsort(weights / -waits, axis=-1, kind="stable")
