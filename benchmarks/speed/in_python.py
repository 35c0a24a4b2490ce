"""The Python interface beside the same work by command, each step as a process of its own.

A script is timed with Python's clean-up at its exit, and without, as a notebook never pays that.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.datasets import Dataset
from benchmarks.speed.figures import Row, run, seconds

_PRELUDE = "import sys, pandas; listens = pandas.read_csv(sys.argv[2])"
"""What a notebook has done anyway. Its time is taken off."""
_OPEN = "import skywave; sky = skywave.open(sys.argv[1], frames='pandas')"
_ENDINGS = {"result": "import os; os._exit(0)", "exit": "pass"}


def beside_commands(data: Dataset, rounds: int) -> Iterator[Row]:
    steps = {
        "add(listens=listens)": ("import", data.file),
        "train()": ("train",),
        "recommend(n=20)": ("recommend", "--all", "-n", 20, "--format", "csv"),
        "evaluate('holdout', models='fusion')": (
            "evaluate",
            "--protocol=holdout",
            "--model=fusion",
        ),
    }
    ours, theirs = defaultdict(list), defaultdict(list)
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            by_command = replace(data, folder=Path(scratch, "command"))
            for call, arguments in steps.items():
                theirs[call].append(by_command.skywave(*arguments).seconds)
                for way, ending in _ENDINGS.items():
                    files = f"{scratch}/{way}", data.file
                    prelude, whole = (
                        run(sys.executable, "-c", f"{_PRELUDE}; {work}; {ending}", *files).seconds
                        for work in ("pass", f"{_OPEN}; sky.{call}")
                    )
                    ours[call, way].append(whole - prelude)
    for (call, way), times in ours.items():
        yield seconds(f"`sky.{call}`, to its {way} (peer: the command)", times, theirs[call])
