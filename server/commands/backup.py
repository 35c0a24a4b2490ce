"""`skywave backup`."""

from pathlib import Path

import click

from server.commands._progress import showing_progress


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Write the database, the secret and the models to FILE. It works while serving."""
    from server.data import backups
    from server.home import Home

    home = Home()
    with showing_progress() as progress:
        backups.back_up(home, file, progress)
    click.echo(f"Backed up {home.folder} to {file}. Keep it private: it holds the secret.")
