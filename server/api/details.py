"""A station's own details and tags."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields

from server.studio import details
from server.web import allow, current_home

blueprint = APIBlueprint("details", __name__, tag="Station details")

StationDetails: Any = Schema.from_dict(
    {
        **{name: fields.String(allow_none=True) for name in details.DETAILS},
        "tags": fields.List(fields.String()),
    },
    name="StationDetails",
)


@blueprint.get("/stations/<key:key>/details")
@allow.staff
@blueprint.output(StationDetails)
def get(key: str) -> dict[str, Any]:
    """The station's details, and the tags put on it"""
    return details.details(current_home(), key)


@blueprint.patch("/stations/<key:key>/details")
@allow.owner
@blueprint.input(StationDetails, arg_name="changes")
@blueprint.output(StationDetails)
def edit(key: str, changes: dict[str, Any]) -> dict[str, Any]:
    """Change the station

    Only the fields given change. Null blanks a detail, and `tags` replaces the whole list.
    """
    details.edit(current_home(), key, changes, changes.get("tags"))
    return details.details(current_home(), key)
