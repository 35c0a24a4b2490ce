"""Which stations are new, and the place in a list that is kept for them."""

from bisect import bisect_left

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from profiles.decay import DAY
from profiles.matrices import Array

NEW_FOR = 14 * DAY
PLACE = 10
"""A list this long gives its last place to a new station, if it has none and one fits."""
LEAST_MATCH = 0.3
MOST_NEW_SHARE = 0.1
MOST_AT_ONCE = 100


def _latest(catalogue: Catalogue) -> tuple[Array, list[int]]:
    """The stations that could count as new, latest first, and when each was launched, negated.

    That is at its first play, else when it was added or first heard. Stations that came with the
    first import or a directory, or that began when most others did, were only new to us.
    """
    added, launch = pl.col("added"), pl.col("launch")
    after_setup = (added > added.min() + DAY) | (pl.col("index") >= catalogue.leading)
    on_its_own = after_setup & (pl.len().over(added) <= MOST_AT_ONCE)
    stations = catalogue.stations.with_row_index().with_columns(
        launch=pl.when(pl.Series(catalogue.plays > 0))
        .then("first_time")
        .when(on_its_own)
        .then(pl.min_horizontal("first_time", added))
    )
    later = (launch > launch.fill_null(0).quantile(0.25) + DAY) | (
        pl.col("index") >= catalogue.leading
    )
    latest = stations.filter(later, launch.is_not_null(), pl.col("votes").is_null()).sort(
        "launch", "key", descending=True
    )
    return latest["index"].to_numpy().astype(np.int64), (-latest["launch"]).to_list()


def just_launched(catalogue: Catalogue, at: int) -> Array:
    """Positions, latest first. If a great many began at once, it was their log that began."""
    positions, times = catalogue.derived(_latest)
    new = positions[: bisect_left(times, NEW_FOR - at)]
    return (
        new
        if len(new) <= max(5, MOST_NEW_SHARE * catalogue.size)
        else new[new >= catalogue.leading]
    )


def to_expose(lists: Array, new: Array, match: Array) -> tuple[Array, Array]:
    """The rows of the lists that lack a `new` station, and for each the one that matches best."""
    lacking = ~(lists[:, :PLACE, None] == new).any(axis=(1, 2)) & (match.max(axis=1) >= LEAST_MATCH)
    rows = np.flatnonzero(lacking)
    return rows.astype(np.int32), new[match[rows].argmax(axis=1)].astype(np.int32)
