"""The protocol for when listeners will listen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graph.audience import activity
from graph.errors import SkywaveError
from graph.evaluation.results import Measured, Settings, intervals
from graph.progress import Progress
from graph.snapshot import IS_DATED, IS_LISTEN, Snapshot
from profiles import extras
from profiles.activity import models
from profiles.activity.bins import DAY_HOURS, WEEK_HOURS, Activity
from profiles.activity.features import THEMES
from profiles.activity.models import Comparison
from profiles.decay import HOUR
from profiles.matrices import Array

LEAST_HOURS = 3 * DAY_HOURS
TOO_LITTLE = (
    "There are too few listens with a time to evaluate on: "
    "it takes three days of them, from some dozens of listeners."
)


def by_hour(snapshot: Snapshot, settings: Settings, progress: Progress) -> Measured:
    """The last week, or the last fifth of a shorter log, is hidden from training. Each of its
    hours is then predicted for every listener known before it began, from all earlier hours."""
    names = _names(settings.models)
    listens, end = snapshot.listens.filter(IS_LISTEN, IS_DATED), activity.hour_start(snapshot.now)
    start = activity.first_hour(listens, end, activity.LEARNED_FROM + WEEK_HOURS * HOUR)
    hours = activity.binned(listens, start, end)
    if hours.hours < LEAST_HOURS:
        raise SkywaveError(TOO_LITTLE)
    cut = hours.hours - min(WEEK_HOURS, hours.hours // 5)
    return compared(hours, cut, names, settings.seed, progress)


def _names(asked: Sequence[str]) -> list[str]:
    """Asking for no model, or for every one, means all that are installed."""
    if not asked or set(asked) == set(models.MODELS):
        return models.available()
    for name in set(asked) & set(models.RECURRENT):
        if lack := extras.missing("audio", f"The model {name}"):
            raise SkywaveError(lack)
    return list(asked)


def compared(
    hours: Activity, cut: int, names: Sequence[str], seed: int, progress: Progress
) -> Measured:
    comparison = Comparison(hours.sample(activity.MOST_LISTENERS, seed, before=cut), cut, seed)
    outcomes = comparison.hidden.outcomes
    if comparison.weights is None or outcomes.all() or not outcomes.any():
        raise SkywaveError(TOO_LITTLE)
    values = {}
    for index, name in enumerate(names):
        progress(f"Predicting with {name}", index / len(names))
        values[name] = {"auc": models.auc_by_row(comparison.chances(name), outcomes)}
    details: dict[str, Any] = {"hours": outcomes.shape[1], "active_share": float(outcomes.mean())}
    if models.DEFAULT in names:
        lost = _importance(comparison, comparison.weights, values[models.DEFAULT]["auc"])
        details["parts"] = intervals(lost, seed)
    if "ensemble" in names:
        details["ensemble"] = models.ensemble_members()
    return Measured(values, "auc", details=details, limits=(0, 1))


def _importance(comparison: Comparison, weights: Array, whole: Array) -> dict[str, Array]:
    """The AUC that the linear model loses without each theme, the greatest loss first."""
    hidden, lost = comparison.hidden, {}
    for theme in dict.fromkeys(THEMES):
        others = (weights[:-1] * (np.array(THEMES) != theme)).astype(np.float32)
        lost[theme] = whole - models.auc_by_row(hidden.features @ others, hidden.outcomes)
    return dict(sorted(lost.items(), key=lambda pair: -pair[1].mean()))
