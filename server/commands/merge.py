"""`skywave merge`."""

import click

from profiles.identity import Name, NodeKind


@click.command("merge")
@click.argument("kind", required=False, type=click.Choice(["artist", "track", "tag"]))
@click.argument("words", metavar="[NAME]...", nargs=-1)
@click.option("--undo", is_flag=True, help="Undo a merge, or set one exact spelling apart.")
def command(kind: NodeKind | None, words: tuple[str, ...], undo: bool) -> None:
    """Merge the first artist, track or tag into the second.

    \b
      skywave merge artist "Freddy Mercury" "Freddie Mercury"
      skywave merge track Queen "Bo Rhap" Queen "Bohemian Rhapsody"
      skywave merge tag dnb "drum and bass"
      skywave merge --undo tag dnb

    With one name it lists that name's spellings; with none, every correction made so far.
    """
    from server.data import merging
    from server.home import Home

    home = Home()
    if kind is None:
        for rule in merging.corrections(home):
            outcome = f"is merged into {rule.target}" if rule.target else "is set apart"
            click.echo(f"The {rule.kind} {rule.source} {outcome}.")
        return
    size = 2 if kind == "track" else 1
    if len(words) not in ((size,) if undo else (size, 2 * size)):
        each = "an artist and a title for" if kind == "track" else "the name of"
        raise click.UsageError(f"Give {each} {'one' if undo else 'each'} {kind}.")
    named = [Name(*map(str.strip, words[at : at + size])) for at in range(0, len(words), size)]
    if undo:
        merging.unmerge(home, kind, named[0])
    elif len(named) == 2:
        merging.merge(home, kind, *named)
    if not (spelled := merging.spellings(home, kind, named[-1])):
        raise click.ClickException(f"There is no {kind} {str(named[-1])!r}.")
    click.echo(f"One {kind}, spelled:")
    click.echo("\n".join(f"  {name}" for name in spelled))
