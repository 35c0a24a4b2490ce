"""The catalogue: listing, adding, merging and deleting stations."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields, validators

from server.admin import catalogue
from server.studio import details
from server.web import allow, current_home

blueprint = APIBlueprint("catalogue", __name__, tag="Catalogue")

_LISTED: dict[str, Any] = {
    "station": fields.String(required=True, metadata={"description": "Its key"}),
    **{name: fields.String(allow_none=True) for name in details.DETAILS},
}
ListedStation: Any = Schema.from_dict(_LISTED, name="ListedStation")
TaggedStation: Any = Schema.from_dict(
    _LISTED | {"tags": fields.List(fields.String())}, name="TaggedStation"
)


class CatalogueQuery(Schema):
    q = fields.String(
        load_default="",
        validate=validators.Length(max=2000),
        metadata={"description": "Part of a name, key or stream address"},
    )
    n = fields.Integer(load_default=100, validate=validators.Range(1, 1000))
    offset = fields.Integer(load_default=0, validate=validators.Range(0, 10**9))


class CataloguePage(Schema):
    items = fields.List(fields.Nested(ListedStation))
    total = fields.Integer()


class Survivor(Schema):
    into = fields.String(
        required=True, metadata={"description": "The key of the station that stays"}
    )


class Merged(Schema):
    station = fields.String()
    message = fields.String()


class DeletionQuery(Schema):
    dry_run = fields.Boolean(
        load_default=False,
        metadata={"description": "If true, nothing changes, and the answer says what would go"},
    )


class Deleted(Schema):
    removed = fields.Dict(keys=fields.String(), values=fields.Integer())


@blueprint.get("/stations")
@allow.admin
@blueprint.input(CatalogueQuery, location="query", arg_name="query")
@blueprint.output(CataloguePage)
def index(query: dict[str, Any]) -> dict[str, Any]:
    """The stations, by name"""
    items, total = catalogue.listed(current_home(), query["q"], query["n"], query["offset"])
    return {"items": items, "total": total}


@blueprint.post("/stations")
@allow.admin
@blueprint.input(TaggedStation, arg_name="new")
@blueprint.output(TaggedStation, status_code=201)
def add(new: dict[str, Any]) -> dict[str, Any]:
    """Add a station

    A key that is in use is refused.
    """
    key = catalogue.add(current_home(), new["station"], new, new.get("tags"))
    return details.details(current_home(), key)


@blueprint.post("/stations/<key:key>/merge")
@allow.admin
@blueprint.input(Survivor, arg_name="survivor")
@blueprint.output(Merged)
def merge(key: str, survivor: dict[str, str]) -> dict[str, str]:
    """Merge the station into another, for good

    All that it has moves there, and its key leads there from now on.
    """
    into = survivor["into"]
    return {"station": into, "message": catalogue.merge(current_home(), key, into)}


@blueprint.delete("/stations/<key:key>")
@allow.admin
@blueprint.input(DeletionQuery, location="query", arg_name="query")
@blueprint.output(Deleted)
def delete(key: str, query: dict[str, bool]) -> dict[str, Any]:
    """Delete the station for good, with its listens, plays, library, staff roles and tokens"""
    act = catalogue.holdings if query["dry_run"] else catalogue.delete
    return {"removed": act(current_home(), key)}
