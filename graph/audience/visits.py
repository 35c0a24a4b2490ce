"""Visits: listening sessions at one station."""

import numpy as np
import polars as pl

from graph.edges import RECONNECT, SAME_MOMENT
from graph.records import UNDATED
from profiles import local_time
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from profiles.matrices import Array

LONGEST_LISTEN = 7 * DAY

START, END = pl.col("start"), pl.col("end")
DATED = START.ne(UNDATED)
LISTENERS = pl.col("listener_id").n_unique().alias("listeners")
HOURS = ((END - START).sum() / HOUR).round(2).alias("hours")


def from_listens(listens: pl.DataFrame) -> pl.DataFrame:
    """`listener_id`, `start`, `end` and `visits`. One of unknown length ends as it starts."""
    length = (pl.col("seconds").fill_null(0) * SECOND).cast(pl.Int64)
    sessions = listens.select("listener_id", start="time", visits="count", length=length)
    undated = sessions.filter(~DATED).select("listener_id", "start", "visits", end="length")
    reach = END + pl.when(END > START).then(RECONNECT).otherwise(SAME_MOMENT)
    apart = START.ge(reach.cum_max().shift().over("listener_id")).fill_null(True)
    dated = (
        sessions.filter(DATED)
        .with_columns(end=START + pl.col("length").clip(0, LONGEST_LISTEN))
        .sort("listener_id", "start")
        .with_columns(visit=apart.cum_sum())
        .group_by("visit")
        .agg(pl.first("listener_id"), START.min(), pl.max("visits"), END.max())
    )
    return pl.concat([undated, dated.drop("visit")])


def between(visits: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    """The parts of visits in that time. Undated ones are in any that reaches back to the start."""
    touching = visits.filter(end > START, (start <= START) | (DATED & (start < END)))
    return touching.with_columns(
        START.clip(start), pl.when(DATED).then(END.clip(None, end)).otherwise(END)
    )


def weighed(visits: pl.DataFrame) -> pl.DataFrame:
    """Adds each visit's `weight` in taste: a regular counts for more, but by the logarithm."""
    total = pl.col("visits").sum().over("listener_id")
    return visits.with_columns(weight=pl.col("visits") * total.log1p() / total)


def by_hour(visits: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    """Dated visits cut at each full hour, with the `day`, `weekday` (Monday 0) and `hour` there."""
    local = local_time.readings(START, zone).dt
    first = START - (local.minute().cast(pl.Int64) * MINUTE + START % MINUTE)
    hours = pl.int_ranges(first, pl.max_horizontal(END, START + 1), HOUR)
    return (
        visits.filter(DATED)
        .with_columns(slot=hours)
        .explode("slot", empty_as_null=False)
        .with_columns(
            start=pl.max_horizontal(START, "slot"),
            end=pl.min_horizontal(END, pl.col("slot") + HOUR),
        )
        .with_columns(
            day=local.date(),
            weekday=local.weekday().cast(pl.Int64) - 1,
            hour=local.hour().cast(pl.Int64),
        )
    )


def cut_by(visits: pl.DataFrame, starts: Array, ends: Array) -> pl.DataFrame:
    """The part of each dated visit in each of some spans, which are in order and do not overlap.

    Adds the number of the `span`, and whether the listener `left` during it.
    """
    dated = visits.filter(DATED)
    start, end = dated["start"].to_numpy(), dated["end"].to_numpy()
    first = np.searchsorted(ends, start, side="right")
    beyond = np.searchsorted(starts, np.maximum(end, start + 1))
    pieces = dated.with_columns(span=pl.int_ranges(pl.Series(first), pl.Series(beyond)))
    pieces = pieces.explode("span", empty_as_null=False)
    opens, closes = (pl.Series(times[pieces["span"].to_numpy()]) for times in (starts, ends))
    return pieces.with_columns(START.clip(opens), END.clip(None, closes), left=END.le(closes))
