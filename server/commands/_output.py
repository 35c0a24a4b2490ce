"""What commands print: progress on standard error, and results on standard output."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import click

from graph.progress import Progress

SECONDS_BETWEEN_LINES = 2.0

length_option = click.option("-n", type=click.IntRange(1, 1000), default=20, show_default=True)


def format_option(*forms: str) -> Callable[..., Callable[..., None]]:
    """The first is the default."""
    return click.option("--format", "form", type=click.Choice(forms), default=forms[0])


def utc_minute(time: int | None) -> str:
    return f"{datetime.fromtimestamp(time / 1000, UTC):%Y-%m-%d %H:%M}" if time else ""


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _line_printer()
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, share: bar.update(task, description=step, completed=share)


def _line_printer() -> Progress:
    last_printed = -SECONDS_BETWEEN_LINES

    def show(step: str, share: float) -> None:
        nonlocal last_printed
        if time.monotonic() - last_printed >= SECONDS_BETWEEN_LINES:
            last_printed = time.monotonic()
            click.echo(f"{share:4.0%} {step}", err=True)

    return show


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Control characters in a cell become spaces, so that a name cannot drive the terminal."""
    from rich.cells import cell_len

    lines = [
        ["".join(c if c.isprintable() else " " for c in str(cell)) for cell in line]
        for line in (header, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (c + " " * (w - cell_len(c)) for c, w in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())
