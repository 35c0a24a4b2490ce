"""What a station's library sounds like."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length, OneOf
from flask.typing import ResponseReturnValue

from profiles.audio import sizes
from server import jobs
from server.api.autodj import TrackOrder
from server.api.jobs import Job
from server.autodj import formats, orders, sound, sound_analysis, sound_checks
from server.web import allow, current_home, current_viewer
from server.web.responses import download

blueprint = APIBlueprint("sound", __name__)


class SoundRequest(Schema):
    size = fields.String(validate=OneOf(sizes.SIZES), metadata={"description": "Admins only"})
    retrain = fields.Boolean(load_default=False)


class SoundNetwork(Schema):
    size = fields.String()
    teachers = fields.Integer(metadata={"description": "How many tracks had target factors"})
    from_plays = fields.Boolean(
        metadata={
            "description": "Whether the targets came from plays, and not only tags and artists"
        }
    )
    held_out = fields.Integer()
    agreement = fields.Float(allow_none=True, metadata={"description": "Chance is 0.5"})


class SoundStatus(Schema):
    tracks = fields.Integer(metadata={"description": "It is 0 before the first analysis"})
    unplayed = fields.Integer()
    network = fields.Nested(SoundNetwork)
    unreadable = fields.Dict(fields.String(), fields.String(), metadata={"description": "Why"})
    job = fields.Nested(Job, allow_none=True)


class SoundListQuery(Schema):
    n = fields.Integer(load_default=20)
    format = fields.String(load_default="json", validate=OneOf(["json", *formats.FORMATS]))


class SoundAlikeQuery(SoundListQuery):
    artist = fields.String(required=True, validate=Length(1, 1000))
    title = fields.String(required=True, validate=Length(1, 1000))


class SoundTagsQuery(Schema):
    format = fields.String(load_default="json", validate=OneOf(["json", "csv"]))


class MisfitQuery(Schema):
    among = fields.String(load_default="library", validate=OneOf(["library", "plan"]))


class SoundPlaylist(Schema):
    items = fields.List(
        fields.Nested(TrackOrder), required=True, validate=Length(max=sound_checks.MOST_TRACKS)
    )


class SoundTrack(Schema):
    artist, title, path = (fields.String() for _ in range(3))
    score = fields.Float()
    played = fields.Boolean()
    tags, suggested = (fields.List(fields.String()) for _ in range(2))


class SoundTracks(Schema):
    items = fields.List(fields.Nested(SoundTrack))


class SoundAlike(SoundTracks):
    track = fields.Nested(SoundTrack)
    factors = fields.List(
        fields.Float(), metadata={"description": "The predicted factors, scaled to a length of 1"}
    )


class Misfits(SoundTracks):
    checked = fields.Integer(metadata={"description": "It is 0 if the tracks are too few to tell"})
    unanalysed = fields.Integer(metadata={"description": "Entries that have not been analysed"})


class SoundPoint(Schema):
    artist, title = fields.String(), fields.String()
    x, y = (fields.Float(metadata={"description": "From 0 to 1"}) for _ in range(2))
    tag = fields.String(allow_none=True)
    played = fields.Boolean()


class SoundMap(Schema):
    items = fields.List(fields.Nested(SoundPoint))


@blueprint.get("/stations/<key:key>/sound")
@allow.staff
@blueprint.output(SoundStatus)
def status(key: str) -> dict[str, Any]:
    """What has been analysed, what could not be read, and the latest job"""
    analysed, job = sound.find(current_home(), key), sound_analysis.latest_job(current_home(), key)
    if analysed is None:
        return {"tracks": 0, "job": job}
    return {
        "tracks": len(analysed),
        "unplayed": (~analysed.played).sum(),
        "network": analysed.learned,
        "unreadable": analysed.unreadable,
        "job": job,
    }


@blueprint.post("/stations/<key:key>/sound")
@allow.staff
@blueprint.input(SoundRequest, arg_name="body")
@blueprint.output(Job, status_code=202)
def analyse(key: str, body: dict[str, Any]) -> jobs.Job:
    """Analyse the files in the station's folder, in the background"""
    return sound_analysis.start(
        current_home(), key, current_viewer(), body.get("size"), body["retrain"]
    )


@blueprint.get("/stations/<key:key>/sound/alike")
@allow.staff
@blueprint.input(SoundAlikeQuery, location="query", arg_name="query")
@blueprint.output(SoundAlike)
def alike(key: str, query: dict[str, Any]) -> ResponseReturnValue:
    """A track's predicted factors and suggested tags, and what sounds like it"""
    analysed = sound.of_station(current_home(), key)
    row = sound.row_named(current_home(), analysed, query["artist"], query["title"])
    track, items = analysed.track(row), analysed.alike(row, query["n"])
    if query["format"] != "json":
        picks = analysed.picks(items, f"Sounds like {track.artist} – {track.title}.")
        picks = orders.without_vetoed(current_home(), key, picks)
        return download(*formats.as_file(picks, analysed.zone, query["format"]))
    return {"track": track, "factors": analysed.features.factors[row].tolist(), "items": items}


@blueprint.get("/stations/<key:key>/sound/filters/<layer>/<int:number>")
@allow.staff
@blueprint.input(SoundListQuery, location="query", arg_name="query")
@blueprint.output(SoundTracks)
def filter_playlist(
    key: str, layer: str, number: int, query: dict[str, Any]
) -> ResponseReturnValue:
    """The tracks that excite one learned filter most

    The layer is `style`, `steady` or `peak`. Filters count from 1.
    """
    analysed = sound.of_station(current_home(), key)
    items = analysed.exciting(layer, number, query["n"])
    if query["format"] != "json":
        picks = analysed.picks(items, f"Excites {layer} filter {number}.")
        picks = orders.without_vetoed(current_home(), key, picks)
        return download(*formats.as_file(picks, analysed.zone, query["format"]))
    return {"items": items}


@blueprint.get("/stations/<key:key>/sound/tags")
@allow.staff
@blueprint.input(SoundTagsQuery, location="query", arg_name="query")
@blueprint.output(SoundTracks)
def suggested_tags(key: str, query: dict[str, str]) -> ResponseReturnValue:
    """Suggested tags for the tracks that have none"""
    analysed = sound.of_station(current_home(), key)
    if query["format"] == "csv":
        return download(sound.tags_csv(analysed), "suggested-tags.csv")
    return {"items": analysed.untagged()}


@blueprint.get("/stations/<key:key>/sound/map")
@allow.staff
@blueprint.output(SoundMap)
def sound_map(key: str) -> dict[str, Any]:
    """A t-SNE map of the library, or of 2,000 of its tracks"""
    return {"items": sound.points(sound.of_station(current_home(), key)).to_dicts()}


@blueprint.get("/stations/<key:key>/sound/misfits")
@allow.staff
@blueprint.input(MisfitQuery, location="query", arg_name="query")
@blueprint.output(Misfits)
def misfits(key: str, query: dict[str, str]) -> dict[str, Any]:
    """What sounds unlike the rest of the library, or of the planner's running order"""
    check = sound_checks.of_plan if query["among"] == "plan" else sound_checks.of_library
    return check(current_home(), key)._asdict()


@blueprint.post("/stations/<key:key>/sound/misfits")
@allow.staff
@blueprint.input(SoundPlaylist, arg_name="body")
@blueprint.output(Misfits)
def playlist_misfits(key: str, body: dict[str, Any]) -> dict[str, Any]:
    """What sounds unlike the rest of this playlist"""
    named = [(item["artist"], item["title"]) for item in body["items"]]
    return sound_checks.of_names(current_home(), key, named)._asdict()
