"""`skywave compile`."""

import click

from server.commands._progress import showing_progress


@click.command("compile")
def command() -> None:
    """Compile the inner loops now, not on first use. It touches no data."""
    from server.demo import rehearsal

    with showing_progress() as progress:
        rehearsal.rehearse(progress)
