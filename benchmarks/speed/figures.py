"""Timed runs, and the table's rows."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    peak: int
    """In MiB."""


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    peak: str = ""


_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
"""A child's peak memory starts at its parent's, so a small process stands in between."""


def run(*command: object, settings: Mapping[str, str] | None = None) -> Run:
    """A whole process, start-up included."""
    watched = [sys.executable, "-c", _WATCHER, *map(str, command)]
    done = subprocess.run(
        watched, env={**os.environ, **(settings or {})}, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    spent, peak = done.stdout.split()[-2:]
    return Run(float(spent), int(peak) // 1024)


def timed(work: Callable[[], object], timer: Callable[[], float] = time.perf_counter) -> float:
    started = timer()
    work()
    return timer() - started


def ratios(larger: Sequence[float], smaller: Sequence[float]) -> str:
    """The median of the rounds' ratios, and their range."""
    each = [first / second for first, second in zip(larger, smaller, strict=True)]
    spread = f" ({min(each):.2f} to {max(each):.2f})" if len(each) > 1 else ""
    return f"**{median(each):.2f}**{spread}"


def seconds(
    work: str, ours: Sequence[float], theirs: Sequence[float], peaks: Sequence[int] = ()
) -> Row:
    times = (f"{median(side):.3g} s" for side in (ours, theirs))
    return Row(work, *times, ratios(theirs, ours), " / ".join(f"{peak:,}" for peak in peaks))
