"""`skywave check`."""

import click

from server.commands._progress import showing_progress


@click.command("check")
@click.option("--repair", is_flag=True, help="Rebuild the edges that differ.")
def command(repair: bool) -> None:
    """Verify the stored edges against the event log, and the models' files."""
    from server.core import models
    from server.home import Home
    from server.operations import health

    home = Home()
    with showing_progress() as progress:
        findings = health.check_edges(home, repair, progress)
    for table, edges, wrong in findings:
        click.echo(f"{table}: {edges:,} edges, {wrong:,} {'repaired' if repair else 'wrong'}")
    if any(finding.wrong for finding in findings) and not repair:
        raise click.ClickException("Some edges differ from the log: run skywave check --repair.")
    models.check(home)
