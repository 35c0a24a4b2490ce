"""What an experiment costs, on simulated listeners: python benchmarks/experiments.py"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from graph.stations.request import Request
from graph.store import writer
from profiles.decay import DAY, MINUTE
from server.core import clock
from server.core.home import Home
from server.experiments import impressions, lifecycle, results
from server.experiments.design import Plan
from server.settings import Settings
from server.stations import recommending

LISTENERS, STATIONS, REQUESTS, ROUNDS = 5_000, 500, 500, 5
SAME = Plan(a="fusion", b="fusion")
random = np.random.default_rng(0)


def seconds(work: Callable[[], object]) -> float:
    """Of processor time, in all threads."""
    started = time.process_time()
    work()
    return time.process_time() - started


def listens(size: int, since: int) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "listener": random.integers(0, LISTENERS, size).astype(str),
            "station": random.integers(0, STATIONS, size).astype(str),
            "time": since + random.integers(0, DAY // 2, size),
            "seconds": random.exponential(900, size),
        }
    )


def requests(home: Home) -> float:
    def ask() -> None:
        for listener in range(REQUESTS):
            recommending.recommend(home, str(listener), Request())
        impressions.flush(home)

    recommending.recommend(home, None, Request())
    return seconds(ask) / REQUESTS


def reading(home: Home, size: int) -> float:
    """Every list holds ten stations, and one list in five is followed."""
    experiment, shown = lifecycle.start(home, SAME), listens(size, clock.now() + MINUTE)
    others = [str(station) for station in range(9)]
    for chunk in shown.iter_slices(impressions.MOST_WAITING):
        for listener, station, at, _ in chunk.iter_rows():
            arm, stations = experiment.arm(listener), [station, *others]
            shown_list = impressions.Impression(experiment.id, listener, at, arm, stations, False)
            impressions.record(home, shown_list)
        impressions.flush(home)
    writer.write(home.database, "listens", shown.gather_every(5))
    taken = seconds(lambda: results.of(home, experiment.id))
    lifecycle.stop(home, experiment.id)
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Settings(home=Path(folder), database_url=None))
        writer.write(home.database, "listens", listens(30_000, clock.now() - 9 * DAY))
        rounds = []
        for _ in range(ROUNDS):
            without, number = requests(home), lifecycle.start(home, SAME).id
            rounds.append((without, requests(home)))
            lifecycle.stop(home, number)
        without, within = 1e6 * np.min(rounds, axis=0)
        print(f"A list: {without:.0f} µs; in an experiment, its writing included: {within:.0f} µs")
        for size in 30_000, 300_000:
            print(f"The result of {size:,} lists: {reading(home, size):.2f} s")


if __name__ == "__main__":
    main()
