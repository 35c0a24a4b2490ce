"""Categories, clocks and timed items."""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import click

from graph.errors import SkywaveError
from server.commands import open_home
from server.commands._output import echo_table
from server.commands.autodj import autodj_command, json_object


def _day_option(flag: str, name: str, text: str) -> Callable[[Any], Any]:
    def day(_: click.Context, __: click.Parameter, value: datetime | None) -> date | None:
        return value.date() if value else None

    return click.option(flag, name, type=click.DateTime(["%Y-%m-%d"]), callback=day, help=text)


_from = _day_option("--from", "first_day", "The first day on which they may air.")
_until = _day_option("--until", "last_day", "The last one.")


def _names(labels: tuple[str, ...]) -> list[tuple[str, str]]:
    from server.sources.tracklists import split_label

    found = []
    for label in labels:
        artist, title = split_label(label)
        if not (artist and title):
            raise SkywaveError(f'Name a track as "Artist - Title", not {label!r}.')
        found.append((artist, title))
    return found


@autodj_command.command()
@click.argument("station")
@click.option("--accept", is_flag=True, help="Store it, in place of the present clocks.")
def propose(station: str, accept: bool) -> None:
    """Propose categories and clocks from the station's own log."""
    from server.autodj import proposal

    found = (proposal.accept if accept else proposal.propose)(open_home(), station)
    rows = (
        (
            each.name,
            f"{len(tracks):,}" if (tracks := found.tracks.get(each.name, [])) else "",
            f"{each.spins:g}" if each.spins else f"rests {each.rest_hours} h",
            "; ".join(f"{track.artist} – {track.title}" for track in tracks[:2]),
        )
        for each in found.programming.categories
    )
    echo_table(["Category", "Tracks", "Spins a week", "Such as"], rows)
    click.echo()
    echo_table(["Clock", "Slots"], ((c.name, " ".join(c.slots)) for c in found.programming.clocks))
    next_step = "Accepted." if accept else "Add --accept to use it."
    click.echo(f"\nFrom {found.plays:,} plays in {found.days} days. {next_step}")


@autodj_command.command("programming")
@click.argument("station")
@click.argument("changes", required=False)
def programming_(station: str, changes: str | None) -> None:
    """Print categories, clocks and timed items as JSON. Each list in CHANGES replaces its own."""
    from server.autodj import programming

    home = open_home()
    if parsed := json_object(changes, '{"timed": [{"name": "News", "category": "news"}]}'):
        programming.change(home, station, parsed)
    click.echo(programming.of_station(home, station).model_dump_json(indent=2).encode())


@autodj_command.command("categories")
@click.argument("station")
def categories_(station: str) -> None:
    """Show what each category holds, and its spins against the target."""
    from server.autodj import filing

    rows = (
        (name, f"{tracks:,}", *("" if each is None else f"{each:g}" for each in spins))
        for name, tracks, *spins in filing.summary(open_home(), station)
    )
    echo_table(["Category", "Tracks", "Target", "Last 7 days"], rows)


@autodj_command.command()
@click.argument("station")
@click.argument("category")
@click.argument("tracks", nargs=-1)
@click.option("--folder", help="A folder of the library, by its name or its path.")
@click.option("--playlist", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def assign(
    station: str, category: str, tracks: tuple[str, ...], folder: str | None, playlist: Path | None
) -> None:
    """Put TRACKS ("Artist - Title"), a folder or a playlist in a category. "auto" undoes it."""
    from server.autodj import categories, filing

    if sum(map(bool, (tracks, folder, playlist))) != 1:
        raise SkywaveError("Name tracks, a --folder or a --playlist: one of the three.")
    home, given, count = open_home(), None if category == "auto" else category, len(tracks)
    if folder:
        count = filing.assign_folder(home, station, folder, given)
    elif playlist:
        data = playlist.read_bytes()
        count, missing = filing.assign_playlist(home, station, data, given)
        for entry in missing:
            click.echo(f"The station lacks {entry}.", err=True)
    else:
        categories.move(home, station, _names(tracks), given)
    click.echo(f"Assigned: {count:,}.")


@autodj_command.command()
@click.argument("station")
@click.argument("tracks", nargs=-1, required=True)
@_from
@_until
def release(
    station: str, tracks: tuple[str, ...], first_day: date | None, last_day: date | None
) -> None:
    """Add new releases, each as "Artist - Title"."""
    from server.autodj import categories

    for name in categories.add_releases(open_home(), station, _names(tracks), first_day, last_day):
        click.echo(f"{' – '.join(name)} airs once the library has it.")


@autodj_command.command()
@click.argument("station")
@click.argument("tracks", nargs=-1)
@click.option("--path", "paths", multiple=True, help="A file, such as an advert.")
@_from
@_until
def dates(station: str, tracks: tuple[str, ...], paths: tuple[str, ...], **days: Any) -> None:
    """Set when TRACKS ("Artist - Title") may air. A day that is left out is no limit."""
    from server.autodj import categories

    categories.set_dates(open_home(), station, tracks=_names(tracks), paths=paths, **days)
