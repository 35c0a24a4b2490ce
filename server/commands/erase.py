"""`skywave erase`."""

import click

from server.commands._progress import showing_progress


@click.command("erase")
@click.argument("listener")
@click.option("--later", is_flag=True, help="Leave the retraining to the server's job runner.")
def command(listener: str, later: bool) -> None:
    """Erase LISTENER for good: history, settings, account and tokens. Then retrain the models."""
    from server import jobs, training
    from server.data import erasing
    from server.home import Home

    home = Home()
    erased = erasing.erase(home, listener)
    account = f" and the account {erased.account!r}" if erased.account else ""
    click.echo(f"Erased {listener!r}: {erased.rows.get('listens', 0):,} events{account}.")
    for name in erased.discarded:
        click.echo(f"Discarded the upload {name!r}, which named them.")
    if erased.retraining and not later:
        with showing_progress() as progress:
            training.train(home, progress)
        jobs.cancel(home, erased.retraining.id)
        click.echo("The models were trained again without them.")
