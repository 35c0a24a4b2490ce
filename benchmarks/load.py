"""Keeps a real server under a mixed load, on a copy of an SQLite home that has been trained.

python -m benchmarks.load HOME [--minutes 10] [--rate 40] [--workers 2]
"""

import shutil
import statistics
import tempfile
from pathlib import Path

import click

from server.core.home import Home
from server.settings import Settings
from tests import load


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False))
@click.option("--minutes", default=10.0)
@click.option("--rate", default=40.0, help="Requests a second, at most.")
@click.option("--workers", default=2)
def main(source: str, minutes: float, rate: float, workers: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(source, Path(scratch, "home"))
        home = Home(Settings(home=folder, database_url=None))
        outcome = load.run(home, 60 * minutes, rate, workers)
    print("| Kind | Requests | Median ms | 99th percentile ms |")
    for kind, seconds in outcome.seconds.items():
        cuts = statistics.quantiles(seconds, n=100, method="inclusive")
        print(f"| {kind} | {len(seconds):,} | {1000 * cuts[49]:.1f} | {1000 * cuts[98]:.0f} |")
    for name, megabytes in zip(
        ("workers", "others"), zip(*outcome.memory, strict=True), strict=True
    ):
        print(f"Private MB of the {name}, at each tenth:", *megabytes)
    print(f"Posted {outcome.posted:,}, stored {outcome.stored:,}. Training: {outcome.training}.")
    print("Errors:", dict(outcome.errors) or "none")
    if outcome.errors or outcome.posted != outcome.stored or outcome.training != "done":
        raise SystemExit(1)


if __name__ == "__main__":
    main()
