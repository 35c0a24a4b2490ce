"""Tunes on a validation slice, then fits to everything."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

import numpy as np

from graph import fusion, workers
from graph.progress import Progress, one_at_a_time, quietly, within
from graph.snapshot import Snapshot
from graph.stations import reasons, recipe, weighing
from graph.stations.model import FUSION, Model, check_name
from graph.stations.recipe import Recipe
from graph.stations.scorers import FOR_HEARD, FOR_UNHEARD, SCORERS
from graph.stations.scorers.base import Scorer
from graph.stations.scorers.fmhost import BETAS
from graph.stations.validation import Validation

STANDARD = (FUSION, "frs", "ibrs", "cbrs", "popular")
"""What `skywave train` fits. Any other model is fitted when it is asked for."""
LISTENERS_FOR_BETA = 300
HEAVY_EDGES = 1_000_000
"""Beyond this many, scorers are fitted one after another to spare memory."""
T = TypeVar("T")


def beta_recipes() -> list[Recipe]:
    return [recipe.plain({"ibrs": 1 - beta, "cbrs": beta}) for beta in BETAS]


def train(
    snapshot: Snapshot,
    names: Collection[str] = STANDARD,
    metric: str = "ndcg",
    seed: int = 0,
    progress: Progress = quietly,
) -> Model:
    """A model that serves each of `names`, tuned to `metric` at ten stations."""
    alone = {check_name(name) for name in names} & SCORERS.keys()
    if "frs" in names:
        alone |= {"ibrs", "cbrs"}
    tried = {*FOR_UNHEARD, *FOR_HEARD, *recipe.FOR_WELL_KNOWN_COLD} if FUSION in names else set()
    tunable = {name for name in alone if len(SCORERS[name].variants()) > 1}
    if "frs" in names:
        tunable |= {"ibrs", "cbrs"}
    chosen, learned, beta = dict(SCORERS), None, 0.5
    facts = {
        "metric": metric,
        "listeners": snapshot.histories.size,
        "stations": snapshot.catalogue.size,
        "validation_listeners": 0,
    }

    progress("Setting validation data aside", 0.0)
    enough = np.count_nonzero(snapshot.edge_trust) >= 2 * fusion.LEAST_LISTS
    validation = Validation(snapshot, metric, seed) if enough and tried | tunable else None
    if validation and validation.size >= fusion.LEAST_LISTS:
        facts["validation_listeners"] = validation.size
        chosen, learned, beta = _tuned(validation, tried | tunable, names, within(progress, 0, 0.7))
    del validation

    needed = set(alone)
    if FUSION in names:
        needed |= {*recipe.DEFAULT.parts, *(learned.parts if learned else ())}
    states = _for_each(
        snapshot, needed, lambda n: chosen[n].fit(snapshot), within(progress, 0.7, 1, "Fitting ")
    )
    scorers = {name: (chosen[name], state) for name, state in states.items()}
    companions = reasons.companions(snapshot)
    return Model(snapshot.catalogue.ids, tuple(names), scorers, learned, beta, companions, facts)


def _tuned(
    validation: Validation, parts: set[str], names: Collection[str], progress: Progress
) -> tuple[dict[str, Scorer], Recipe | None, float]:
    """Each scorer's settings, the fusion's weights, and beta."""
    trial = _for_each(
        validation.train,
        parts,
        lambda n: validation.best_variant(SCORERS[n]),
        within(progress, 0.1, 0.6, "Tuning "),
    )

    def best_beta() -> float:
        if "frs" not in names:
            return 0.5
        pair = {name: own for name, own in trial.items() if name in ("ibrs", "cbrs")}
        return BETAS[validation.figures(pair, beta_recipes(), LISTENERS_FOR_BETA).argmax()]

    progress("Fitting the fusion's weights", 0.6)
    learned, beta = workers.side_by_side(
        lambda: weighing.fit(validation, trial) if FUSION in names else None, best_beta
    )
    return SCORERS | {name: scorer for name, (scorer, _) in trial.items()}, learned, beta


def _for_each(
    snapshot: Snapshot, names: set[str], fit: Callable[[str], T | None], progress: Progress
) -> dict[str, T]:
    """The fits that found something to learn from."""
    order, report = sorted(names), one_at_a_time(progress)

    def step(index: int) -> T | None:
        report(order[index], index / len(order))
        return fit(order[index])

    steps = (partial(step, index) for index in range(len(order)))
    fitted = workers.side_by_side(*steps, heavy=snapshot.histories.stations.size > HEAVY_EDGES)
    return {name: own for name, own in zip(order, fitted, strict=True) if own is not None}


def untrained(snapshot: Snapshot) -> Model:
    """What serves before any training: profiles, and popularity."""
    names = [name for name in recipe.DEFAULT.parts if type(SCORERS[name]).fit is Scorer.fit]
    fitted = {name: SCORERS[name].fit(snapshot) for name in (*names, "audience")}
    scorers = {name: (SCORERS[name], state) for name, state in fitted.items() if state is not None}
    return Model(snapshot.catalogue.ids, (FUSION,), scorers)
