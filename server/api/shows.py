"""A station's live shows."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields

from server.studio import shows
from server.web import allow, current_home, embeddable

blueprint = APIBlueprint("shows", __name__)


class ShowPlan(Schema):
    title = fields.String(required=True)
    start = fields.DateTime(
        required=True,
        metadata={"description": "A time without an offset is on the station's clock"},
    )
    minutes = fields.Integer(required=True)
    weekly = fields.Boolean(load_default=False)
    host = fields.String(load_default="")
    description = fields.String(load_default="")


class ShowNumber(Schema):
    id = fields.Integer()


class Broadcast(Schema):
    title = fields.String(attribute="show.title")
    id = fields.Integer(attribute="show.id")
    host = fields.String(attribute="show.host")
    description = fields.String(attribute="show.description")
    weekly = fields.Boolean(attribute="show.weekly")
    start = fields.DateTime()
    end = fields.DateTime()
    live = fields.Boolean()


class Broadcasts(Schema):
    items = fields.List(fields.Nested(Broadcast))


@blueprint.get("/stations/<key:key>/shows")
@allow.anyone
@embeddable
@blueprint.output(Broadcasts)
def upcoming(key: str) -> dict[str, Any]:
    """The next broadcast of each show"""
    return {"items": shows.upcoming(current_home(), key, shows.MOST_SHOWS)}


@blueprint.post("/stations/<key:key>/shows")
@allow.staff
@blueprint.input(ShowPlan, arg_name="plan")
@blueprint.output(ShowNumber, status_code=201)
def schedule(key: str, plan: dict[str, Any]) -> dict[str, int]:
    """Schedule a show"""
    return {"id": shows.schedule(current_home(), key, shows.ShowPlan(**plan))}


@blueprint.put("/stations/<key:key>/shows/<int:number>")
@allow.staff
@blueprint.input(ShowPlan, arg_name="plan")
@blueprint.output(ShowNumber)
def change(key: str, number: int, plan: dict[str, Any]) -> dict[str, int]:
    """Change a show"""
    return {"id": shows.schedule(current_home(), key, shows.ShowPlan(**plan), number)}


@blueprint.delete("/stations/<key:key>/shows/<int:number>")
@allow.staff
@blueprint.output({}, status_code=204)
def cancel(key: str, number: int) -> str:
    """Cancel a show"""
    shows.cancel(current_home(), key, number)
    return ""
