"""Kinds of job, and how one is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib import import_module
from typing import Any, Literal

from graph.errors import NotFoundError
from server.discovery import declared
from server.home import Home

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
    """Those that the modules of `server.jobs.kinds` hold, alone or in lists, in order of name."""
    found: dict[str, Kind] = {}
    for module in declared("server.jobs.kinds", "__name__").values():
        for value in vars(import_module(module)).values():
            for kind in value if isinstance(value, list) else [value]:
                if isinstance(kind, Kind) and found.setdefault(kind.name, kind) is not kind:
                    raise ValueError(f"Two kinds of job are named {kind.name!r}.")
    return dict(sorted(found.items()))


def kind_named(name: str) -> Kind:
    if name not in all_kinds():
        raise NotFoundError(f"There is no kind of job named {name!r}.")
    return all_kinds()[name]
