"""`skywave admirers`."""

import click

from server.commands._tables import echo_table


@click.command("admirers")
@click.argument("station", required=False)
@click.option("--artist", help="Ask about an artist instead of a station.")
@click.option("--title", default="", help="With --artist: one track.")
@click.option("-n", type=click.IntRange(1), default=20, show_default=True)
def command(station: str | None, artist: str | None, title: str, n: int) -> None:
    """List the listeners who would most like STATION, or a track."""
    from server.home import Home
    from server.lists import admirers

    if station is not None and artist is None:
        best = admirers.of_station(Home(), station, n)
    elif artist is not None and station is None:
        best = admirers.of_track(Home(), artist, title, n)
    else:
        raise click.UsageError("Name a station, or give --artist.")
    echo_table(["listener", "score"], [(key, f"{score:.4f}") for key, score in best.rows()])
