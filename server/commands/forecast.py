"""`skywave forecast`."""

import click

from server.commands._track_lists import echo_items, list_options


@click.command("forecast")
@click.argument("station", required=False)
@click.option("--listener", metavar="KEY", help="A listener's next artist instead.")
@click.option("--model", metavar="NAME", help="By default fusion, or recent for a listener.")
@click.option("--at", metavar="TIME", help="When the station's track starts; by default now.")
@list_options
def command(
    station: str | None, listener: str | None, model: str | None, at: str | None, n: int, form: str
) -> None:
    """Tell what STATION would most likely play next."""
    if (station is None) == (listener is None) or (listener is not None and at):
        raise click.UsageError("Name one station, or give --listener without --at.")
    from server.home import Home
    from server.moments import moment_at
    from server.tracks import forecasting

    home = Home()
    if listener is not None:
        artists = forecasting.next_artists(home, listener, n, model)
        lacking = (
            "No forecast: it takes dated listens to artists, and some models take `skywave train`."
        )
        echo_items(artists, ["artist", "score"], form, lacking)
    elif station is not None:
        items = forecasting.forecast(home, station, n, moment_at(home, station, at), model=model)
        lacking = "No forecast: the station has too few plays before that time."
        echo_items(items, ["artist", "title", "score", "reason"], form, lacking)
