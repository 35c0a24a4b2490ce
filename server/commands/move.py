"""`skywave move`."""

from pathlib import Path

import click

from server.commands._progress import showing_progress


@click.command("move")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Replace the data that PostgreSQL holds.")
def command(file: Path | None, force: bool) -> None:
    """Copy this home from SQLite into the PostgreSQL database at SKYWAVE_DATABASE_URL.

    FILE is the SQLite database; by default skywave.db in the home. Stop the server first.
    """
    from server.data import backups
    from server.home import Home

    home = Home()
    file = file or home.folder / backups.DATABASE
    with showing_progress() as progress:
        rows, target = backups.move(home, file, force, progress)
    click.echo(
        f"Copied {sum(rows.values()):,} rows of {len(rows)} tables, the models and the secret to"
        f" {target}. Keep SKYWAVE_DATABASE_URL set from now on, and delete"
        f" {file} once you are satisfied."
    )
