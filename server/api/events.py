"""Listens and plays, posted as they happen."""

from typing import Any, Literal

from apiflask import APIBlueprint, HTTPError, Schema, fields
from flask import Response, abort, jsonify, request

from graph.records import Event
from graph.store import exploring, personal
from server.accounts import users
from server.sources.batch import cell_text
from server.web import allow, current_home, current_viewer

MAX_ROWS = 100_000

blueprint = APIBlueprint("events", __name__)

_TIME = "The start, as ISO 8601 or Unix time. Without an offset, on the station's clock"


class ListenRow(Schema):
    listener = fields.String(metadata={"description": "By default the token's own listener"})
    station = fields.String(metadata={"description": "A station, an artist or both are needed"})
    artist = fields.String()
    title = fields.String()
    time = fields.String(metadata={"description": f"{_TIME}. Feedback without one is stamped"})
    seconds = fields.Float()
    count = fields.Integer()
    event = fields.String(metadata={"enum": [event.name for event in Event], "default": "listen"})


class PlayRow(Schema):
    station = fields.String(metadata={"description": "By default the token's own station"})
    time = fields.String(required=True, metadata={"description": _TIME})
    artist = fields.String(required=True)
    title = fields.String(required=True)
    seconds = fields.Float()


class Receipt(Schema):
    read = fields.Integer()
    added = fields.Integer()
    duplicate = fields.Integer()
    rejected = fields.Dict(
        values=fields.Integer(), metadata={"description": "Jingles and adverts left out, by reason"}
    )
    zone = fields.String(allow_none=True, metadata={"description": "Of times without an offset"})


def _documented(row: type[Schema]) -> Any:
    """Declares the body for OpenAPI only: rows are validated in bulk, as a file's are."""

    def decorate(view: Any) -> Any:
        view._spec = getattr(view, "_spec", {}) | {
            "body": {"type": "array", "items": row},
            "content_type": "application/json",
        }
        return view

    return decorate


@blueprint.post("/listens")
@allow.members
@_documented(ListenRow)
@blueprint.output(Receipt)
def listens() -> Response:
    """Add listens and feedback

    Success means that every row is stored for good. If any row is faulty, none is stored.
    A listener may post only their own rows, and a station only rows that name it.
    """
    return _added("listens")


@blueprint.post("/plays")
@allow.any_staff
@_documented(PlayRow)
@blueprint.output(Receipt)
def plays() -> Response:
    """Add plays

    Success means that every row is stored for good. If any row is faulty, none is stored.
    A station may post only its own plays.
    """
    return _added("plays")


def _added(kind: Literal["listens", "plays"]) -> Response:
    from server.data.importing import Options, add_rows

    rows = request.get_json(force=True, silent=True)
    if not isinstance(rows, list):
        abort(400, "The body must be a JSON array of rows.")
    if len(rows) > MAX_ROWS:
        abort(413, f"Send at most {MAX_ROWS:,} rows at a time.")
    viewer, options = current_viewer(), Options()
    if not viewer.is_admin:
        options = Options(speakers=frozenset(viewer.stations))
        rows = [_permitted(row, kind) if isinstance(row, dict) else row for row in rows]
        _require_reach([row for row in rows if isinstance(row, dict)], kind)
    report = add_rows(current_home(), kind, rows, options)
    if faults := sorted(report.faults):
        detail = {f"Row {fault.line}": f"{fault.reason}, so nothing was stored" for fault in faults}
        raise HTTPError(400, detail=detail)
    return jsonify({name: getattr(report, name) for name in Receipt().fields})


def _permitted(row: dict[str, Any], kind: str) -> dict[str, Any]:
    """The row, with the sender filled in where it names nobody."""
    viewer = current_viewer()
    if kind == "listens" and viewer.listener and _names(row, "listener") in ("", viewer.listener):
        return row | {"listener": viewer.listener}
    only = next(iter(viewer.stations)) if len(viewer.stations) == 1 else ""
    if (station := _names(row, "station") or only) not in viewer.stations:
        whose = "for your own station" if viewer.stations else "as yourself"
        abort(403, f"You may post {kind} only {whose}.")
    return row | {"station": station}


def _require_reach(rows: list[dict[str, Any]], kind: str) -> None:
    """A station that a row creates shows to everybody, and whoever a station names joins its
    audience, whose taste it sees."""
    if kind != "listens":
        return
    viewer = current_viewer()
    pairs = {(_names(row, "listener").strip(), _names(row, "station").strip()) for row in rows}
    stations = {station for _, station in pairs} - {"", *viewer.stations}
    others = {pair for pair in pairs if pair[0] != viewer.listener}
    with current_home().database.reading() as connection:
        if stations and (unknown := stations - exploring.station_keys_among(connection, stations)):
            abort(403, f"There is no station {min(unknown)[:60]!r}, and only an admin can add one.")
        if others and (held := users.claimed(connection, {listener for listener, _ in others})):
            met = personal.stations_met(connection, held)
            if strangers := {pair[0] for pair in others - met} & held:
                abort(403, f"Only {min(strangers)!r} or an admin can add their first listen here.")


def _names(row: dict[str, Any], column: str) -> str:
    return cell_text(row.get(column)) or ""
