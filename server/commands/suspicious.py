"""`skywave suspicious`."""

import click

from server.commands._tables import echo_table


@click.command("suspicious")
def command() -> None:
    """List what looks like an attempt to boost a station."""
    from server.home import Home
    from server.lists.suspicion import suspicious

    rows = [(f.kind, f.station, f.listener or "", f.description) for f in suspicious(Home())]
    if rows:
        echo_table(["kind", "station", "listener", "finding"], rows)
    else:
        click.echo("Nothing looks suspicious.")
