"""What several routes, or a route and a page, take alike."""

from typing import Any

from apiflask import Schema, fields
from apiflask.validators import Length, OneOf, Range

from server.tracks import mixing


def described(description: str) -> dict[str, Any]:
    return {"metadata": {"description": description}}


def _name() -> fields.String:
    return fields.String(load_default="", validate=Length(max=1000))


def _track_ids() -> fields.List:
    return fields.List(fields.Integer(validate=Range(1, 2**31 - 1)), load_default=list)


class MixQuery(Schema):
    artist, title, tag = _name(), _name(), _name()
    liked, skipped = _track_ids(), _track_ids()
    n = fields.Integer(load_default=25, validate=Range(1, mixing.MOST_TRACKS))
    format = fields.String(load_default="json", validate=OneOf(["json", "csv", "xspf"]))


def theme_of(query: dict[str, Any]) -> mixing.Theme:
    named = (query[name].strip() for name in ("artist", "title", "tag"))
    return mixing.Theme._make((*named, query["liked"], query["skipped"]))
