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
    from server.home import Home
    from server.studio import station_editing

    trusted = station_editing.set_trust(Home(), stations, not undo)
    click.echo("\n".join(trusted) or "No station is trusted.")
