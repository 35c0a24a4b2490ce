"""When people will listen: a station's coming week, and the best time to remind a listener."""

import click

from server.commands import open_home
from server.commands._output import echo_table

at_option = click.option("--at", metavar="TIME", help="By default now.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print every hour, as JSON.")


@click.group("activity")
def command() -> None:
    """Predict when people will listen."""


@command.command()
@click.argument("key", metavar="STATION")
@click.option("--show-hours", type=int, default=2, show_default=True, help="The length of a slot.")
@at_option
@json_option
def station(key: str, show_hours: int, at: str | None, as_json: bool) -> None:
    """Print the coming week's audience, and the best slots for a live show."""
    import orjson

    from server.data.moments import moment
    from server.studio import activity

    outlook = activity.of_station(open_home(), key, show_hours, moment(at) if at else None)
    if as_json:
        click.echo(orjson.dumps(outlook))
        return
    if outlook.note:
        click.echo(outlook.note, err=True)
    if not outlook.hours:
        return
    days: dict[str, dict[int, float]] = {}
    for hour in outlook.hours:
        days.setdefault(f"{hour.start:%a %d}", {})[hour.start.hour] = hour.listeners
    rows = [
        (f"{hour:02}:00", *(f"{day[hour]:.2f}" if hour in day else "" for day in days.values()))
        for hour in range(24)
    ]
    echo_table([outlook.timezone, *days], rows)
    click.echo()
    slots = [
        (f"{slot.start:%a %Y-%m-%d %H:%M} to {slot.end:%H:%M}", f"{slot.listeners:.2f}")
        for slot in outlook.slots
    ]
    echo_table(["best free slots", "listeners"], slots)


@command.command()
@click.argument("key", metavar="LISTENER")
@click.option("--within", type=int, default=24, show_default=True, help="Hours to look ahead.")
@at_option
@json_option
def listener(key: str, within: int, at: str | None, as_json: bool) -> None:
    """Print the best time for a reminder."""
    import orjson

    from server.data.moments import moment
    from server.studio import activity

    reminder = activity.reminder(open_home(), key, within, moment(at) if at else None)
    if as_json:
        click.echo(orjson.dumps(reminder))
    elif reminder.best is None:
        raise click.ClickException(f"No listen of {key!r} has a time to go by.")
    else:
        chance = max(hour.chance for hour in reminder.hours)
        odds = (
            "by their habits before they left"
            if reminder.dormant
            else f"with a chance of {chance:.0%}"
        )
        click.echo(f"{reminder.best:%Y-%m-%d %H:%M} UTC, {odds}")
