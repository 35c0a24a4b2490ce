"""What the lab shows: results as tables and charts, descriptions, and what looks like boosting."""

import re
import weakref
from typing import Any, NamedTuple

from graph.evaluation.results import define
from graph.evaluation.trials import usual_models
from graph.metrics import TUNABLE
from graph.snapshot import Snapshot
from graph.stations.model import FRS, FUSION, MODELS
from graph.stations.scorers import SCORERS
from graph.stations.suspicion import Finding, findings
from graph.store import revisions
from server.core import serving
from server.core.home import Home
from server.lab import evaluations
from server.lab.evaluations import Result

SIGNIFICANT = 0.05
MOST_LINES = 8

_NAME = re.compile(r"(?:(paper|return|discovery|grey-sheep|after-\d+)-)?(.+?)(?:@(\d+))?")
_SPELLED = {"ndcg": "NDCG", "f": "F", "map": "MAP", "mrr": "MRR", "auc": "AUC"}
_SECTIONS = {
    "": ("All figures", "Everything that was hidden, taken together."),
    "strict": (
        "Strict form",
        "Only listeners who had something hidden count. Precision is among hidden stations.",
    ),
    "paper": (
        "The paper's form",
        "Listeners who had nothing hidden count too, with full recall and NDCG. "
        "Use it only to compare with the paper.",
    ),
    "return": ("Return visits", "Among stations that the listener had heard before."),
    "discovery": ("Discovery", "Among stations that were new to the listener."),
    "grey-sheep": ("Grey sheep", "The tenth of listeners who are least like anyone else."),
}
_BLENDS = {
    FUSION: "A weighted sum of many parts, with weights learned from your own data.",
    FRS: "The paper's hybrid: ibrs and cbrs, mixed by one weight, beta.",
}
MODEL_DESCRIPTIONS = {
    "next-track": {
        "fusion": "A weighted sum of the station's habits, with weights learned from its log.",
        "rotation": "What the station has played most of late.",
        "markov": "What has come straight after the last track.",
        "rules": "What has come soon after the last track.",
        "adjacent": "What has been played beside the last track, before or after.",
        "gp": "Tracks on the theme of the last few, by a Gaussian process.",
        "rocchio": "Tracks near the average of the last few.",
        "pca": "Tracks near the subspace that the last few span.",
        "walk": "A walk from the last few tracks over what follows what.",
        "hmm": "The next artist, by a hidden Markov model of the station.",
        "mixture-hmm": "The next artist, by that model and by the artists heard alongside.",
    },
    "activity": {
        "persistence": "The last hour, repeated.",
        "hour-of-week": "The listener's own rate at this hour of the week.",
        "hour-of-day": "The listener's own rate at this hour of the day.",
        "linear": "A logistic regression on the listener's habits and latest hours.",
        "tree": "One decision tree.",
        "boosted": "A hundred boosted trees.",
        "mlp": "A neural network with one hidden layer.",
        "gru": "A recurrent network that reads the listener's hours in turn.",
        "lstm": "Likewise, with a memory cell.",
        "ensemble": "The mean of the linear, boosted and neural models.",
    },
}
"""What each model goes by, for the protocols that do not rank stations."""


class Metric(NamedTuple):
    name: str
    group: str
    base: str
    length: int | None

    @classmethod
    def named(cls, name: str) -> "Metric":
        group, base, length = _NAME.fullmatch(name).groups()  # type: ignore[union-attr]
        return cls(name, group or "", base, int(length) if length else None)

    @property
    def word(self) -> str:
        return _SPELLED.get(self.base) or self.base.replace("-", " ").capitalize()

    @property
    def label(self) -> str:
        return f"{self.word}@{self.length}" if self.length else self.word

    @property
    def definition(self) -> str:
        return define(self.name)


class Table(NamedTuple):
    title: str
    lead: str
    metrics: list[Metric]
    highest: dict[str, float]
    units: int | None
    """How many listeners, or other units, stand behind its first column."""


class Chart(NamedTuple):
    title: str
    definition: str
    labels: list[Any]
    series: list[dict[str, Any]]


def _metrics_of(result: Result) -> list[Metric]:
    names = (name for figures in result["models"].values() for name in figures)
    return [Metric.named(name) for name in dict.fromkeys(names)]


def lengths_of(result: Result) -> list[int]:
    return sorted({metric.length for metric in _metrics_of(result) if metric.length})


