"""Songs' trends, and the moves between categories that they suggest."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length

from server.autodj import trends
from server.autodj.context import StationContext
from server.web import allow, current_home
from server.web.schemas import described

blueprint = APIBlueprint("autodj_trends", __name__, tag="Playout")


class TrendingSong(Schema):
    artist, title = (fields.String(required=True, validate=Length(1, 1000)) for _ in range(2))


class SongTrend(TrendingSong):
    trend = fields.String(metadata={"enum": ["rising", "steady", "burning out", "unclear"]})
    ratio = fields.Float(
        **described("The song's tune-outs in its last two weeks, divided by those expected")
    )
    low, high = (fields.Float(**described("The ratio's 90% interval")) for _ in range(2))
    earlier = fields.Float(allow_none=True, **described("The ratio before those weeks"))
    listeners, airings, tune_outs = (fields.Integer() for _ in range(3))
    expected = fields.Float()
    loser = fields.Boolean(**described("Whether it is proven to lose listeners"))
    rested_until = fields.Date(allow_none=True)
    category = fields.String()
    move_to = fields.String(allow_none=True, **described("The category that is proposed"))


class SongTrends(Schema):
    items = fields.List(fields.Nested(SongTrend))
    note = fields.String(allow_none=True, **described("Why there are no trends"))


class AcceptedMoves(Schema):
    songs = fields.List(
        fields.Nested(TrendingSong),
        load_default=None,
        validate=Length(max=1000),
        **described("The songs to move. The default is all that have a proposed move"),
    )


@blueprint.get("/stations/<key:key>/trends")
@allow.staff
@blueprint.output(SongTrends)
def song_trends(key: str) -> dict[str, Any]:
    """Each current song's trend, first those that lose listeners"""
    return trends.of_songs(StationContext(current_home(), key))._asdict()


@blueprint.post("/stations/<key:key>/trends/moves")
@allow.staff
@blueprint.input(AcceptedMoves, arg_name="accepted")
@blueprint.output(SongTrends)
def accept_moves(key: str, accepted: dict[str, Any]) -> dict[str, Any]:
    """Make proposed moves, and list the songs that moved"""
    songs = accepted["songs"]
    named = None if songs is None else [(song["artist"], song["title"]) for song in songs]
    return {"items": trends.accept(StationContext(current_home(), key), named)}
