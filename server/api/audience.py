"""A station's audience reports."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields, validators
from flask.typing import ResponseReturnValue

from graph.audience.study import PERIODS
from server.studio import audience
from server.web import allow, current_home
from server.web.responses import download
from server.web.schemas import described

blueprint = APIBlueprint("audience", __name__)


class PeriodQuery(Schema):
    period = fields.String(load_default="all", validate=validators.OneOf(list(PERIODS)))


class ReportQuery(PeriodQuery):
    format = fields.String(load_default="json", validate=validators.OneOf(["json", "csv"]))
    daypart = fields.String(
        load_default=None,
        **described("Narrows `gap` and `suggestions` to a daypart, such as `weekday evenings`"),
    )
    show = fields.String(
        load_default=None,
        **described("Narrows `gap` and `suggestions` to the show with this title"),
    )


class AudienceTag(Schema):
    tag = fields.String()
    share = fields.Float(
        **described(
            "The tag's share of what the audience chooses and likes. Hearing it here does not count"
        )
    )
    lift = fields.Float(
        allow_none=True, **described("The share, divided by the tag's share in the whole network")
    )
    elsewhere = fields.Float(
        allow_none=True, **described("The share if their choice of this station is left out too")
    )
    repertoire = fields.Float(**described("The tag's share of the station's own profile"))


class AudienceContext(Schema):
    station = fields.String()
    timezone = fields.String()
    period = fields.String()
    since = fields.Date(allow_none=True, **described("Totals run from this day to now"))
    taste_period = fields.String(
        **described("The period of the taste figures. It is widened until it has five listeners")
    )
    taste_since = fields.Date(allow_none=True)
    taste_until = fields.Date(**described("The last day that counts towards the taste figures"))
    estimated = fields.Boolean(
        **described("Whether listeners were told apart only by their hashed IP addresses")
    )


class Audience(AudienceContext):
    listeners = fields.Integer()
    new = fields.Integer(**described("Listeners whose first visit lies in the period"))
    returning = fields.Integer(**described("Listeners who have come more than once"))
    visits = fields.Integer()
    undated_visits = fields.Integer()
    hours = fields.Float()
    median_minutes = fields.Float(allow_none=True)
    tags = fields.List(
        fields.Nested(AudienceTag),
        **described("The audience's tags. It is empty with fewer than five listeners"),
    )
    cohorts = fields.Integer(
        **described(
            "The number of groups, each of five listeners or more, that the shares are made from"
        )
    )
    waiting = fields.Integer(
        **described("The newcomers whose taste is left out until there are five of them")
    )
    outside_evidence = fields.Boolean(
        **described(
            "Whether five listeners or more are known to like or hear anything beyond this station"
        )
    )
    note = fields.String(allow_none=True, **described("Why there are no tags, or how to read them"))


class AudienceReport(AudienceContext):
    items = fields.List(fields.Dict())


@blueprint.get("/stations/<key:key>/audience")
@allow.staff
@blueprint.input(PeriodQuery, location="query", arg_name="query")
@blueprint.output(Audience)
def summary(key: str, query: dict[str, str]) -> dict[str, Any]:
    """The audience's size and tags"""
    with audience.studying(current_home(), key, query["period"]) as study:
        return audience.summary(study)


@blueprint.get("/stations/<key:key>/audience/<name>")
@allow.staff
@blueprint.input(ReportQuery, location="query", arg_name="query")
@blueprint.output(AudienceReport)
@blueprint.doc(description=f"`name` is one of {', '.join(audience.REPORTS)}.")
def report(key: str, name: str, query: dict[str, str]) -> ResponseReturnValue:
    """One report, as JSON or CSV"""
    with audience.studying(current_home(), key, query["period"]) as study:
        slot = audience.slot_of(study, query["daypart"], query["show"])
        if query["format"] == "json":
            return {
                **audience.context(study),
                "items": audience.report(study, name, slot).to_dicts(),
            }
        return download(audience.as_csv(study, name, slot), f"{name}-{study.period}.csv")
