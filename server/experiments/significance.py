"""Intervals and the verdict, and the simulated experiments that test them.

A listener is the unit: their lists are not independent.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, stdtrit

from graph.errors import SkywaveError
from graph.progress import Progress, quietly
from profiles.decay import DAY, MINUTE
from profiles.matrices import Array
from server.experiments.design import ARMS, LONGEST_VISIT, METRICS, SETTLING, Experiment, Plan

CONFIDENCE = 0.95
LEAST_LISTENERS = 50
"""In each arm. With fewer, listening time is too skewed for the interval to hold."""
UNEVEN = 0.001
SIMULATED_DAYS = 14
MOST_LISTENERS = 100_000
MOST_RUNS = 10_000
_RANGES = {"tune-in": (0, 1), "minutes": (0, np.inf)}

Verdict = Literal["waiting", "stopped", "too-few", "uneven", "no-difference", "winner", "chance"]
_SUMMARIES: dict[Verdict, str] = {
    "waiting": "No winner is named before the planned end, since early leads come and go.",
    "stopped": "It was stopped early, so no winner is named.",
    "too-few": f"No winner is named: each arm needs {LEAST_LISTENERS} listeners.",
    "uneven": "No winner is named, because the uneven split puts the figures in doubt.",
    "no-difference": "The arms' {metric} differs by no more than chance would explain.",
    "winner": "{model} (arm {arm}) wins on {metric}.",
    "chance": "Arm {arm} leads on {metric}, though both arms had {model}. Chance does that in one "
    "run of twenty; if it happens again, look for a fault.",
}


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None = None
    high: float | None = None
    """The ends are absent for a single listener."""

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


@dataclass(frozen=True)
class Comparison:
    a: Estimate | None
    b: Estimate | None
    difference: Estimate | None
    """B less A."""


@dataclass(frozen=True)
class Judgement:
    metrics: dict[str, Comparison]
    split_p: float
    """How often chance alone would split the listeners this far from the plan."""
    uneven: bool
    verdict: Verdict
    winner: str | None
    """A model's name."""
    summary: str


def estimate(*samples: Array, limits: tuple[float, float] = (-np.inf, np.inf)) -> Estimate | None:
    """One sample's mean, or the second's less the first's, with a t interval.

    It is the wider of Welch's and the pooled one. A small arm often lacks the rare heavy listener,
    and so has both a low mean and a low variance, which Welch's alone would take for a clear loss.
    """
    sizes = np.array([len(sample) for sample in samples])
    if not sizes.all():
        return None
    mean = float(samples[-1].mean() - sum(sample.mean() for sample in samples[:-1]))
    if sizes.min() < 2:
        return Estimate(mean)
    variances, margin = np.array([sample.var(ddof=1) for sample in samples]), 0.0
    if welch := (variances / sizes).sum():
        pooled = np.average(variances, weights=sizes - 1) * (1 / sizes).sum()
        freedoms = welch**2 / ((variances / sizes) ** 2 / (sizes - 1)).sum(), (sizes - 1).sum()
        margin = float(max(stdtrit(freedoms, (1 + CONFIDENCE) / 2) * np.sqrt([welch, pooled])))
    return Estimate(mean, max(mean - margin, limits[0]), min(mean + margin, limits[1]))


def split_p(in_a: int, in_b: int, share: float) -> float:
    """A two-sided binomial test."""
    if not (size := in_a + in_b):
        return 1.0
    return float(min(1, 2 * bdtr(in_b, size, share), 2 * bdtrc(in_b - 1, size, share)))


def judge(experiment: Experiment, arms: Array, values: Mapping[str, Array], now: int) -> Judgement:
    """From each listener's arm and figures. The one test is made at the end that was planned, so
    looking earlier cannot raise the chance of a false win."""
    metrics = {}
    for metric, limits in _RANGES.items():
        a, b = values[metric][arms == 0], values[metric][arms == 1]
        alone = estimate(a, limits=limits), estimate(b, limits=limits)
        metrics[metric] = Comparison(*alone, estimate(a, b))
    sizes = int((arms == 0).sum()), int((arms == 1).sum())
    chance = split_p(*sizes, experiment.share)
    gap = metrics[experiment.metric].difference
    verdict = _verdict(experiment, now, min(sizes), chance < UNEVEN, gap)
    ahead = int(gap is not None and gap.mean > 0)
    summary = _SUMMARIES[verdict].format(
        arm=ARMS[ahead], model=experiment.models[ahead], metric=METRICS[experiment.metric].lower()
    )
    winner = experiment.models[ahead] if verdict == "winner" else None
    return Judgement(metrics, chance, chance < UNEVEN, verdict, winner, summary)


