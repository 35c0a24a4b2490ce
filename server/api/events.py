"""Listens and plays, posted as they happen by programs and by streaming servers."""

from typing import Any

from apiflask import APIBlueprint, HTTPError, Schema, fields
from flask import Response, abort, jsonify, request

from graph.records import Event
from server.live import events, hook
from server.web import allow, body_limit, cookieless, current_home, current_viewer, rates
from server.web.openapi import documented

MAX_ROWS = 100_000
HOOK_BODY_BYTES = 16 * 1024

blueprint = APIBlueprint("events", __name__)
hook_routes = APIBlueprint("hooks", __name__, url_prefix="/hooks")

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
    artist = fields.String()
    title = fields.String()
    stream_title = fields.String(
        metadata={"description": "The title as a stream shows it, in place of `artist` and `title`"}
    )
    seconds = fields.Float()


class Receipt(Schema):
    read = fields.Integer()
    added = fields.Integer()
    duplicate = fields.Integer(
        metadata={"description": "Always 0 for listens that a station posts"}
    )
    rejected = fields.Dict(
        values=fields.Integer(), metadata={"description": "Jingles and adverts left out, by reason"}
    )
    zone = fields.String(
        allow_none=True,
        metadata={"description": "The time zone that was assumed for times without an offset"},
    )


_RECEIPT = list(Receipt().fields)


def _documented(row: type[Schema]) -> Any:
    """Declares the body for OpenAPI only: rows are validated in bulk, as a file's are."""
    return documented(blueprint.input(row), many=True)


@blueprint.post("/listens")
@allow.members
@_documented(ListenRow)
@blueprint.output(Receipt)
def listens() -> Response:
    """Add listens and feedback

    Success means that every row is stored for good. If any row is faulty, none is stored.
    A listener may post only their own rows, and a station only rows that name it.
    """
    return _add("listens")


@blueprint.post("/plays")
@allow.any_staff
@_documented(PlayRow)
@blueprint.output(Receipt)
def plays() -> Response:
    """Add plays

    Success means that every row is stored for good. If any row is faulty, none is stored.
    A station may post only its own plays.
    """
    return _add("plays")


def _add(kind: events.Kind) -> Response:
    rows = request.get_json(force=True, silent=True)
    if not isinstance(rows, list):
        abort(400, "The body must be a JSON array of rows.")
    if len(rows) > MAX_ROWS:
        abort(413, f"Send at most {MAX_ROWS:,} rows at a time.")
    report = events.add_rows(current_home(), current_viewer(), kind, rows, rates.Meter())
    if faults := sorted(report.faults):
        detail = {f"Row {fault.line}": f"{fault.reason}, so nothing was stored" for fault in faults}
        raise HTTPError(400, detail=detail)
    return jsonify({name: getattr(report, name) for name in _RECEIPT})


@hook_routes.post("/icecast")
@allow.anyone
@cookieless
@body_limit(HOOK_BODY_BYTES)
def icecast() -> dict[str, str]:
    """Take Icecast's listener_remove call

    It needs Basic authentication, with the name and password from `skywave source hook`.
    Success means that the visit is on disk.
    """
    home, given = current_home(), request.authorization
    source = given and hook.caller(home, given.username or "", given.password or "")
    if not source:
        challenge = {"WWW-Authenticate": 'Basic realm="Skywave"'}
        raise HTTPError(401, "Send the source's name and its hook's password.", headers=challenge)
    hook.receive(home, source, request.form)
    return {"status": "ok"}
