"""Erasing a listener."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields

from server.admin import erasure
from server.web import allow, current_home

blueprint = APIBlueprint("listeners", __name__)


class Erased(Schema):
    events = fields.Integer()
    account = fields.String(allow_none=True, metadata={"description": "The name that it had"})
    discarded = fields.List(fields.String(), metadata={"description": "Uploads that named them"})
    job = fields.Integer(allow_none=True, metadata={"description": "Trains the models again"})


@blueprint.delete("/listeners/<key:key>")
@allow.admin
@blueprint.output(Erased)
def erase(key: str) -> dict[str, Any]:
    """Erase a listener for good

    Their history, settings, uploads, account and tokens go at once. The only admin is refused.
    """
    erased = erasure.erase(current_home(), key)
    return {
        "events": erased.rows.get("listens", 0),
        "account": erased.account,
        "discarded": erased.discarded,
        "job": erased.retraining and erased.retraining.id,
    }
