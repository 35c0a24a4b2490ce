"""`skywave check`."""

import click

from server.commands._progress import showing_progress


@click.command("check")
@click.option("--repair", is_flag=True, help="Rebuild the edges that differ.")
def command(repair: bool) -> None:
    """Verify the stored edges against the event log, and the models' files."""
    from graph import modelfiles, modelfolders
    from graph.store import rebuild
    from server.home import Home

    home = Home()
    database = home.database
    transaction = database.writing() if repair else database.reading()
    with showing_progress() as progress, transaction as connection:
        if damage := rebuild.damage(connection):
            raise click.ClickException(f"The database is damaged ({damage[0]}): restore a backup.")
        findings = rebuild.compare(connection, repair=repair, progress=progress)
    for table, edges, wrong in findings:
        click.echo(f"{table}: {edges:,} edges, {wrong:,} {'repaired' if repair else 'wrong'}")
    if any(finding.wrong for finding in findings) and not repair:
        raise click.ClickException("Some edges differ from the log: run skywave check --repair.")
    for folder in modelfolders.families(home.models):
        wanted, whole = modelfiles.current(folder), modelfiles.load(folder)
        if wanted and not (whole and whole.version == wanted):
            instead = "An earlier one serves" if whole else "No earlier one is whole"
            raise click.ClickException(
                f"The current model in {folder} is damaged. {instead}; run skywave train."
            )
