"""The AutoDJ: the next track, plans, rules, pins, requests and vetoes."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length, OneOf, Range
from flask import Response, request
from flask.typing import ResponseReturnValue

from graph.autodj.rules import DAYS, Rule
from graph.autodj.scheduler import Pick
from profiles import local_time
from server.autodj import formats, orders, picking, planner, rules
from server.autodj.context import StationContext
from server.data.moments import moment_at
from server.web import allow, current_home
from server.web.responses import download

blueprint = APIBlueprint("autodj", __name__, tag="Playout")

_TIME = {"description": "ISO 8601 or Unix time. Without an offset, on the station's clock"}


class NextQuery(Schema):
    format = fields.String(
        validate=OneOf(["json", "liquidsoap"]),
        metadata={"description": "`liquidsoap`, or `Accept: text/plain`, gives one annotate line"},
    )
    idle = fields.Integer(
        validate=Range(0, 2**31),
        metadata={
            "description": "For how many seconds playout has aired no pick, as during a live set. "
            "It has dropped those that it held, and starts this one at once"
        },
    )


class PlanQuery(Schema):
    n = fields.Integer(
        metadata={
            "description": "The number of tracks. The default is 20, or as many as fill `minutes`"
        }
    )
    minutes = fields.Float()
    at = fields.String(metadata=_TIME)
    seed = fields.Integer(load_default=0, validate=Range(0, 2**63))
    orders = fields.Boolean(load_default=True, metadata={"description": "With pins and requests"})
    format = fields.String(load_default="json", validate=OneOf(["json", *formats.FORMATS]))


class PickedTrack(Schema):
    artist = fields.String()
    title = fields.String()
    path = fields.String(allow_none=True)
    album = fields.String(allow_none=True)
    seconds = fields.Float(allow_none=True)
    category = fields.String()
    start = fields.DateTime(metadata={"description": "When it is expected to air"})
    source = fields.String(
        metadata={"enum": ["pin", "request", "sound", "audience", "exploration", "clock", "timed"]}
    )
    reason = fields.String()
    relaxed = fields.List(fields.String(metadata={"enum": [rule.value for rule in Rule]}))


class PlannedTracks(Schema):
    items = fields.List(fields.Nested(PickedTrack))


class RotationGap(Schema):
    minutes = fields.Integer()
    tracks = fields.Integer()


class RotationDaypart(Schema):
    name = fields.String(required=True)
    start = fields.String(required=True, metadata={"example": "06:00"})
    end = fields.String(required=True, metadata={"example": "10:00"})
    days = fields.List(fields.String(validate=OneOf(DAYS)))
    tags = fields.List(fields.String())
    without = fields.List(fields.String())


class RotationSeason(Schema):
    name = fields.String(required=True)
    start = fields.String(required=True, metadata={"example": "11-25"})
    end = fields.String(required=True, metadata={"example": "12-31"})
    words = fields.List(fields.String())


class RotationSong(Schema):
    artist, title = (fields.String(required=True) for _ in range(2))


class RotationRules(Schema):
    artist, title, album = (fields.Nested(RotationGap) for _ in range(3))
    dayparts = fields.List(fields.Nested(RotationDaypart))
    audience = fields.Float()
    exploration = fields.Float()
    seasons = fields.List(fields.Nested(RotationSeason))
    most_rested = fields.Integer()
    never_rested = fields.List(fields.Nested(RotationSong))
    crossfade = fields.Float()


class TrackOrder(Schema):
    id = fields.Integer(dump_only=True)
    artist = fields.String(required=True, validate=Length(1, 1000))
    title = fields.String(required=True, validate=Length(1, 1000))


class TrackPin(TrackOrder):
    time = fields.String(metadata={"description": f"{_TIME['description']}. By default next"})


class TrackVeto(TrackOrder):
    title = fields.String(
        load_default=None, validate=Length(max=1000), metadata={"description": "None for all"}
    )


class TrackOrders(Schema):
    pins = fields.List(fields.Nested(TrackPin))
    requests = fields.List(fields.Nested(TrackPin))
    vetoes = fields.List(fields.Nested(TrackVeto))


class OrderNumber(Schema):
    id = fields.Integer()


class VetoNumber(OrderNumber):
    withdrawn = fields.List(fields.Integer(), metadata={"description": "Pins and requests"})


def _described(pick: Pick, zone: str | None) -> dict[str, Any]:
    return pick.song._asdict() | pick._asdict() | {"start": local_time.reading(pick.start, zone)}


@blueprint.post("/stations/<key:key>/next")
@allow.staff
@blueprint.input(NextQuery, location="query", arg_name="query")
@blueprint.output(PickedTrack)
def next_track(key: str, query: dict[str, Any]) -> ResponseReturnValue:
    """Hand out the next track

    It comes from the station's library, and counts against the rules from now on.
    """
    pick = picking.hand_out_next(current_home(), key, idle=query.get("idle"))
    plain = request.accept_mimetypes.best_match(["application/json", "text/plain"]) == "text/plain"
    if query.get("format", "liquidsoap" if plain else "json") == "liquidsoap":
        return Response(formats.liquidsoap([pick]), mimetype="text/plain")
    return _described(pick, None)


@blueprint.get("/stations/<key:key>/playlist")
@allow.staff
@blueprint.input(PlanQuery, location="query", arg_name="query")
@blueprint.output(PlannedTracks)
def playlist(key: str, query: dict[str, Any]) -> ResponseReturnValue:
    """A plan under the rotation rules

    It changes nothing. A station without a library gets one from what it has aired.
    """
    home = current_home()
    picks, zone, _ = picking.plan(
        home,
        key,
        query.get("n"),
        minutes=query.get("minutes"),
        start=moment_at(home, key, query.get("at")),
        seed=query["seed"],
        with_orders=query["orders"],
    )
    if query["format"] == "json":
        return {"items": [_described(pick, zone) for pick in picks]}
    return download(*formats.as_file(picks, zone, query["format"]))


@blueprint.get("/stations/<key:key>/rules")
@allow.staff
@blueprint.output(RotationRules)
def rotation_rules(key: str) -> dict[str, Any]:
    """The station's rotation rules"""
    return rules.of_station(current_home(), key).model_dump(mode="json")


