"""`skywave restore`."""

from pathlib import Path

import click

from server.commands._progress import showing_progress


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the data that the home holds.")
def command(file: Path, force: bool) -> None:
    """Fill the home from the backup FILE. Stop the server first."""
    from server.data import backups
    from server.home import Home

    home = Home()
    with showing_progress() as progress:
        backups.restore(home, file, force, progress)
    click.echo(f"Restored {home.folder} from {file}.")
