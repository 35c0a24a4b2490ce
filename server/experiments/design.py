"""What an experiment is, who is in which arm, and how its figures are printed.

Importing this loads no numeric library.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

from profiles.decay import DAY, HOUR, MINUTE

ARMS = "A", "B"
METRICS = {"tune-in": "Tune-in rate", "minutes": "Listening time"}
DEFINITIONS = {
    "tune-in": "The share of a listener's lists after which they tuned in to one of its stations "
    "within 30 minutes, averaged over listeners.",
    "minutes": "The minutes that a listener spent on visits that followed a list, up to three "
    "hours a visit, averaged over listeners.",
}
FOLLOWS_WITHIN = 30 * MINUTE
LONGEST_VISIT = 3 * HOUR
"""No visit counts for more, so that a player left on overnight decides nothing."""
SETTLING = FOLLOWS_WITHIN + LONGEST_VISIT

State = Literal["preparing", "running", "settling", "finished", "stopped"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All of it is fixed before the first list is shown."""

    a: str
    b: str
    """The same as `a` for an A/A run."""
    name: str = ""
    share: float = 0.5
    """Of listeners, in arm B."""
    days: int = 14
    metric: str = "tune-in"
    """The one that names the winner."""

    @property
    def models(self) -> tuple[str, str]:
        return self.a, self.b


@dataclass(frozen=True, kw_only=True)
class Experiment(Plan):
    id: int
    salt: str
    started: int | None = None
    stopped: int | None = None

    @property
    def ends(self) -> int | None:
        """When the last list is shown."""
        return self.stopped or (None if self.started is None else self.started + self.days * DAY)

    def state(self, now: int) -> State:
        if self.stopped is not None:
            return "stopped"
        if self.ends is None:
            return "preparing"
        if now < self.ends:
            return "running"
        return "settling" if now < self.ends + SETTLING else "finished"

    def arm(self, listener: str) -> int:
        """0 or 1: the same in every process, and unrelated to the arm in any other experiment."""
        digest = blake2b(listener.encode(errors="replace"), digest_size=8, key=self.salt.encode())
        return int(int.from_bytes(digest.digest()) < self.share * 2**64)


def figure(metric: str, estimate: Mapping[str, float] | None, signed: bool = False) -> list[str]:
    """The mean, and its interval if it has one. `signed` is for a difference."""
    if estimate is None:
        return ["–", ""]
    scale, unit = (100, " points" if signed else "%") if metric == "tune-in" else (1, " min")
    form = "+z,.1f" if signed else "z,.1f"
    mean = f"{estimate['mean'] * scale:{form}}{unit}"
    if estimate["low"] is None:
        return [mean, ""]
    return [mean, f"{estimate['low'] * scale:{form}} to {estimate['high'] * scale:{form}}"]
