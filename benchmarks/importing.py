"""Times `skywave import` against a bare `executemany` into the same table and indexes.

    python -m benchmarks.importing [--listens 1000000] [--rounds 3] [--of stations|tracks]

The listens are those of `benchmarks.network`, in time order, 50 for each listener. The command's
time includes its start-up, parsing, validation, the names and the edges; the bare insert is handed
its rows ready-made.
"""

import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Literal

import click
import polars as pl

from benchmarks.network import Network, Size, save
from graph.store.database import Database

ROWS_PER_CALL = 1_000_000
Subject = Literal["stations", "tracks"]


def bare_seconds(listens: pl.DataFrame, path: Path) -> float:
    Database(path).engine.dispose()
    statement = (
        "INSERT OR IGNORE INTO listens (listener_id, station_id, spelling_id, time, seconds,"
        " event, wall, count) VALUES (?, ?, ?, ?, ?, 0, 0, 1)"
    )
    rows = listens.select(pl.col("listener", "station", "track") + 1, "time", "seconds")
    spent = 0.0
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA cache_size = -65536")  # as Skywave sets it
        for chunk in rows.iter_slices(ROWS_PER_CALL):
            ready = chunk.rows()
            started = time.perf_counter()
            connection.executemany(statement, ready)
            connection.commit()
            spent += time.perf_counter() - started
    return spent


def command_seconds(file: Path, home: Path) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "manage", "import", str(file)]
    environment = os.environ | {"SKYWAVE_HOME": str(home), "SKYWAVE_DATABASE_URL": ""}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def side_by_side(
    count: int = 1_000_000, rounds: int = 3, of: Subject = "stations"
) -> tuple[list[float], list[float]]:
    """The seconds of each round of the command, and of the bare insert, taken in turn."""
    listeners, stations, tracks = (max(count // each, 8) for each in (50, 200, 20))
    share = float(of == "tracks")
    network = Network(Size(count, listeners, stations, tracks, 0, share, like_share=0))
    listens = network.listens()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = save(network.named(listens), folder / "listens.csv")
        for run in range(rounds):
            ours.append(command_seconds(file, folder / f"home{run}"))
            theirs.append(bare_seconds(listens, folder / f"bare{run}.db"))
    return ours, theirs


@click.command()
@click.option("--listens", default=1_000_000)
@click.option("--rounds", default=3, help="The best round of each side counts.")
@click.option("--of", type=click.Choice(["stations", "tracks"]), default="stations")
def main(listens: int, rounds: int, of: Subject) -> None:
    ours, theirs = map(min, side_by_side(listens, rounds, of))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    click.echo(f"skywave import: {ours:.2f} s, at most {peak:.0f} MiB")
    click.echo(f"executemany: {theirs:.2f} s; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
