"""Timed runs, and the table's rows."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    peak: int
    """In MiB."""
    output: str


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    peak: str = ""


def run(*command: object, settings: Mapping[str, str] | None = None) -> Run:
    """A whole process, start-up included."""
    started, environment = time.perf_counter(), {**os.environ, **(settings or {})}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [*map(str, command)], env=environment, stdout=output, stderr=errors
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        spent = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise SystemExit(errors.read())
        return Run(spent, usage.ru_maxrss // 1024, output.read())


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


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