def tables(result: Result, length: int | None) -> list[Table]:
    """One for each group of metrics. A metric not measured at `length` shows at its nearest."""
    groups: dict[str, dict[str, Metric]] = {}
    for metric in _metrics_of(result):
        chosen = groups.setdefault(metric.group, {})
        candidates = chosen.get(metric.base, metric), metric
        chosen[metric.base] = min(candidates, key=lambda m: abs((m.length or 0) - (length or 0)))
    made = []
    for group in sorted(groups, key=lambda group: group == "grey-sheep"):
        metrics = sorted(groups[group].values(), key=_usual_order)
        highest = {m.name: _highest(result, m.name) for m in metrics}
        title, lead = _section(group or ("strict" if "paper" in groups else ""))
        made.append(Table(title, lead, metrics, highest, result["counts"].get(metrics[0].name)))
    return made


def _usual_order(metric: Metric) -> int:
    """So that a metric has the same place, and the same colour, in each group."""
    return TUNABLE.index(metric.base) if metric.base in TUNABLE else len(TUNABLE)


def _highest(result: Result, metric: str) -> float:
    means = (figures.get(metric, {}).get("mean") for figures in result["models"].values())
    return max(mean for mean in means if mean is not None)


def _section(group: str) -> tuple[str, str]:
    if group in _SECTIONS:
        return _SECTIONS[group]
    count = int(group.removeprefix("after-"))
    listens = f"{count} listen{'s' * (count != 1)}"
    return f"After {listens}", f"For a listener whom training never saw, after {listens}."


def whiskers(name: str, figures: list[dict[str, float]]) -> list[dict[str, Any]]:
    """One series of means, with their intervals."""
    ends = {end: [each[end] for each in figures] for end in ("low", "high")}
    return [{"name": name, "data": [each["mean"] for each in figures], **ends}]


def by_length(result: Result) -> list[Chart]:
    """Precision and recall, or else the first two metrics that were measured at several lengths."""
    group = Metric.named(result["lead"]).group
    runs: dict[str, list[Metric]] = {}
    for metric in _metrics_of(result):
        if metric.group == group and metric.length:
            runs.setdefault(metric.base, []).append(metric)
    curves = [sorted(run, key=lambda m: m.length or 0) for run in runs.values() if len(run) > 1]
    curves.sort(key=lambda run: run[0].base not in ("precision", "recall"))
    return [
        Chart(
            f"{run[0].word} by list length",
            define(run[0].name.partition("@")[0]),
            [metric.length for metric in run],
            [
                {"name": model, "data": [figures.get(m.name, {}).get("mean") for m in run]}
                for model, figures in list(result["models"].items())[:MOST_LINES]
            ],
        )
        for run in curves[:2]
    ]


def over_beta(result: Result) -> list[Chart]:
    """The strict curves, and apart from them those in the paper's form."""
    if not (beta := result.get("beta")):
        return []
    groups: dict[str, list[Metric]] = {}
    for metric in sorted(map(Metric.named, beta["curves"]), key=_usual_order):
        groups.setdefault(metric.group, []).append(metric)
    return [
        Chart(
            "Each metric over beta" + (f": {_section(group)[0].lower()}" if group else ""),
            " ".join(f"{metric.word}: {define(metric.base)}" for metric in metrics),
            beta["values"],
            [{"name": metric.label, "data": beta["curves"][metric.name]} for metric in metrics],
        )
        for group, metrics in groups.items()
    ]


def verdict(result: Result) -> str:
    """What the paired tests allow one to say, in a sentence."""
    best, comparisons = next(iter(result["models"])), result["comparisons"]
    if not comparisons:
        return f"Only {best} was measured, so there is nothing to compare it with."
    tied = [each["worse"] for each in comparisons if each["p"] >= SIGNIFICANT]
    if not tied:
        return f"{best} is ahead of every other model by more than chance would explain."
    return f"{best} scores highest, but its lead over {', '.join(tied)} could be chance."


def describe_station_model(name: str) -> str:
    return SCORERS[name].description if name in SCORERS else _BLENDS.get(name, "")


def candidates(home: Home, served: str) -> dict[str, str]:
    """The station models that the pages offer to serve, described: the usual ones, the one that
    serves, and those evaluated lately. Most others are parts of the fusion, and poor alone."""
    runs = (run for run in evaluations.recent(home) if evaluations.ranks_stations(run["protocol"]))
    names = *usual_models(), served, *(name for run in runs for name in run["models"])
    return {name: describe_station_model(name) for name in names if name in MODELS}


def suspicious(home: Home) -> list[Finding]:
    stored = revisions.latest(home.database)
    catalogue = serving.catalogue(home)

    def found() -> list[Finding]:
        with home.database.reading() as connection:
            return findings(Snapshot.of_counts(connection, catalogue))

    followed = {"listens": stored.get("listens"), "catalogue": weakref.ref(catalogue)}
    return home.cache.get(("suspicious",), followed, found)
