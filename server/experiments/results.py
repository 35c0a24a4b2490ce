"""An experiment's figures, worked out each time: listens are credited to the lists before them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import polars as pl
from sqlalchemy import Connection, select

from graph.audience import visits
from graph.store import audience, bulk, former_stations
from profiles.decay import DAY, MINUTE
from server.core import clock
from server.core.home import Home
from server.experiments import impressions, lifecycle, significance
from server.experiments.design import (
    ARMS,
    FOLLOWS_WITHIN,
    LONGEST_VISIT,
    METRICS,
    SETTLING,
    Experiment,
)

SAME_SHOWING = MINUTE
"""Lists that follow each other this closely, as a page's shelves or a reload do, count as one."""
_KEYS = pl.col("stations").str.json_decode(pl.List(pl.String))


def described(experiment: Experiment) -> dict[str, Any]:
    """As JSON, without the salt: it would tell anybody's arm."""
    facts, ends = asdict(experiment), experiment.ends
    del facts["salt"]
    due = ends + SETTLING if ends and not experiment.stopped else None
    return facts | {"ends": ends, "verdict_due": due, "state": experiment.state(clock.now())}


def of(home: Home, number: int) -> dict[str, Any]:
    impressions.flush(home)
    experiment, now = lifecycle.get(home, number), clock.now()
    with home.database.reading() as connection:
        listeners = _read_outcomes(connection, experiment)
    values = {metric: listeners[metric].to_numpy() for metric in METRICS}
    judgement = significance.judge(experiment, listeners["arm"].to_numpy(), values, now)
    arms = []
    for arm, model in enumerate(experiment.models):
        own = listeners.filter(arm=arm)
        sums = {"lists": own["lists"].sum(), "followed": own["followed"].sum()}
        arms.append({"arm": ARMS[arm], "model": model, "listeners": len(own), **sums})
    warnings = []
    if judgement.uneven:
        warnings.append(
            f"The split is uneven: arm B has {arms[1]['listeners']:,} of {len(listeners):,} "
            f"listeners, where {experiment.share:.0%} were planned. Chance would hardly do that, "
            "so one arm may be failing to show its lists."
        )
    if values["tune-in"].any() and not values["minutes"].any():
        warnings.append("These listens came without a length, so listening time says nothing.")
    lacking = sorted(set(experiment.models) - set(lifecycle.fitted_models(home)))
    if lacking and experiment.state(now) in ("preparing", "running"):
        warnings.append(f"Nobody takes part until a training has fitted {' and '.join(lacking)}.")
    return described(experiment) | asdict(judgement) | {"arms": arms, "warnings": warnings}


def _read_outcomes(connection: Connection, experiment: Experiment) -> pl.DataFrame:
    logged = lifecycle.impressions.c
    query = select(*logged["listener", "time", "arm", "stations"])
    lists = bulk.read(connection, query.where(logged.experiment_id == experiment.id))
    # The day before tells a visit that goes on from one that begins.
    span = (experiment.started or 0) - DAY, (experiment.ends or 0) + SETTLING
    listens = audience.at_stations(connection, lists["listener"], *span)
    return outcomes_by_listener(lists, listens, former_stations.successors(connection))


def outcomes_by_listener(
    lists: pl.DataFrame, listens: pl.DataFrame, merged: Mapping[str, str] = {}
) -> pl.DataFrame:
    """Each `listener` shown a list: their `arm`, `lists`, `tune-in` rate and `minutes`.

    A visit counts for the last list that held its station, if it begins soon enough after.
    """
    apart = pl.col("time").diff().over("listener").fill_null(SAME_SHOWING) >= SAME_SHOWING
    lists = lists.sort("listener", "time").with_columns(showing=apart.cum_sum())
    begun = _visits(listens)
    offered = (
        lists.lazy()
        .join(begun.lazy(), on="listener", how="semi")
        .select("listener", "time", "showing", station=_KEYS)
        .explode("station", empty_as_null=False)
        .with_columns(pl.col("station").replace(merged))
        .join(begun.lazy(), on=["listener", "station"], how="semi")
        .sort("time", "showing")
        .collect(engine="streaming")
    )
    credited = begun.sort("start").join_asof(
        offered,
        left_on="start",
        right_on="time",
        by=["listener", "station"],
        tolerance=FOLLOWS_WITHIN,
        check_sortedness=False,
    )
    minutes = (visits.END - visits.START).clip(0, LONGEST_VISIT).sum() / MINUTE
    followed = (
        credited.drop_nulls("showing")
        .group_by("listener")
        .agg(followed=pl.col("showing").n_unique(), minutes=minutes)
    )
    return (
        lists.group_by("listener")
        .agg(pl.first("arm"), lists=pl.col("showing").n_unique())
        .join(followed, on="listener", how="left")
        .fill_null(0)
        .with_columns((pl.col("followed") / pl.col("lists")).alias("tune-in"))
        .sort("listener")
    )


def _visits(listens: pl.DataFrame) -> pl.DataFrame:
    """`listener`, `station`, `start` and `end`, with reconnects and a visit's tracks as one."""
    pair = pl.col("listener_id") * 2**32 + pl.col("station_id")
    paired = listens.with_columns(listener_id=pair, count=1)
    keys = paired.select("listener_id", "listener", "station").unique("listener_id")
    return visits.from_listens(paired).join(keys, on="listener_id")
