"""When people will listen."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields

from server.data.moments import moment
from server.studio import activity
from server.web import allow, current_home

blueprint = APIBlueprint("activity", __name__)


class AtQuery(Schema):
    at = fields.Function(
        deserialize=moment, metadata={"type": "string", "description": "By default now"}
    )


class OutlookQuery(AtQuery):
    show_hours = fields.Integer(
        load_default=2, metadata={"description": "The length of a slot in hours, up to 12"}
    )


class ReminderQuery(AtQuery):
    within = fields.Integer(load_default=24, metadata={"description": "Hours ahead, to 168"})


class ExpectedHour(Schema):
    start = fields.DateTime()
    listeners = fields.Float()
    show = fields.String(allow_none=True, metadata={"description": "What is scheduled then"})


class FreeSlot(Schema):
    start = fields.DateTime()
    end = fields.DateTime()
    listeners = fields.Float(
        metadata={"description": "The listeners expected in an average hour of the slot"}
    )


class Outlook(Schema):
    station = fields.String()
    timezone = fields.String()
    slots = fields.List(fields.Nested(FreeSlot), metadata={"description": "The best first"})
    hours = fields.List(fields.Nested(ExpectedHour))
    last_listen = fields.DateTime(allow_none=True)
    note = fields.String(allow_none=True)


class HourChance(Schema):
    start = fields.DateTime()
    chance = fields.Float()


class Reminder(Schema):
    listener = fields.String()
    best = fields.DateTime(allow_none=True, metadata={"description": "Null without timed listens"})
    dormant = fields.Boolean(
        metadata={"description": "Whether they left eight weeks ago, so that the chances are old"}
    )
    this_hour = fields.Float(allow_none=True, metadata={"description": "1 if they have listened"})
    hours = fields.List(fields.Nested(HourChance))


@blueprint.get("/stations/<key:key>/outlook")
@allow.staff
@blueprint.input(OutlookQuery, location="query", arg_name="query")
@blueprint.output(Outlook)
def outlook(key: str, query: dict[str, Any]) -> activity.Outlook:
    """The audience in each hour of the coming week, and the best slots for a live show"""
    return activity.of_station(current_home(), key, **query)


@blueprint.get("/listeners/<key:key>/reminder")
@allow.listener
@blueprint.input(ReminderQuery, location="query", arg_name="query")
@blueprint.output(Reminder)
def reminder(key: str, query: dict[str, Any]) -> activity.Reminder:
    """The hour in which a listener is likeliest to listen"""
    return activity.reminder(current_home(), key, **query)
