"""`skywave search`."""

from typing import Any

import click

from server.commands._tables import echo_table

_COLUMNS = ["station", "name", "country", "tags"]


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("-n", type=click.IntRange(1), default=20, show_default=True)
@click.option("--tag", "tags", multiple=True, help="Only stations with all of these tags.")
@click.option("--country", "countries", multiple=True, help="Only from one of these countries.")
@click.option("--language", "languages", multiple=True, help="Only in one of these languages.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table")
@click.option("--keywords", is_flag=True, help="Do not load the model to search by meaning.")
def command(words: tuple[str, ...], n: int, form: str, keywords: bool, **filters: Any) -> None:
    """Find stations by name, tag, country, language, description or the artists they play."""
    import orjson
    import polars as pl

    from graph.errors import SkywaveError
    from graph.stations.request import Request
    from server import spreadsheet
    from server.home import Home
    from server.lists import searching
    from server.words import asking

    home, by_meaning = Home(), False
    try:
        by_meaning = bool(words) and not keywords and asking.wait_for_model(home)
    except SkywaveError as error:
        click.echo(f"{error}\nSearching by keywords alone.", err=True)
    found = searching.search(home, " ".join(words), Request(**filters), by_meaning)
    hits = found.hits(n)
    rows = [(hit.station, hit.name, hit.country or "", ";".join(hit.tags)) for hit in hits]
    if form == "json":
        click.echo(
            orjson.dumps({"items": hits, "total": found.total, "by_meaning": bool(found.meaning)})
        )
    elif form == "csv":
        frame = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")
        click.echo(spreadsheet.to_csv(frame), nl=False)
    else:
        if rows:
            echo_table(_COLUMNS, rows)
        click.echo(f"{len(hits):,} of {found.total:,}." if hits else "Nothing matches.", err=True)