def _verdict(
    experiment: Experiment, now: int, smaller_arm: int, uneven: bool, gap: Estimate | None
) -> Verdict:
    if (state := experiment.state(now)) != "finished":
        return "stopped" if state == "stopped" else "waiting"
    if uneven:
        return "uneven"
    if smaller_arm < LEAST_LISTENERS:
        return "too-few"
    if not (gap and gap.excludes_zero):
        return "no-difference"
    return "chance" if experiment.a == experiment.b else "winner"


class Shares(NamedTuple):
    """Of the runs."""

    a_wins: float
    b_wins: float
    early: float
    """A winner was named at one of the daily looks before the end."""
    peeking: float
    """Somebody who stopped at the first daily interval without 0 would have named one."""
    uneven: float


def simulate(
    runs: int = 1_000,
    listeners: int = 2_000,
    effect: float = 0.0,
    metric: str = "tune-in",
    share: float = 0.5,
    seed: int = 0,
    progress: Progress = quietly,
) -> Shares:
    """Experiments on simulated listeners. They test the assignment and the verdict, not any model.

    In arm B each listener's chance of tuning in is higher by `effect`: 0.1 for a tenth.
    """
    if not (1 <= runs <= MOST_RUNS and 1 <= listeners <= MOST_LISTENERS):
        raise SkywaveError(
            f"Simulate 1 to {MOST_RUNS:,} runs of 1 to {MOST_LISTENERS:,} listeners."
        )
    if not (-1 <= effect <= 10 and 0 < share < 1):
        raise SkywaveError("The effect lies between -1 and 10, and the share between 0 and 1.")
    random, keys = np.random.default_rng(seed), [f"listener-{n}" for n in range(listeners)]
    plan = Plan(a="a", b="b", share=share, days=SIMULATED_DAYS, metric=metric)
    counts: Counter[str] = Counter()
    for run in range(runs):
        progress("Simulating", run / runs)
        salt = random.bytes(16).hex()
        experiment = Experiment(id=run, salt=salt, started=0, **asdict(plan))
        arms = np.array([experiment.arm(key) for key in keys])
        lists, followed, minutes = _so_far(random, 1 + effect * arms)
        looks = []
        for day in range(SIMULATED_DAYS):
            seen = lists[day] > 0
            values = {
                "tune-in": followed[day, seen] / lists[day, seen],
                "minutes": minutes[day, seen],
            }
            looks.append(judge(experiment, arms[seen], values, (day + 1) * DAY + SETTLING))
        gaps = (look.metrics[metric].difference for look in looks)
        counts.update(
            a_wins=looks[-1].winner == "a",
            b_wins=looks[-1].winner == "b",
            early=any(look.winner for look in looks[:-1]),
            peeking=any(gap and gap.excludes_zero for gap in gaps),
            uneven=looks[-1].uneven,
        )
    return Shares(*(counts[name] / runs for name in Shares._fields))


def _so_far(random: np.random.Generator, lift: Array) -> tuple[Array, ...]:
    """Days x listeners: the lists, those followed and the minutes, up to each day's end.
    Listeners differ widely in how often they come, how readily they tune in and how long they stay.
    """
    size = len(lift)
    lists = random.poisson(random.lognormal(-1, 1.2, size), (SIMULATED_DAYS, size))
    followed = random.binomial(lists, np.minimum(random.beta(1.5, 4.5, size) * lift, 1))
    lengths = random.lognormal(random.normal(2.8, 0.7, size), 0.7, (SIMULATED_DAYS, size))
    minutes = followed * np.minimum(lengths, LONGEST_VISIT / MINUTE)
    return tuple(daily.cumsum(axis=0) for daily in (lists, followed, minutes))
