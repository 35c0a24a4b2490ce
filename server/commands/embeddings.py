"""Embeddings for search by meaning, and tags that may be synonyms."""

import click

from server.commands import open_home
from server.commands._output import echo_table, showing_progress


@click.group("words")
def command() -> None:
    """Search by meaning: embed tags and stations, and find tags to merge."""


@command.command()
@click.option("--model", metavar="NAME", help="A sentence-transformers model or its folder.")
def embed(model: str | None) -> None:
    """Embed the tags and stations that have no vector yet. It can be stopped and run again."""
    from server.stations import embeddings

    with showing_progress() as progress:
        added = embeddings.embed(open_home(), progress, model)
    if added:
        click.echo(f"Embedded {added:,} texts. Lists use them after the next `skywave train`.")
    else:
        click.echo("There is nothing new to embed.")


@command.command()
def status() -> None:
    """Print the model, and how much has been embedded."""
    from server.stations import embeddings

    state = embeddings.status(open_home())
    click.echo(f"Model: {state.model}")
    click.echo(f"Tags: {state.tags_embedded:,} of {state.tags:,}")
    click.echo(f"Stations: {state.stations_embedded:,} of {state.stations:,}")
    if state.missing or not state.switched_on:
        click.echo(state.missing or "It is switched off; `skywave words embed` switches it on.")


@command.command()
def off() -> None:
    """Delete the vectors, and make no more until `embed` is run."""
    from server.stations import embeddings

    embeddings.switch_off(open_home())
    click.echo("Search goes by keywords alone.")


@command.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-n", type=click.IntRange(1, 100), default=10, show_default=True)
def tags(words: tuple[str, ...], n: int) -> None:
    """Print the tags nearest in meaning to some words, in any language."""
    from server.stations import embeddings, semantic

    home = open_home()
    embeddings.require_extra()
    if not semantic.wait_for_model(home):
        raise click.ClickException("Nothing is embedded yet; run `skywave words embed`.")
    if near := semantic.tags(home, " ".join(words), n):
        echo_table(["tag", "nearness"], [(each.tag, f"{each.nearness:.2f}") for each in near])
    else:
        click.echo("No tag is near that.", err=True)


@command.command()
@click.option("-n", type=click.IntRange(1), default=30, show_default=True)
@click.option("--dismiss", nargs=2, metavar="TAG TAG", help="Never suggest these two again.")
def merges(n: int, dismiss: tuple[str, str] | None) -> None:
    """Suggest tags that may be one. Accept a pair with `skywave merge tag SOURCE TARGET`."""
    from server.stations import synonyms

    if dismiss:
        synonyms.dismiss(open_home(), *dismiss)
        click.echo("They will not be suggested again.")
    elif pairs := synonyms.suggested_merges(open_home())[:n]:
        rows = [(p.source, p.target, p.evidence, f"{p.company:.2f}") for p in pairs]
        echo_table(["source", "target", "alike in", "company"], rows)
    else:
        click.echo("No two tags look like one.", err=True)
