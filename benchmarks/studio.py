"""Times the studio's pages for one station, at an audience size and at ten times that.

    python benchmarks/studio.py [--listeners 2000] [--rounds 3]

The data is simulated: 20 visits for each listener over four weeks, half of them to the station,
which plays a track every four minutes. "First" includes working out the audience's cohorts.
"""

import tempfile
import time
from pathlib import Path

import click
import numpy as np
import polars as pl

from graph.store.writer import write
from profiles.decay import DAY, MINUTE
from server import clock
from server.accounts import tokens
from server.app import create_app
from server.home import Home
from server.lists import recommending
from server.settings import Settings

PATHS = [f"/studio/0/{tab}" for tab in ("overview", "taste", "times", "tracks")]
PATHS.append("/api/v1/stations/0/audience")


def fill(home: Home, listeners: int) -> None:
    rng, now, count = np.random.default_rng(0), clock.now(), 20 * listeners
    tags = [{"station": str(n), "tags": [f"tag {n % 40}", f"style {n % 7}"]} for n in range(200)]
    write(home.database, "stations", tags)
    times = np.arange(now - 28 * DAY, now, 4 * MINUTE)
    track = rng.integers(0, 1000, len(times))
    plays = {"station": "0", "artist": track // 5, "title": track, "time": times}
    write(home.database, "plays", pl.DataFrame(plays))
    listens = {
        "listener": rng.integers(0, listeners, count),
        "station": rng.integers(1, 200, count) * rng.integers(0, 2, count),
        "time": now - rng.integers(0, 28 * DAY, count),
        "seconds": rng.exponential(1800, count),
    }
    write(home.database, "listens", pl.DataFrame(listens))


@click.command()
@click.option("--listeners", default=2000)
@click.option("--rounds", default=3)
def main(listeners: int, rounds: int) -> None:
    for size in listeners, 10 * listeners:
        with tempfile.TemporaryDirectory() as folder:
            home = Home(Settings(home=Path(folder), database_url=None))
            fill(home, size)
            recommending.catalogue(home)
            client = create_app(home).test_client()
            client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {tokens.create(home, 'admin')}"
            timings = []
            for path in [PATHS[-1]] + PATHS * rounds:
                started = time.perf_counter()
                assert client.get(path).status_code == 200
                timings.append(time.perf_counter() - started)
            click.echo(f"{size:,} listeners: first {timings[0]:.2f} s")
            for place, path in enumerate(PATHS, start=1):
                click.echo(f"  {min(timings[place :: len(PATHS)]):.2f} s  {path}")


if __name__ == "__main__":
    main()
