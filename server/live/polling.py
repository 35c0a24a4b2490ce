"""Polls a source, and records how that went."""

import logging
from concurrent.futures import ThreadPoolExecutor

from graph.errors import SkywaveError
from graph.progress import Progress, quietly
from graph.store import locks
from profiles.decay import MINUTE, SECOND
from server.core import clock
from server.core.home import Home
from server.live import outbound, sources
from server.live.base import Outcome, Source
from server.live.kinds import KINDS

AT_ONCE = 8


def poll(home: Home, name: str, progress: Progress = quietly) -> Outcome:
    with locks.held(home.database, f"source-{sources.named(home, name).id}"):
        source = sources.named(home, name)  # as the poll that held the lock left it
        kind = KINDS[source.kind]
        try:
            outcome = kind.poll(home, source, progress)
        except SkywaveError as error:
            _record_failure(home, source, error)
            raise
        except Exception:
            logging.getLogger(__name__).exception("Cannot poll %s", name)
            fault = SkywaveError("Something went wrong. The details are in the log.")
            _record_failure(home, source, fault)
            raise fault from None
        off_air = dict.fromkeys(source.state.get("on_air", ()), False)
        source.state["on_air"] = off_air | dict.fromkeys(outcome.on_air, True)
        now = clock.now()
        due = now if outcome.unfinished else now + kind.every
        success = {"succeeded": now, "outcome": outcome.sentence, "failures": 0}
        sources.update(home, source, state=source.state, due=due, **success)
        return outcome


def _record_failure(home: Home, source: Source, error: SkywaveError) -> None:
    kind, failures, now = KINDS[source.kind], source.failures + 1, clock.now()
    pause = pause_after(failures, kind.every, kind.longest_back_off)
    asked = error.wait * SECOND if isinstance(error, outbound.ServiceError) else 0
    due = now + round(max(pause, min(asked, kind.longest_back_off)))
    sources.update(home, source, failed=now, error=str(error), failures=failures, due=due)


def pause_after(failures: int, every: int, longest: int) -> int:
    """The usual interval or, after failures, a pause that doubles from a minute at most."""
    return round(outbound.back_off(failures, min(every, MINUTE), longest)) if failures else every


def poll_due(home: Home, kind: str, progress: Progress = quietly) -> dict[str, str]:
    """Side by side, so that one server that is down does not hold up the others."""

    def attempt(name: str) -> str:
        try:
            return poll(home, name, progress).sentence
        except SkywaveError as error:
            return str(error)

    names = [source.name for source in sources.due(home, kind)]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        return dict(zip(names, threads.map(attempt, names), strict=True))
