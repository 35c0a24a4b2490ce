"""`skywave export`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from graph.records import Kind


@click.command("export")
@click.argument("kind", type=click.Choice(["stations", "listens", "plays", "tags", "library"]))
def command(kind: "Kind") -> None:
    """Write what is stored as CSV, with times in UTC."""
    from server.data.exporting import export
    from server.home import Home

    for text in export(Home(), kind):
        click.echo(text.encode(), nl=False)