@blueprint.patch("/stations/<key:key>/rules")
@allow.staff
@blueprint.input(RotationRules, arg_name="changes")
@blueprint.output(RotationRules)
def change_rules(key: str, changes: dict[str, Any]) -> dict[str, Any]:
    """Change the rotation rules

    Only the fields given change, and `dayparts` replaces the whole list.
    """
    return rules.change(current_home(), key, changes).model_dump(mode="json")


@blueprint.get("/stations/<key:key>/orders")
@allow.staff
@blueprint.output(TrackOrders)
def standing_orders(key: str) -> dict[str, Any]:
    """The pins and requests that are waiting, and the vetoes"""
    context = StationContext(current_home(), key)
    listed: dict[str, Any] = {"pins": [], "requests": []}
    for order in orders.waiting(context):
        time = local_time.reading(order.time, context.station.timezone).isoformat(
            timespec="seconds"
        )
        listed[f"{order.kind}s"].append(order.song._asdict() | {"id": order.id, "time": time})
    return listed | {"vetoes": [veto._asdict() for veto in orders.vetoes(context)]}


@blueprint.post("/stations/<key:key>/pins")
@allow.staff
@blueprint.input(TrackPin, arg_name="track")
@blueprint.output(OrderNumber, status_code=201)
def pin(key: str, track: dict[str, str]) -> dict[str, int]:
    """Pin a track: it airs at its time, and other picks keep their distance from it"""
    context = StationContext(current_home(), key)
    time = moment_at(current_home(), key, track.get("time"))
    position = context.position(track["artist"], track["title"])
    return {"id": orders.add(context, "pin", position, time)}


@blueprint.post("/stations/<key:key>/requests")
@allow.staff
@blueprint.input(TrackOrder, arg_name="track")
@blueprint.output(OrderNumber, status_code=201)
def request_track(key: str, track: dict[str, str]) -> dict[str, int]:
    """Request a track: it airs as soon as the rules allow"""
    context = StationContext(current_home(), key)
    return {"id": orders.add(context, "request", context.position(track["artist"], track["title"]))}


@blueprint.delete("/stations/<key:key>/orders/<int:number>")
@allow.staff
@blueprint.output({}, status_code=204)
def withdraw(key: str, number: int) -> str:
    """Withdraw a pin or a request"""
    orders.withdraw(current_home(), key, number)
    return ""


@blueprint.post("/stations/<key:key>/vetoes")
@allow.staff
@blueprint.input(TrackVeto, arg_name="track")
@blueprint.output(VetoNumber, status_code=201)
def veto(key: str, track: dict[str, str]) -> dict[str, Any]:
    """Keep a track, or an artist, off the air

    Their pins and requests are withdrawn, and other tracks take their place in the planner.
    """
    vetoed = planner.veto(current_home(), key, track["artist"], track["title"])
    return {"id": vetoed.id, "withdrawn": [order.id for order in vetoed.withdrawn]}


@blueprint.delete("/stations/<key:key>/vetoes/<int:number>")
@allow.staff
@blueprint.output({}, status_code=204)
def lift_veto(key: str, number: int) -> str:
    """Lift a veto"""
    orders.lift(current_home(), key, number)
    return ""
