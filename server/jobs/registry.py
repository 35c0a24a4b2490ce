"""Kinds of job, and how one is declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, Literal

from graph.errors import NotFoundError, SkywaveError
from graph.progress import Progress, within
from server.core.discovery import declared
from server.core.home import Home

Lane = Literal["long", "quick"]
Interval = timedelta | Callable[[Home], timedelta | None] | None

WORKERS: dict[Lane, int] = {"long": 1, "quick": 4}
"""Each lane has a process of its own, so a poll never waits behind a training run."""


@dataclass(frozen=True)
class Kind:
    name: str
    work: Callable[..., Any]
    title: str
    lane: Lane
    every: Interval

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.work(*args, **kwargs)

    def interval(self, home: Home) -> timedelta | None:
        return self.every(home) if callable(self.every) else self.every


def job(
    title: str, *, name: str | None = None, lane: Lane = "long", every: Interval = None
) -> Callable[[Callable[..., Any]], Kind]:
    """Marks `work(home, progress, **arguments)`, whose result is stored as JSON.

    Without a `name`, the kind has that of the function or, if that is `run`, of its module.
    A job that a crash cut short starts again, so running it twice must be harmless.
    """

    def declare(work: Callable[..., Any]) -> Kind:
        own = work.__module__.rpartition(".")[2] if work.__name__ == "run" else work.__name__
        return Kind(name or own, work, title, lane, every)

    return declare


@cache
def all_kinds() -> dict[str, Kind]:
    """In order of name."""
    kinds = sorted(declared("server.jobs.kinds", Kind), key=lambda kind: kind.name)
    if len(named := {kind.name: kind for kind in kinds}) < len(kinds):
        raise ValueError("Two kinds of job have one name.")
    return named


def kind_named(name: str) -> Kind:
    if name not in all_kinds():
        raise NotFoundError(f"There is no kind of job named {name!r}.")
    return all_kinds()[name]


def for_each_station(
    stations: Sequence[str], work: Callable[[str, Progress], object], progress: Progress
) -> dict[str, str]:
    """Each station's outcome. One that fails does not stop the others, but fails the job."""
    outcomes, faults = {}, {}
    for done, key in enumerate(stations):
        stage = within(progress, done / len(stations), (done + 1) / len(stations))
        try:
            outcomes[key] = str(work(key, stage))
        except SkywaveError as error:
            faults[key] = str(error)
    fail_on(faults)
    return outcomes


def fail_on(faults: Mapping[str, str]) -> None:
    """A job that serves many is done only if nothing is wrong with any of them."""
    if faults:
        raise SkywaveError(" ".join(f"{name}: {fault}" for name, fault in faults.items()))
