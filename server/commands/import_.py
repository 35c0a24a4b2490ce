"""`skywave import`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graph.errors import SkywaveError
from server.commands._progress import showing_progress

if TYPE_CHECKING:
    from server.data.importing import Report

LINES_SHOWN = 20


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"Write it as {option.metavar}.")
    return dict(value.split("=", 1) for value in values)


@click.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--listener", metavar="KEY", help="Whose history it is, if the file does not say.")
@click.option("--station", metavar="KEY", help="Whose log it is, if the file does not say.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset, like Europe/Brussels.")
@click.option("--encoding", metavar="NAME", help="If the one found is wrong, like cp1250.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 01/02/2024.")
@click.option("--start", metavar="TIME", help="When a DJ's set began, if its list has no times.")
@click.option(
    "--column",
    "columns",
    metavar="OURS=THEIRS",
    multiple=True,
    callback=_pairs,
    help="Which header holds a column, like artist=Band.",
)
@click.option(
    "--mount",
    "mounts",
    metavar="MOUNT=STATION",
    multiple=True,
    callback=_pairs,
    help="Which station a stream belongs to, like /jazz.mp3=jazz.",
)
@click.option("--dry-run", is_flag=True, help="Report, and store nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each file.")
def command(files: tuple[Path, ...], dry_run: bool, as_json: bool, **options: Any) -> None:
    """Import stations, listens, plays, tags or a library.

    Each file is recognised by its content, in .gz and .zip too. Repeats are harmless, and files
    may come in any order.
    """
    from server.data.importing import Options, import_file
    from server.home import Home

    home = Home()
    failed = False
    for path in files:
        try:
            with showing_progress() as progress:
                report = import_file(
                    home, path, Options(**options), dry_run=dry_run, progress=progress
                )
            click.echo(_as_json(report) if as_json else "\n".join(_described(report)))
            if report.faults and not (report.added or report.duplicate):
                raise SkywaveError(f"No row of {path} could be used: {report.faults[0].reason}.")
        except SkywaveError as error:
            click.ClickException(str(error)).show()
            failed = True
    if failed:
        raise SystemExit(1)


def _as_json(report: "Report") -> str:
    fields = asdict(report) | {"problems": [problem._asdict() for problem in report.problems]}
    if not report.dry_run:
        del fields["sample"]
    return json.dumps(fields)


def _described(report: "Report") -> Iterator[str]:
    yield (
        f"{report.file} ({report.format}, {report.encoding}): {report.read:,} read, "
        f"{report.added:,} {'to add' if report.dry_run else 'added'}, "
        f"{report.duplicate:,} duplicate, {sum(report.rejected.values()):,} rejected"
    )
    for reason, count in report.rejected.items():
        places = [
            f"{problem.line} of {problem.member}" if problem.member else str(problem.line)
            for problem in report.problems
            if problem.reason == reason
        ][:LINES_SHOWN]
        more = f" and {count - len(places):,} more" if count > len(places) else ""
        yield f"  {reason} ({count:,}): line{'s' * (count > 1)} {', '.join(places)}{more}"
    if report.zone:
        yield f"  Times without an offset were read in {report.zone}."
    yield from (f"  {note}" for note in report.notes)
    if report.dry_run:
        for row in report.sample[:3]:
            yield f"  {json.dumps(row, ensure_ascii=False)}"
        yield "  Dry run: nothing was stored."
