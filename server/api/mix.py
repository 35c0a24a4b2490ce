"""Mixes for listeners."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length, OneOf, Range
from flask.typing import ResponseReturnValue

from server.playout import formats
from server.tracks import mixing
from server.web import allow, current_home, rate_limit
from server.web.downloads import download

blueprint = APIBlueprint("mix", __name__)


def _name() -> fields.String:
    return fields.String(load_default="", validate=Length(max=1000))


def _track_ids() -> fields.List:
    return fields.List(fields.Integer(validate=Range(1, 2**31 - 1)), load_default=list)


class MixQuery(Schema):
    artist, title, tag = _name(), _name(), _name()
    liked, skipped = _track_ids(), _track_ids()
    n = fields.Integer(load_default=25, validate=Range(1, mixing.MOST_TRACKS))
    format = fields.String(load_default="json", validate=OneOf(["json", "csv", "xspf"]))


class MixTrack(Schema):
    id = fields.Integer(metadata={"description": "For `liked` and `skipped`"})
    artist = fields.String()
    title = fields.String()
    reason = fields.String()
    station = fields.String(allow_none=True, metadata={"description": "The one that plays it most"})


class Mix(Schema):
    items = fields.List(fields.Nested(MixTrack))


def theme_of(query: dict[str, Any]) -> mixing.Theme:
    named = (query[name].strip() for name in ("artist", "title", "tag"))
    return mixing.Theme._make((*named, query["liked"], query["skipped"]))


@blueprint.get("/mix")
@allow.anyone
@rate_limit("60/minute")
@blueprint.input(MixQuery, location="query", arg_name="query")
@blueprint.output(Mix)
def mix(query: dict[str, Any]) -> ResponseReturnValue:
    """A mix from a track, an artist or a tag

    Repeat `liked` and `skipped` to steer it. Nothing is stored.
    """
    entries = mixing.mix(current_home(), theme_of(query), query["n"])
    if (form := query["format"]) != "json":
        write = formats.xspf if form == "xspf" else formats.names_csv
        return download(write([entry.song for entry in entries]), f"mix.{form}")
    items = [
        {"id": song.track_id, "artist": song.artist, "title": song.title}
        | {"reason": reason, "station": station}
        for song, reason, station, _ in entries
    ]
    return {"items": items}
