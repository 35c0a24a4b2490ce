"""Station lists, search, and who would like a station."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from graph.errors import SkywaveError
from server.commands import open_home
from server.commands._output import echo_table, format_option, showing_progress

if TYPE_CHECKING:
    from server.stations.recommending import StationList

SEARCH_COLUMNS = ["station", "name", "country", "tags"]


@click.command("recommend")
@click.argument("listener", required=False)
@click.option("--all", "everyone", is_flag=True, help="A list for every listener.")
@click.option("--similar-to", metavar="STATION", help="Stations like this one.")
@click.option("-n", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option(
    "--mode",
    type=click.Choice(["mixed", "new", "cold", "heard"]),
    default="mixed",
    show_default=True,
    help="All stations, those new to the listener, those nobody has heard, or those they have.",
)
@click.option(
    "--model", metavar="NAME", help="Such as fusion (the default), ibrs, cbrs, frs or svd."
)
@click.option("--at", metavar="TIME", help="By default the time of the newest listen.")
@click.option("--tag", "tags", multiple=True, help="Only stations with all of these tags.")
@click.option("--country", "countries", multiple=True, help="Only from one of these countries.")
@click.option("--language", "languages", multiple=True, help="Only in one of these languages.")
@click.option("--exclude", metavar="STATION", multiple=True, help="Leave this station out.")
@click.option(
    "--familiarity",
    type=click.FloatRange(0, 1),
    default=0.5,
    help="From 0, new stations first, to 1, heard ones first.",
)
@format_option("table", "csv", "json")
def recommend_command(
    listener: str | None,
    everyone: bool,
    similar_to: str | None,
    model: str | None,
    at: str | None,
    form: str,
    **filters: Any,
) -> None:
    """Recommend stations to LISTENER, with reasons."""
    if (listener is not None) + everyone + (similar_to is not None) != 1:
        raise click.UsageError("Name one listener, or give --all or --similar-to.")
    import numpy as np
    import polars as pl

    from graph import workers
    from graph.stations.request import Request
    from server.core import spreadsheet
    from server.data.moments import moment_or_newest
    from server.live import musicbrainz
    from server.player import advice
    from server.stations import recommending

    home = open_home()
    if everyone or model:
        click.get_current_context().with_resource(workers.working(home.settings.scheduler))
    request = Request(**filters)
    context = recommending.Context(model, moment_or_newest(home, at))
    with showing_progress() as progress:
        state = recommending.ready_for(home, model, progress)
    if not state.catalogue.keys:
        click.echo("There are no stations yet. Add some with skywave import.", err=True)
    audiences = recommending.audiences(home, state.catalogue)
    lists: Iterable[tuple[str, StationList]]
    if similar_to is not None:
        lists = [("", recommending.similar(home, similar_to, request, context, state))]
    elif listener is not None:
        own = recommending.recommend(home, listener, request, context, state)
        lists = [(listener, own)]
        if said := advice.on_list(home, listener, own):
            offer = f"\n{musicbrainz.OFFER}" if said.could_look_up else ""
            click.echo(said.text + offer, err=True)
    else:
        lists = (
            (key, recommending.list_for(state, batch.take(np.array([row])), request, context))
            for keys, batch in audiences
            for row, key in enumerate(keys)
        )
    if form != "csv":
        _echo_lists(lists, form, everyone)
        return
    click.echo("listener,rank,station,score")
    if everyone:
        frames = (recommending.tabulated(state, *batch, request, context) for batch in audiences)
    else:
        frames = (
            pl.DataFrame(
                [(key or None, n, i.station, i.score) for n, i in enumerate(own.items, 1)],
                orient="row",
            )
            for key, own in lists
            if own.items
        )
    for frame in frames:
        click.echo(spreadsheet.to_csv(frame, header=False), nl=False)


def _echo_lists(lists: Iterable[tuple[str, "StationList"]], form: str, several: bool) -> None:
    import orjson

    for listener, own in lists:
        if form == "json":
            fields = {"listener": listener, "personal": own.personal, "model": own.model}
            click.echo(orjson.dumps(fields | {"items": own.items}))
            continue
        if several:
            click.echo(f"\n{listener!r}")
        rows = [
            (n, i.station, i.name, f"{i.score:.3f}", i.reason) for n, i in enumerate(own.items, 1)
        ]
        echo_table(["rank", "station", "name", "score", "reason"], rows)


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("-n", type=click.IntRange(1), default=20, show_default=True)
@click.option("--tag", "tags", multiple=True, help="Only stations with all of these tags.")
@click.option("--country", "countries", multiple=True, help="Only from one of these countries.")
@click.option("--language", "languages", multiple=True, help="Only in one of these languages.")
@format_option("table", "csv", "json")
@click.option("--keywords", is_flag=True, help="Do not load the model to search by meaning.")
def search_command(
    words: tuple[str, ...], n: int, form: str, keywords: bool, **filters: Any
) -> None:
    """Find stations by name, tag, country, language, description or the artists they play."""
    import orjson
    import polars as pl

    from graph.stations.request import Request
    from server.core import spreadsheet
    from server.stations import searching, semantic

    home, by_meaning = open_home(), False
    try:
        by_meaning = bool(words) and not keywords and semantic.wait_for_model(home)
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
        frame = pl.DataFrame(rows, dict.fromkeys(SEARCH_COLUMNS, pl.String), orient="row")
        click.echo(spreadsheet.to_csv(frame), nl=False)
    else:
        if rows:
            echo_table(SEARCH_COLUMNS, rows)
        click.echo(f"{len(hits):,} of {found.total:,}." if hits else "Nothing matches.", err=True)


@click.command("admirers")
@click.argument("station", required=False)
@click.option("--artist", help="Ask about an artist instead of a station.")
@click.option("--title", default="", help="With --artist: one track.")
@click.option("-n", type=click.IntRange(1), default=20, show_default=True)
def admirers_command(station: str | None, artist: str | None, title: str, n: int) -> None:
    """List the listeners who would most like STATION, or a track."""
    from server.stations import admirers

    if station is not None and artist is None:
        best = admirers.of_station(open_home(), station, n)
    elif artist is not None and station is None:
        best = admirers.of_track(open_home(), artist, title, n)
    else:
        raise click.UsageError("Name a station, or give --artist.")
    echo_table(["listener", "score"], [(key, f"{score:.4f}") for key, score in best.rows()])
