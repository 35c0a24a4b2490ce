"""Listening in bins of one hour."""

from dataclasses import dataclass, replace

import numpy as np

from profiles.decay import HOUR
from profiles.matrices import Array, Matrix

DAY_HOURS = 24
WEEK_HOURS = 7 * DAY_HOURS


@dataclass(frozen=True)
class Activity:
    listened: Matrix
    """1 where a row (a listener, or a listener at one station) listened during an hour."""
    start: int
    """When the first hour begins. Nothing is known of the time before it."""
    crowds: Matrix
    """For each group of rows, how many of them listened during each hour."""
    groups: Array
    """Each row's group."""

    @classmethod
    def binned(
        cls,
        rows: Array,
        starts: Array,
        ends: Array,
        span: tuple[int, int],
        groups: Array | None = None,
    ) -> "Activity":
        """From each listen's row, start and end. One of no length marks the hour that it is in."""
        start, hours = span[0], (span[1] - span[0]) // HOUR
        first = np.maximum((starts - start) // HOUR, 0)
        last = np.minimum((np.maximum(ends - 1, starts) - start) // HOUR, hours - 1)
        size = int(rows.max(initial=-1)) + 1
        listened = _runs(rows, first, last, (size, hours))
        groups = np.zeros(size, dtype=np.int64) if groups is None else groups
        crowds = (
            _counted(groups, np.arange(size), (int(groups.max(initial=0)) + 1, size)) @ listened
        )
        crowds.sort_indices()
        return cls(listened, start, crowds, groups)

    @property
    def size(self) -> int:
        return self.listened.shape[0]

    @property
    def hours(self) -> int:
        return self.listened.shape[1]

    @property
    def end(self) -> int:
        return self.start + self.hours * HOUR

    def hour_of(self, time: int) -> int:
        return (time - self.start) // HOUR

    def before(self, hour: int) -> "Activity":
        return replace(self, listened=self.listened[:, :hour], crowds=self.crowds[:, :hour])

    def sample(self, most: int, seed: int = 0, before: int | None = None) -> "Activity":
        """Some of the rows that had listened `before` that hour. The crowds stay whole."""
        active = np.flatnonzero(self.listened[:, :before].sum(axis=1))
        rows = np.sort(np.random.default_rng(seed).permutation(active)[:most])
        return replace(self, listened=self.listened[rows], groups=self.groups[rows])


def _runs(rows: Array, first: Array, last: Array, shape: tuple[int, int]) -> Matrix:
    """1 from each `first` column to its `last`. Overlaps are cut off before they take room."""
    order = np.lexsort((first, rows))
    order = order[first[order] <= last[order]]
    rows, first, last = rows[order], first[order], last[order]
    offset = rows.astype(np.int64) * shape[1]
    reached = np.maximum.accumulate(offset + last)
    first[1:] = np.maximum(first[1:], reached[:-1] + 1 - offset[1:])
    lengths = np.maximum(last - first + 1, 0)
    columns = np.repeat((first - np.cumsum(lengths) + lengths).astype(np.int32), lengths)
    columns += np.arange(len(columns), dtype=np.int32)
    starts = np.r_[0, np.bincount(rows, lengths, shape[0]).cumsum()].astype(np.int32)
    return Matrix((np.ones(len(columns), dtype=np.float32), columns, starts), shape=shape)


def _counted(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    return Matrix((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)
