"""Live experiments: starting, reading, stopping and simulating them."""

import json
from typing import Any

import click

from server.commands import open_home
from server.commands._output import echo_table, showing_progress, utc_minute
from server.experiments.design import METRICS, Plan, figure

share_option = click.option(
    "--share", type=float, default=Plan.share, show_default=True, help="Of listeners, in arm B."
)
metric_option = click.option(
    "--metric",
    type=click.Choice(METRICS),
    default=Plan.metric,
    show_default=True,
    help="What names the winner.",
)


@click.group("experiment", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Split listeners between two models, and compare what they then hear."""
    if context.invoked_subcommand is None:
        context.invoke(list_)


@command.command("list")
def list_() -> None:
    """Print the experiments, newest first."""
    from server.core import clock
    from server.experiments import lifecycle

    rows = [
        (each.id, each.name, *each.models, each.state(clock.now()), utc_minute(each.ends))
        for each in lifecycle.recent(open_home())
    ]
    if rows:
        echo_table(["id", "name", "A", "B", "state", "ends (UTC)"], rows)
    else:
        click.echo("There are no experiments yet. Try `skywave experiment start fusion fusion`.")


@command.command()
@click.argument("a")
@click.argument("b")
@click.option("--name", default="")
@click.option("--days", type=int, default=Plan.days, show_default=True)
@share_option
@metric_option
def start(**plan: Any) -> None:
    """Serve the models A and B, training first if need be. Name one twice for an A/A run."""
    from server.experiments import lifecycle
    from server.lab import training

    with showing_progress() as progress:
        home = open_home()
        experiment = lifecycle.start(home, Plan(**plan), lambda: training.train(home, progress))
    click.echo(f"Experiment {experiment.id} runs until {utc_minute(experiment.ends)} UTC.")


@command.command()
@click.argument("number", type=int)
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
def show(number: int, as_json: bool) -> None:
    """Print an experiment's figures, with 95% intervals by listener."""
    from server.experiments import results

    result = results.of(open_home(), number)
    if as_json:
        click.echo(json.dumps(result))
        return
    due = result["verdict_due"]
    click.echo(
        f"{result['state'].capitalize()}. " + (f"Verdict: {utc_minute(due)} UTC.\n" if due else "")
    )
    rows = [
        [count.capitalize(), *(f"{arm[count]:,}" for arm in result["arms"]), ""]
        for count in ("listeners", "lists")
    ]
    for metric, sides in result["metrics"].items():
        figures = (figure(metric, own, side == "difference") for side, own in sides.items())
        rows.append([METRICS[metric], *(f"{m} ({span})" if span else m for m, span in figures)])
    echo_table(["", f"A: {result['a']}", f"B: {result['b']}", "B less A"], rows)
    click.echo("\n".join(["", *result["warnings"], result["summary"]]))


@command.command()
@click.argument("number", type=int)
def stop(number: int) -> None:
    """End an experiment early, without a winner."""
    from server.experiments import lifecycle

    lifecycle.stop(open_home(), number)
    click.echo(f"Experiment {number} is stopped.")


@command.command()
@click.argument("number", type=int)
def delete(number: int) -> None:
    """Delete an experiment that has ended, with the lists that it logged."""
    from server.experiments import lifecycle

    lifecycle.delete(open_home(), number)
    click.echo(f"Experiment {number} is deleted.")


@command.command()
@click.option("--runs", type=int, default=1_000, show_default=True)
@click.option("--listeners", type=int, default=2_000, show_default=True)
@click.option("--effect", type=float, default=0.0, help="0.1 gives arm B a tenth more tune-ins.")
@share_option
@metric_option
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def simulate(**settings: Any) -> None:
    """Count the wins in simulated experiments of 14 days. With no effect, every win is false."""
    from server.experiments import significance

    with showing_progress() as progress:
        shares = significance.simulate(**settings, progress=progress)
    outcomes = (
        "A wins",
        "B wins",
        "A winner before the end",
        "A winner, had one stopped at the first clear daily lead",
        "A warning of an uneven split at the end",
    )
    rows = [(outcome, f"{share:.1%}") for outcome, share in zip(outcomes, shares, strict=True)]
    echo_table([f"{settings['runs']:,} runs on simulated listeners", "share"], rows)
