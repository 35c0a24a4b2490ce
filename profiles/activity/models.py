"""The models that are compared on the coming hour (Šofr, "Music Recommender System", 2018)."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from profiles import extras
from profiles.activity import linear
from profiles.activity.bins import DAY_HOURS, WEEK_HOURS, Activity
from profiles.activity.features import Cases
from profiles.matrices import Array

DEFAULT = "linear"
RECURRENT = ("lstm", "gru")
MODELS = (
    *("persistence", "hour-of-day", "hour-of-week"),
    *(DEFAULT, "tree", "boosted", "mlp", *RECURRENT, "ensemble"),
)
PRIOR_WEEKS = 4
"""The rate at an hour of the week is drawn to that of the hour of the day, as by so many weeks."""


def available() -> list[str]:
    return [name for name in MODELS if name not in RECURRENT or extras.installed("audio")]


def ensemble_members() -> list[str]:
    return [name for name in available() if name in (DEFAULT, "boosted", "mlp", *RECURRENT)]


class Comparison:
    """Models learn from the hours before `cut`, and predict each later one from all before it."""

    def __init__(self, activity: Activity, cut: int, seed: int) -> None:
        self.past, self.seed = activity.before(cut), seed
        self.hidden = Cases.hour_by_hour(activity, cut)
        self._chances: dict[str, Array] = {}

    @cached_property
    def weights(self) -> Array | None:
        """Of the linear model; None if there is too little to learn from."""
        return linear.fit(self.past, seed=self.seed)

    @cached_property
    def _training(self) -> Cases:
        return Cases.hour_by_hour(self.past, linear.first_learned(self.past))

    def chances(self, name: str) -> Array:
        """Rows x hidden hours."""
        if name not in self._chances:
            self._chances[name] = self._predicted(name)
        return self._chances[name]

    def _predicted(self, name: str) -> Array:
        hidden = self.hidden
        match name:
            case "persistence":
                return hidden.activity.listened[:, hidden.targets - 1].toarray()
            case "hour-of-day":
                return _periodic_rate(hidden, DAY_HOURS, 0, 0)
            case "hour-of-week":
                return _periodic_rate(hidden, WEEK_HOURS, self.chances("hour-of-day"), PRIOR_WEEKS)
            case "linear":
                return linear.chances(self.weights, hidden)
            case "lstm" | "gru":
                from profiles.activity import recurrent

                return recurrent.chances(name, self._training, hidden, self.seed)
            case "ensemble":
                return np.mean([self.chances(member) for member in ensemble_members()], axis=0)
        return self._classified(_classifier(name, self.seed))

    def _classified(self, classifier: Any) -> Array:
        from sklearn.exceptions import ConvergenceWarning

        chosen = linear.examples(self._training, self.seed)
        if chosen is None:
            return linear.chances(None, self.hidden)
        centre, spread = chosen.features.mean(axis=0), chosen.features.std(axis=0) + 1e-3
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit((chosen.features - centre) / spread, chosen.outcomes)
        table = (self.hidden.features.reshape(-1, len(centre)) - centre) / spread
        biased = classifier.predict_proba(table)[:, 1].reshape(self.hidden.outcomes.shape)
        # Each quiet example stood for several, which multiplied the odds by as much.
        return biased / (biased + (1 - biased) * chosen.weights.max())


def _periodic_rate(cases: Cases, period: int, prior: Array | float, strength: float) -> Array:
    """How often each row listened a whole number of periods before the target."""
    lags = cases.targets - np.arange(cases.activity.hours)[:, None]
    same = ((lags > 0) & (lags % period == 0)).astype(np.float32)
    counts = cases.activity.listened @ same + strength * prior
    return counts / np.maximum(same.sum(axis=0) + strength, 1)


def _classifier(name: str, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    return {
        "tree": DecisionTreeClassifier(max_leaf_nodes=128, min_samples_leaf=50, random_state=seed),
        "boosted": HistGradientBoostingClassifier(
            learning_rate=0.07,
            max_leaf_nodes=15,
            min_samples_leaf=50,
            early_stopping=False,
            random_state=seed,
        ),
        "mlp": MLPClassifier((32,), learning_rate_init=0.003, max_iter=12, random_state=seed),
    }[name]


def auc_by_row(scores: Array, outcomes: Array) -> Array:
    """One pseudo-value for each row, whose mean is the ROC AUC of all hours; ties count half.

    It is the AUC plus the row's influence on it (DeLong's placements, summed over the row), so
    the spread of the values is that of drawing other rows, each with all of its hours.
    """
    levels, level = np.unique(scores.ravel(), return_inverse=True)
    active = outcomes.ravel()
    above, below = (np.bincount(level[kind], minlength=len(levels)) for kind in (active, ~active))
    actives, quiets = above.sum(), below.sum()
    beats = (np.cumsum(below) - below / 2) / quiets
    beaten = 1 - (np.cumsum(above) - above / 2) / actives
    auc = above @ beats / actives
    influence = np.where(active, (beats[level] - auc) / actives, (beaten[level] - auc) / quiets)
    return auc + len(scores) * influence.reshape(scores.shape).sum(axis=1)
