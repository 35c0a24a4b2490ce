"""Times the same work on SQLite and on PostgreSQL, on a simulated network.

    python -m benchmarks.engines [--size small|medium] [--cpu] [--routes]

PostgreSQL is a private server on loopback with its default settings, syncing to disk. Commands
include their start-up. A request is timed inside the process, as the best of three after a first.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
import psutil

from benchmarks import routes
from benchmarks.command_lines import KINDS
from benchmarks.network import SIZES, Network, write
from benchmarks.speed.figures import timed
from server.core import clock
from server.core.home import Home
from server.settings import Settings
from tests.killing import environment
from tests.postgres import Postgres

Timer = Callable[[], float]


def processor_time() -> float:
    """Of this process and all below it, which includes the database's server."""
    own, spent = psutil.Process(), time.process_time()
    spent += sum(own.cpu_times()[2:4])
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            spent += sum(child.cpu_times()[:4])
    return spent


def commands(home: Home, files: Path, timer: Timer) -> Iterator[tuple[str, float]]:
    lines = {f"import {kind}": ["import", files / f"{kind}.csv"] for kind in KINDS}
    lines |= {line: line.split() for line in ("train", "check", "export listens")}
    lines["backup"] = ["backup", files / "backup.zip"]
    lines["restore"] = ["restore", files / "backup.zip", "--force"]
    for name, arguments in lines.items():
        started = timer()
        subprocess.run(
            [sys.executable, "-m", "manage", *arguments],
            env=os.environ | environment(home),
            check=True,
            capture_output=True,
        )
        yield name, timer() - started


def requests(home: Home, network: Network, timer: Timer) -> Iterator[tuple[str, float]]:
    routes.add_devotee(home, network, network.size.listens // 20)
    site = routes.Site(home, network)
    for call in site.calls:
        site.ask(call)()
        yield str(call), min(timed(site.ask(call), timer) for _ in range(3))


@click.command()
@click.option("--size", type=click.Choice(list(SIZES)), default="medium")
@click.option("--cpu", is_flag=True, help="Count processor time, for a machine that is busy.")
@click.option("--routes", "with_routes", is_flag=True, help="Also time every route and page.")
def main(size: str, cpu: bool, with_routes: bool) -> None:
    timer = processor_time if cpu else time.perf_counter
    network = Network(replace(SIZES[size], end=clock.now() // 1000 * 1000))
    with tempfile.TemporaryDirectory() as name, Postgres(durable=True) as postgres:
        write(files := Path(name, "files"), network.size)
        addresses = {"sqlite": None, "postgres": postgres.fresh(migrated=False)}
        homes = [Home(Settings(home=Path(name, k), database_url=v)) for k, v in addresses.items()]
        click.echo("| Work | SQLite, ms | PostgreSQL, ms | Ratio |\n|---|---|---|---|")
        stages = [[commands(home, files, timer) for home in homes]]
        stages += [[requests(home, network, timer) for home in homes]] * with_routes
        for stage in stages:
            for (work, one), (_, other) in zip(*stage, strict=True):
                click.echo(
                    f"| {work} | {1000 * one:,.1f} | {1000 * other:,.1f} | {other / one:.1f} |"
                )
        sizes = " | ".join(f"{home.database.size() / 2**20:,.0f}" for home in homes)
        click.echo(f"| Size, MiB | {sizes} | |")


if __name__ == "__main__":
    main()
