"""Listens and plays that are posted as they happen, and who may post which."""

from typing import Any, Literal

from graph.errors import ForbiddenError
from graph.store import explore, personal
from server.accounts import users
from server.accounts.viewer import Viewer
from server.core.home import Home
from server.data import importing
from server.sources.batch import cell_text

Kind = Literal["listens", "plays"]


def add_rows(home: Home, sender: Viewer, kind: Kind, rows: list[Any]) -> importing.Report:
    """A listener may post only their own rows, and a station only rows that name it."""
    if sender.is_admin:
        return importing.add_rows(home, kind, rows)
    rows = [_own_row(sender, kind, row) if isinstance(row, dict) else row for row in rows]
    if kind == "listens":
        _check_listens(home, sender, [row for row in rows if isinstance(row, dict)])
    options = importing.Options(claiming_stations=sender.stations)
    return importing.add_rows(home, kind, rows, options)


def _own_row(sender: Viewer, kind: Kind, row: dict[str, Any]) -> dict[str, Any]:
    """The row, with the sender filled in where it names nobody."""
    if kind == "listens" and sender.listener and _cell(row, "listener") in ("", sender.listener):
        return row | {"listener": sender.listener}
    only = next(iter(sender.stations)) if len(sender.stations) == 1 else ""
    if (station := _cell(row, "station") or only) not in sender.stations:
        whose = "for your own station" if sender.stations else "as yourself"
        raise ForbiddenError(f"You may post {kind} only {whose}.")
    return row | {"station": station}


def _check_listens(home: Home, sender: Viewer, rows: list[dict[str, Any]]) -> None:
    """A station that a row creates shows to everybody, and whoever a station names joins its
    audience, whose taste it sees."""
    pairs = {(_cell(row, "listener").strip(), _cell(row, "station").strip()) for row in rows}
    stations = {station for _, station in pairs} - {"", *sender.stations}
    others = {pair for pair in pairs if pair[0] != sender.listener}
    with home.database.reading() as connection:
        if stations and (unknown := stations - explore.station_keys_among(connection, stations)):
            raise ForbiddenError(
                f"There is no station {min(unknown)[:60]!r}, and only an admin can add one."
            )
        if others and (held := users.claimed(connection, {listener for listener, _ in others})):
            met = personal.stations_met(connection, held)
            if strangers := {pair[0] for pair in others - met} & held:
                raise ForbiddenError(
                    f"Only {min(strangers)!r} or an admin can add their first listen here."
                )


def _cell(row: dict[str, Any], column: str) -> str:
    return cell_text(row.get(column)) or ""
