"""`skywave mix`."""

import click

from server.commands._track_lists import echo_items, list_options

Named = tuple[tuple[str, str], ...]
_TRACK = {"type": (str, str), "metavar": "ARTIST TITLE", "multiple": True}


@click.command("mix")
@click.option("--track", "tracks", help="Start from this track.", **_TRACK)  # type: ignore[arg-type]
@click.option("--artist", "artists", multiple=True, help="Start from this artist.")
@click.option("--tag", "tags", multiple=True, help="Start from this tag.")
@click.option("--like", "liked", help="Lean towards this track.", **_TRACK)  # type: ignore[arg-type]
@click.option("--skip", "skipped", help="Lean away from this track.", **_TRACK)  # type: ignore[arg-type]
@click.option("--model", metavar="NAME", help="rocchio (the default), gp, pca or walk.")
@click.option("--similar", is_flag=True, help="List the tracks nearest to one --track instead.")
@list_options
def command(
    tracks: Named,
    artists: tuple[str, ...],
    tags: tuple[str, ...],
    liked: Named,
    skipped: Named,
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
    from server.home import Home
    from server.tracks import forecasting

    home = Home()
    seeds, likes, skips = (forecasting.track_ids(home, named) for named in (tracks, liked, skipped))
    if similar:
        items = forecasting.similar_tracks(home, seeds[0], n)
    else:
        items = forecasting.mix(
            home, forecasting.Seeds(seeds, artists, tags), n, likes, skips, model
        )
    lacking = "No track is linked to those seeds: import tags, or run `skywave train`."
    echo_items(items, ["artist", "title", "score", "reason"], form, lacking)
