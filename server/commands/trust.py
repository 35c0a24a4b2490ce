"""`skywave trust`."""

import click


@click.command("trust")
@click.argument("stations", metavar="[STATION]...", nargs=-1)
@click.option("--undo", is_flag=True, help="Take the trust away again.")
def command(stations: tuple[str, ...], undo: bool) -> None:
    """Take a station's word on who its listeners are, then list the trusted stations.

    Its reports, and the models, then join the listens that it posts to what others have recorded
    under the same listener keys.
    """
    from graph.store import hearsay
    from server.home import Home

    with Home().database.writing() as connection:
        for station in stations:
            hearsay.set_trust(connection, station, not undo)
        click.echo("\n".join(hearsay.trusted(connection)) or "No station is trusted.")
