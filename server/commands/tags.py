"""`skywave tags`."""

import click

from server.commands._tables import echo_table


@click.command("tags")
@click.argument("of", type=click.Choice(["stations", "listeners"]), default="stations")
@click.option("-n", "count", type=click.IntRange(1), help="Only the first so many.")
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each.")
def command(of: str, count: int | None, as_json: bool) -> None:
    """Show how much of each station or listener is tagged, the least first."""
    from server.data import tagging
    from server.home import Home

    home = Home()
    everybody = tagging.stations(home) if of == "stations" else tagging.listeners(home)
    rows = everybody[:count]
    if as_json:
        click.echo(rows.write_ndjson().encode(), nl=False)
        return
    shares = rows["key", "tagged", "inferred"].iter_rows()
    echo_table(
        (of.removesuffix("s"), "tagged", "inferred"),
        ((key, f"{tagged:.0%}", f"{inferred:.0%}") for key, tagged, inferred in shares),
    )
    if tagging.offers_lookup(home):
        click.echo(tagging.OFFER, err=True)
