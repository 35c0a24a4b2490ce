"""An admin's say in how names are spelled."""

import click

from profiles.identity import Name, NodeKind
from server.commands import open_home


@click.command("spell")
@click.argument("kind", type=click.Choice(["artist", "track", "tag"]))
@click.argument("words", metavar="NAME...", nargs=-1)
@click.option("--undo", is_flag=True, help="Show what stations and listeners use again.")
@click.option("--rejoin", is_flag=True, help="Undo setting this spelling apart.")
def spell_command(kind: NodeKind, words: tuple[str, ...], undo: bool, rejoin: bool) -> None:
    """Choose the spelling that an artist, a track's title or a tag is shown in.

    \b
      skywave spell artist "AC/DC"
      skywave spell track "AC/DC" "Thunderstruck"
      skywave spell --undo artist acdc
    """
    from server.data import merging

    if len(words) != (2 if kind == "track" else 1):
        each = "an artist and a title for" if kind == "track" else "the name of"
        raise click.UsageError(f"Give {each} one {kind}.")
    if undo and rejoin:
        raise click.UsageError("Give --undo or --rejoin, not both.")
    home, name = open_home(), Name(*map(str.strip, words))
    change = merging.rejoin if rejoin else merging.unchoose if undo else merging.choose
    change(home, kind, name)
    click.echo(f"The {kind} is shown as {merging.shown(home, kind, name) or name}.")
