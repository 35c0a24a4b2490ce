"""How one listener's tag profile has moved."""

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from graph.histories import Histories
from graph.records import UNDATED
from profiles.decay import DAY
from profiles.matrices import Array, Matrix

MOST_MOMENTS = 10
LONGEST_SPAN = 365 * DAY


def profiles_over_time(catalogue: Catalogue, events: pl.DataFrame) -> tuple[Array, Matrix]:
    """Evenly spaced days up to the last event, and the profile as it stood on each.

    Each is what the events so far would have given, with today's tags and no boosts or mutes.
    """
    times = events.filter(pl.col("time") > UNDATED)["time"].to_numpy()
    last = int(times.max(initial=0))
    days = min(last - int(times.min(initial=last)), LONGEST_SPAN) // DAY
    step = max(-(-days // (MOST_MOMENTS - 1)), 1)
    moments = last - DAY * np.arange(0, days + 1, step)[::-1]
    # Each moment stands in as a listener who has the events up to it.
    ids, events = np.arange(len(moments)), events.sort("time")
    so_far = pl.concat(
        events.filter(pl.col("time") <= moment).with_columns(listener_id=pl.lit(row, pl.Int64))
        for row, moment in enumerate(moments.tolist())
    )
    return moments, Histories.of_events(catalogue, ids, so_far).tags
