"""Times every command, importer, route and page on a simulated network, and on one ten times it.

    python -m benchmarks.everything [--part commands|importers|routes]... [--cpu] [--all-models]

Commands run as users run them, start-up included; an evaluation has one model unless asked.
Importers read a tenth as many rows as the network has listens, into an empty home. A request is
timed inside the process, without a socket: its first answer, and then the best of the next three.
The devotee is a listener with 5,000 listens in the small network and 50,000 in the larger. It exits
with 1 if anything grew past its limit, or if a route or command is neither timed nor excused.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import click
import httpx

from benchmarks import command_lines, exports, routes
from benchmarks.network import SIZES, Network, write
from benchmarks.speed.figures import timed
from server.core import clock
from server.core.home import Home
from server.data import importing
from server.settings import Settings

LIMIT = 12
LIMIT_FOR_A_LIST = 2
REPEATS = 3
SLOW_SECONDS = 1
"""A request that takes longer is repeated only once."""
PARTS = "commands", "importers", "routes"

Timings = Iterator[tuple[str, float]]


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Bench:
    """One size of network, in a folder of its own."""

    def __init__(
        self, folder: Path, size: str, timer: Callable[[], float], all_models: bool = False
    ) -> None:
        self.folder, self._timer, self._all_models = folder, timer, all_models
        self.network = Network(replace(SIZES[size], end=clock.now() // 1000 * 1000))

    def build(self) -> Timings:
        write(self.folder / "files", self.network.size)
        *imports, training = command_lines.BUILDING
        yield from map(self._command, imports)
        home = self._home("home")
        routes.add_devotee(home, self.network, self.network.size.listens // 20)
        home.database.engine.dispose()
        yield self._command(training)
        shutil.copytree(self.folder / "home", self.folder / "site")

    def commands(self) -> Timings:
        for line in command_lines.USING:
            yield self._command(line.partition(" --model")[0] if self._all_models else line)

    def importers(self) -> Timings:
        rows, file = exports.rows(self.network, self.network.size.listens // 10), self.folder / "in"
        for name, (options, text) in exports.EXPORTS.items():
            file.write_text(text(rows))
            home = self._home(name)
            database, started = home.database, self._timer()
            report = importing.import_file(home, file, options)
            yield f"importing {name}", self._timer() - started
            assert report.added > 0.9 * len(rows), f"{name}: {report.rejected}"
            database.engine.dispose()
            shutil.rmtree(home.folder)

    def routes(self) -> Timings:
        site = routes.Site(self._home("site"), self.network)
        _require_none(site.neglected(), "benchmarks/routes.py")
        for call in site.calls:
            yield f"{call}, first", (first := timed(site.ask(call), self._timer))
            repeats = 1 if first > SLOW_SECONDS else REPEATS
            yield str(call), min(timed(site.ask(call), self._timer) for _ in range(repeats))

    def _home(self, name: str) -> Home:
        return Home(Settings(home=self.folder / name, database_url=None))

    def _command(self, line: str) -> tuple[str, float]:
        arguments = command_lines.arguments(
            line,
            files=self.folder / "files",
            scratch=self.folder,
            tag=self.network.tags()["tag"][0],
            artist=self.network.tracks["artist"][0],
            other_artist=self.network.tracks["artist"][1],
        )
        run = _serve if arguments[0] == "serve" else _run
        command = [sys.executable, "-m", "manage", *arguments]
        settings = {"SKYWAVE_HOME": str(self.folder / "home"), "SKYWAVE_DATABASE_URL": ""}
        name = "skywave " + re.sub(r"\{\w+\}/|[{}]", "", line)
        return name, timed(lambda: run(command, os.environ | settings), self._timer)


def _run(command: list[str], environment: dict[str, str]) -> None:
    done = subprocess.run(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    if done.returncode:
        raise click.ClickException(f"{command[3:]} failed: {done.stderr.decode()[-2000:]}")


def _serve(command: list[str], environment: dict[str, str]) -> None:
    """Up to its first page, and down again."""
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
            )
            httpx.get(address, timeout=120, trust_env=False).raise_for_status()
        finally:
            server.terminate()


def _require_none(neglected: list[str], table: str) -> None:
    if neglected:
        raise click.ClickException(f"Time or excuse these in {table}: {', '.join(neglected)}.")


def _limit(name: str) -> int:
    is_list = name == f"GET /api/v1/listeners/{routes.LISTENER}/recommendations"
    return LIMIT_FOR_A_LIST if is_list else LIMIT


def _compared(small: Timings, large: Timings) -> Iterator[str]:
    """Prints a row for each pair, and yields the names of those past their limit."""
    firsts = "| "
    for (name, less), (_, more) in zip(small, large, strict=True):
        if name.endswith(", first"):
            firsts = f"{1000 * less:,.0f} | {1000 * more:,.0f} "
            continue
        over = more > _limit(name) * less
        ratio = f"{more / less:.1f}" + " (over)" * over
        click.echo(f"| {name} | {1000 * less:,.1f} | {1000 * more:,.1f} | {ratio} | {firsts}|")
        if over:
            yield name


@click.command()
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--cpu", is_flag=True, help="Count processor time, for a machine that is busy.")
@click.option(
    "--all-models", is_flag=True, help="Evaluate the usual models, which takes far longer."
)
def main(parts: tuple[str, ...], cpu: bool, all_models: bool) -> None:
    _require_none(command_lines.neglected(), "benchmarks/command_lines.py")
    timer = processor_time if cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        benches = [
            Bench(Path(folder, size), size, timer, all_models) for size in ("small", "medium")
        ]
        click.echo("| Work | Small, ms | Ten times, ms | Ratio | First, small | First, ten times |")
        click.echo("|---|---|---|---|---|---|")
        steps = parts if parts == ("importers",) else ("build", *parts)
        for bench in benches:
            bench.folder.mkdir()
        over = [
            name
            for step in steps
            for name in _compared(*(getattr(bench, step)() for bench in benches))
        ]
    if over:
        raise click.ClickException(f"These grew past their limit: {'; '.join(over)}.")


if __name__ == "__main__":
    main()
