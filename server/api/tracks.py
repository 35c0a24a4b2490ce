"""A station's next track, a listener's next artist, mixes and similar tracks."""

from collections.abc import Iterable
from typing import Any

from apiflask import APIBlueprint, Schema, fields, validators
from flask import Response, jsonify
from flask.typing import ResponseReturnValue

from graph.tracks import models
from server.autodj import formats
from server.data.moments import moment_at
from server.tracks import forecasting, mixing
from server.tracks.forecasting import LONGEST_LIST, MOST_SEEDS, Seeds
from server.web import allow, current_home, rate_limit
from server.web.responses import download
from server.web.schemas import MixQuery, theme_of

blueprint = APIBlueprint("forecast", __name__)
mix_routes = APIBlueprint("mix", __name__)


def _model(names: Iterable[str]) -> fields.String:
    return fields.String(load_default=next(iter(names)), validate=validators.OneOf(list(names)))


def _list_of(item: Any, most: int) -> fields.List:
    return fields.List(item, load_default=list, validate=validators.Length(max=most))


class TrackListQuery(Schema):
    n = fields.Integer(load_default=20, validate=validators.Range(1, LONGEST_LIST))


class ForecastQuery(TrackListQuery):
    at = fields.String(
        metadata={
            "description": "The default is now. A time without an offset is on the station's clock"
        }
    )
    model = _model(models.NEXT_TRACK)


class NextArtistQuery(TrackListQuery):
    model = _model(models.NEXT_ARTIST)


class TrackName(Schema):
    artist = fields.String(required=True)
    title = fields.String(required=True)


class SimilarTracksQuery(TrackListQuery, TrackName):
    pass


class MixBody(TrackListQuery):
    tracks = _list_of(fields.Nested(TrackName), MOST_SEEDS)
    artists = _list_of(fields.String(), MOST_SEEDS)
    tags = _list_of(fields.String(), MOST_SEEDS)
    liked = _list_of(fields.Nested(TrackName), LONGEST_LIST)
    skipped = _list_of(fields.Nested(TrackName), LONGEST_LIST)
    model = _model(models.MIX)


class RankedTrack(TrackName):
    track_id = fields.Integer()
    score = fields.Float()
    parts = fields.Dict(
        values=fields.Float(),
        metadata={"description": "Each part's contribution. They add up to the score"},
    )
    reason = fields.String()


class RankedTracks(Schema):
    items = fields.List(fields.Nested(RankedTrack))


class RankedArtist(Schema):
    artist = fields.String()
    score = fields.Float()


class RankedArtists(Schema):
    items = fields.List(fields.Nested(RankedArtist))


class MixTrack(Schema):
    id = fields.Integer(metadata={"description": "For `liked` and `skipped`"})
    artist = fields.String()
    title = fields.String()
    reason = fields.String()
    station = fields.String(
        allow_none=True, metadata={"description": "The station that plays it most"}
    )


class Mix(Schema):
    items = fields.List(fields.Nested(MixTrack))


def _ids(named: list[dict[str, str]]) -> list[int]:
    return forecasting.track_ids(current_home(), [(t["artist"], t["title"]) for t in named])


@blueprint.get("/stations/<key:key>/forecast")
@allow.staff
@blueprint.input(ForecastQuery, location="query", arg_name="query")
@blueprint.output(RankedTracks)
def forecast(key: str, query: dict[str, Any]) -> Response:
    """What the station would most likely play next

    It rests on every stored play before `at`, and changes nothing.
    """
    at = moment_at(current_home(), key, query.get("at"))
    return jsonify(
        items=forecasting.forecast(current_home(), key, query["n"], at, model=query["model"])
    )


@blueprint.get("/listeners/<key:key>/next-artists")
@allow.listener
@blueprint.input(NextArtistQuery, location="query", arg_name="query")
@blueprint.output(RankedArtists)
def next_artists(key: str, query: dict[str, Any]) -> Response:
    """The artists that a listener is most likely to play next"""
    return jsonify(items=forecasting.next_artists(current_home(), key, **query))


@blueprint.get("/tracks/similar")
@allow.members
@rate_limit("120/minute")
@blueprint.input(SimilarTracksQuery, location="query", arg_name="query")
@blueprint.output(RankedTracks)
def similar_tracks(query: dict[str, Any]) -> Response:
    """The tracks most like one track"""
    return jsonify(items=forecasting.similar_tracks(current_home(), _ids([query])[0], query["n"]))


@blueprint.post("/mixes")
@allow.members
@rate_limit("120/minute")
@blueprint.input(MixBody, arg_name="body")
@blueprint.output(RankedTracks)
def mix(body: dict[str, Any]) -> Response:
    """A playlist on the theme of some tracks, artists or tags

    Nothing is stored: to steer it, ask again with the tracks that were liked and skipped.
    """
    seeds = Seeds(_ids(body["tracks"]), body["artists"], body["tags"])
    feedback = _ids(body["liked"]), _ids(body["skipped"])
    return jsonify(
        items=forecasting.mix(current_home(), seeds, body["n"], *feedback, body["model"])
    )


@mix_routes.get("/mix")
@allow.anyone
@rate_limit("60/minute")
@mix_routes.input(MixQuery, location="query", arg_name="query")
@mix_routes.output(Mix)
def themed_mix(query: dict[str, Any]) -> ResponseReturnValue:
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
