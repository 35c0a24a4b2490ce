"""A station's next tracks, a listener's next artists, and mixes."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from server.commands import open_home
from server.commands._output import echo_table, format_option, length_option

TrackNames = tuple[tuple[str, str], ...]
_TRACK: dict[str, Any] = {"type": (str, str), "metavar": "ARTIST TITLE", "multiple": True}


def _echo_items(items: Sequence[Any], columns: Sequence[str], form: str, if_empty: str) -> None:
    import orjson
    import polars as pl

    from server.core import spreadsheet

    if not items:
        click.echo(if_empty, err=True)
    header = ["rank", *columns]
    rows = [[rank, *map(asdict(item).get, columns)] for rank, item in enumerate(items, 1)]
    if form == "json":
        click.echo(orjson.dumps({"items": items}))
    elif form == "csv":
        click.echo(spreadsheet.to_csv(pl.DataFrame(rows, header, orient="row")), nl=False)
    elif items:
        echo_table(
            header,
            ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows),
        )


@click.command("forecast")
@click.argument("station", required=False)
@click.option("--listener", metavar="KEY", help="A listener's next artist instead.")
@click.option("--model", metavar="NAME", help="By default fusion, or recent for a listener.")
@click.option("--at", metavar="TIME", help="When the station's track starts; by default now.")
@length_option
@format_option("table", "csv", "json")
def forecast_command(
    station: str | None, listener: str | None, model: str | None, at: str | None, n: int, form: str
) -> None:
    """Tell what STATION would most likely play next."""
    if (station is None) == (listener is None) or (listener is not None and at):
        raise click.UsageError("Name one station, or give --listener without --at.")
    from server.data.moments import moment_at
    from server.tracks import forecasting

    home = open_home()
    if listener is not None:
        artists = forecasting.next_artists(home, listener, n, model)
        if_empty = (
            "No forecast: it takes dated listens to artists, and some models take `skywave train`."
        )
        _echo_items(artists, ["artist", "score"], form, if_empty)
    elif station is not None:
        items = forecasting.forecast(home, station, n, moment_at(home, station, at), model=model)
        if_empty = "No forecast: the station has too few plays before that time."
        _echo_items(items, ["artist", "title", "score", "reason"], form, if_empty)


@click.command("mix")
@click.option("--track", "tracks", help="Start from this track.", **_TRACK)
@click.option("--artist", "artists", multiple=True, help="Start from this artist.")
@click.option("--tag", "tags", multiple=True, help="Start from this tag.")
@click.option("--like", "liked", help="Lean towards this track.", **_TRACK)
@click.option("--skip", "skipped", help="Lean away from this track.", **_TRACK)
@click.option("--model", metavar="NAME", help="rocchio (the default), gp, pca or walk.")
@click.option("--similar", is_flag=True, help="List the tracks nearest to one --track instead.")
@length_option
@format_option("table", "csv", "json")
def mix_command(
    tracks: TrackNames,
    artists: tuple[str, ...],
    tags: tuple[str, ...],
    liked: TrackNames,
    skipped: TrackNames,
    model: str | None,
    similar: bool,
    n: int,
    form: str,
) -> None:
    """Make a playlist on the theme of some tracks, artists or tags."""
    if not (tracks or artists or tags):
        raise click.UsageError("Give at least one --track, --artist or --tag.")
    if similar and (len(tracks) != 1 or artists or tags or liked or skipped or model):
        raise click.UsageError("--similar takes one --track and no other seed or model.")
    from server.tracks import forecasting

    home = open_home()
    seeds, likes, skips = (forecasting.track_ids(home, named) for named in (tracks, liked, skipped))
    if similar:
        items = forecasting.similar_tracks(home, seeds[0], n)
    else:
        items = forecasting.mix(
            home, forecasting.Seeds(seeds, artists, tags), n, likes, skips, model
        )
    if_empty = "No track is linked to those seeds: import tags, or run `skywave train`."
    _echo_items(items, ["artist", "title", "score", "reason"], form, if_empty)
