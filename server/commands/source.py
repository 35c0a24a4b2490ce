"""`skywave source`."""

from collections.abc import Callable
from typing import Any

import click

from server.commands._progress import showing_progress
from server.commands._tables import echo_table

_NAME = click.option("--name", default="", help="By default after its kind.")


def _server_options(command: Callable[..., None]) -> Callable[..., None]:
    mapped = click.option(
        "--mount", "mounts", multiple=True, metavar="MOUNT=STATION", help="Repeat it for others."
    )
    only = click.option("--only-mapped", is_flag=True, help="Follow no other mount.")
    return click.argument("address")(_NAME(mapped(only(command))))


@click.group("source")
def command() -> None:
    """Follow Icecast, AzuraCast, Radio Browser and MusicBrainz."""


@command.group()
def add() -> None:
    """Add a source, or set the named one up anew, and poll it. `skywave serve` keeps polling."""


@add.command()
@_server_options
@click.option("--public-address", default="", help="Where players reach the streams.")
def icecast(**given: Any) -> None:
    """Follow the titles on an Icecast server's mounts."""
    _add("icecast", **given)


@add.command()
@_server_options
@click.option("--api-key", envvar="AZURACAST_API_KEY", default="", show_envvar=True)
@click.option("--days", default=14, show_default=True, help="Of history to start with.")
def azuracast(**given: Any) -> None:
    """Follow an AzuraCast server. A mount here is a station's short name."""
    _add("azuracast", **given)


@add.command()
@click.argument("address", required=False)
@_NAME
@click.option("--country", default="", help="Two letters.")
@click.option("--language", default="")
@click.option("--tag", default="")
@click.option("--most", type=int, help="Only this many, by votes.")
def radiobrowser(**given: Any) -> None:
    """Fill Skywave with the directory's working stations; by default from the public servers."""
    _add("radiobrowser", **given)


@add.command()
@click.argument("address", required=False)
@click.option("--contact", required=True, help="An email or web address, sent with each request.")
@click.option("--per-second", default=1.0, show_default=True, help="More only for a mirror.")
def musicbrainz(**given: Any) -> None:
    """Look up untagged artists' genres. This sends their names, by default to musicbrainz.org."""
    _add("musicbrainz", **given)


def _add(kind: str, address: str | None, **given: Any) -> None:
    from server.data import tagging
    from server.home import Home
    from server.live import kinds, sources

    if "mounts" in given:
        given["mounts"] = sources.mapping(given["mounts"])
    home, address = Home(), address or kinds.KINDS[kind].public_address or ""
    name = sources.save(home, kind, address, **given).name
    click.echo(f"Saved the source {name}.", err=True)
    _poll(name, to_the_end=kind != "musicbrainz")
    if tagging.offers_lookup(home):
        click.echo(tagging.OFFER, err=True)


@command.command()
@click.argument("name")
def poll(name: str) -> None:
    """Poll a source now, until it has caught up. Stopping it loses nothing."""
    _poll(name, to_the_end=True)


def _poll(name: str, to_the_end: bool) -> None:
    from server.home import Home
    from server.live import hook, polling

    home = Home()
    hook.store_visits(home)
    while True:
        with showing_progress() as progress:
            outcome = polling.poll(home, name, progress)
        click.echo(outcome.sentence)
        if not (outcome.unfinished and to_the_end):
            return


@command.command("list")
def list_() -> None:
    """Show each source with its last success and error."""
    from profiles import local_time
    from server.home import Home
    from server.live import sources

    def told(time: int | None, text: str | None) -> str:
        return f"{local_time.reading(time, 'UTC'):%Y-%m-%d %H:%M:%S}Z {text}" if time else "-"

    echo_table(
        ("name", "kind", "address", "state", "last success", "last error"),
        (
            (
                s.name,
                s.kind,
                s.address,
                s.status,
                told(s.succeeded, s.outcome),
                told(s.failed, s.error),
            )
            for s in sources.listed(Home())
        ),
    )


@command.command("hook")
@click.argument("name")
@click.option("--address", required=True, help="Where Icecast reaches Skywave.")
def hook_(name: str, address: str) -> None:
    """Print the lines for icecast.xml that report listeners, with a new password in them."""
    from server.home import Home
    from server.live import hook

    click.echo(hook.configuration(Home(), name, address))


@command.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Resume it.")
def pause(name: str, undo: bool) -> None:
    """Stop polling a source, and ignore its hook."""
    from server.home import Home
    from server.live import sources

    sources.pause(Home(), name, not undo)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a source. What it brought in stays."""
    from server.home import Home
    from server.live import hook

    hook.remove_source(Home(), name)
