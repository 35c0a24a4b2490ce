"""Logistic regression on the features: the model that serves."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from profiles.activity.bins import WEEK_HOURS, Activity
from profiles.activity.features import Cases
from profiles.matrices import Array

LEARNED_HOURS = 2 * WEEK_HOURS
STEP = 5
"""Every fifth hour is enough to learn from, and meets each hour of the day in turn."""
LEAST_OF_A_KIND = 20
QUIET_PER_ACTIVE = 4
RIDGE = 1.0
FEW_EXAMPLES = 10_000
THINNING = 8


class Examples(NamedTuple):
    features: Array
    outcomes: Array
    weights: Array


def first_learned(activity: Activity) -> int:
    """Models learn from the last two weeks, or the second half of a shorter log."""
    return max(activity.hours - LEARNED_HOURS, activity.hours // 2)


def examples(cases: Cases, seed: int) -> Examples | None:
    """Every active hour and a weighted sample of the quiet ones; None with too few of either."""
    active, quiet = (np.flatnonzero(cases.known & (cases.outcomes == kind)) for kind in (1, 0))
    if min(len(active), len(quiet)) < LEAST_OF_A_KIND:
        return None
    size = min(len(quiet), max(QUIET_PER_ACTIVE * len(active), 20_000))
    chosen = np.concatenate([active, np.random.default_rng(seed).choice(quiet, size, False)])
    outcomes = np.arange(len(chosen)) < len(active)
    table = cases.features.reshape(-1, cases.features.shape[-1])
    return Examples(table[chosen], outcomes, np.where(outcomes, 1, len(quiet) / size))


def fit(activity: Activity, ahead: bool = False, seed: int = 0) -> Array | None:
    """Weights, then the intercept: for the coming hour or, `ahead`, for any in the coming week."""
    cases = Cases.hour_by_hour(activity, first_learned(activity), STEP)
    if not activity.size or not len(cases.targets):
        return None
    if ahead:
        longest = np.clip(cases.targets // 2, 1, WEEK_HOURS)
        leads = np.random.default_rng(seed).integers(1, longest + 1)
        cases = Cases(activity, cases.targets - leads, cases.targets)
    chosen = examples(cases, seed)
    return None if chosen is None else _newton(chosen)


def _newton(chosen: Examples) -> Array:
    """A few steps here take a tenth of the time that importing scikit-learn does."""
    centre = chosen.features.mean(axis=0, dtype=np.float64)
    table = np.ones((len(centre) + 1, len(chosen.outcomes)))
    np.subtract(chosen.features.T, centre[:, None], out=table[:-1])
    with threadpool_limits(1):  # products this thin lose more to threads than they gain
        fitted = _optimum(table, chosen.outcomes, chosen.weights)
    return np.append(fitted[:-1], fitted[-1] - centre @ fitted[:-1])


def _optimum(table: Array, outcomes: Array, weights: Array) -> Array:
    """`table` has a row for each feature. The search starts from the optimum of fewer examples."""
    fitted, some = np.zeros(len(table)), slice(None, None, THINNING)
    if len(outcomes) > FEW_EXAMPLES and 0 < outcomes[some].mean() < 1:
        fitted = _optimum(table[:, some].copy(), outcomes[some], weights[some] * THINNING)
    penalty, signs = np.append(np.full(len(table) - 1, RIDGE), 0), np.where(outcomes, -1, 1)

    def loss(at: Array) -> float:
        return weights @ np.logaddexp(0, signs * (at @ table)) + penalty @ at**2 / 2

    lowest = loss(fitted)
    for _ in range(50):
        chance = expit(fitted @ table)
        slope = table @ (weights * (chance - outcomes)) + penalty * fitted
        scaled = table * np.sqrt(weights * chance * (1 - chance))
        step = np.linalg.solve(scaled @ scaled.T + np.diag(penalty), slope)
        if slope @ step < 1e-4:
            break
        while (reached := loss(fitted - step)) > lowest:
            step /= 2
        fitted, lowest = fitted - step, reached
    return fitted


def chances(fitted: Array | None, cases: Cases) -> Array:
    """Rows x targets. Without weights, each row's own daily and weekly rates serve."""
    if fitted is None:
        return (cases.rate("daily") + cases.rate("weekly")) / 2
    return expit(cases.features @ fitted[:-1].astype(np.float32) + np.float32(fitted[-1]))
