"""A station's categories, clocks and timed items, and the proposal of them from its log."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length

from server.autodj import categories, filing, programming, proposal
from server.autodj.proposal import Proposal
from server.web import allow, current_home
from server.web.schemas import described

blueprint = APIBlueprint("autodj_programming", __name__, tag="Playout")


class MusicCategory(Schema):
    name = fields.String(required=True)
    spins = fields.Float(allow_none=True, **described("Plays a week for each of its tracks"))
    rest_hours = fields.Integer(
        **described("The hours between plays of a track, in a category that has no `spins`")
    )
    default = fields.Boolean(**described("Whether it takes the music that has no category"))


class _Weekly(Schema):
    name = fields.String(required=True)
    days = fields.List(
        fields.String(), **described("The days, from `mon` to `sun`. The default is every day")
    )
    hours = fields.List(
        fields.Integer(),
        **described("The hours on the station's clock. The default is every hour"),
    )


class HourClock(_Weekly):
    slots = fields.List(fields.String(), required=True, **described("Categories, in order"))


class TimedItem(_Weekly):
    minutes = fields.List(
        fields.Integer(), **described("The minutes past the hour. The default is 0")
    )
    category, path = (fields.String(allow_none=True) for _ in range(2))


class StationProgramming(Schema):
    categories = fields.List(fields.Nested(MusicCategory))
    clocks = fields.List(fields.Nested(HourClock))
    timed = fields.List(fields.Nested(TimedItem))
    folders = fields.Dict(
        fields.String(), fields.String(), **described("The category of the files in each folder")
    )


class NamedTrack(Schema):
    artist, title = (fields.String(required=True) for _ in range(2))


class ProposedTrack(NamedTrack):
    spins = fields.Integer(**described("Its plays in the log's last week"))


class ProposedProgramming(Schema):
    programming = fields.Nested(StationProgramming)
    tracks = fields.Dict(fields.String(), fields.List(fields.Nested(ProposedTrack)))
    plays, days = (
        fields.Integer(**described("How much of the log the proposal was made from"))
        for _ in range(2)
    )


class CategorySummary(Schema):
    name = fields.String()
    tracks = fields.Integer()
    spins = fields.Float(allow_none=True, **described("The target of plays a week for each track"))
    aired = fields.Float(allow_none=True, **described("Plays of each track in the last week"))


class CategorySummaries(Schema):
    items = fields.List(fields.Nested(CategorySummary))


class _Dates(Schema):
    first_day, last_day = (fields.Date(load_default=None) for _ in range(2))


class NewReleases(_Dates):
    tracks = fields.List(fields.Nested(NamedTrack), required=True, validate=Length(min=1))


class LackingTracks(Schema):
    lacking = fields.List(
        fields.Nested(NamedTrack), **described("The tracks that are not yet in the library")
    )


class TrackDates(_Dates):
    tracks = fields.List(fields.Nested(NamedTrack), load_default=list)
    paths = fields.List(fields.String(), load_default=list, validate=Length(max=10_000))


class TrackMoves(Schema):
    tracks = fields.List(fields.Nested(NamedTrack), required=True, validate=Length(min=1))
    category = fields.String(
        required=True,
        allow_none=True,
        **described("The new category. Null takes an earlier move back"),
    )


def _names(body: dict[str, Any]) -> list[tuple[str, str]]:
    return [(track["artist"], track["title"]) for track in body["tracks"]]


def _shown(found: Proposal) -> dict[str, Any]:
    tracks = {name: [each._asdict() for each in held] for name, held in found.tracks.items()}
    return found._asdict() | {"programming": found.programming.model_dump(), "tracks": tracks}


@blueprint.get("/stations/<key:key>/programming")
@allow.staff
@blueprint.output(StationProgramming)
def station_programming(key: str) -> dict[str, Any]:
    """The station's categories, clocks and timed items"""
    return programming.of_station(current_home(), key).model_dump()


@blueprint.patch("/stations/<key:key>/programming")
@allow.staff
@blueprint.input(StationProgramming, arg_name="changes")
@blueprint.output(StationProgramming)
def change_programming(key: str, changes: dict[str, Any]) -> dict[str, Any]:
    """Change categories, clocks or timed items

    Each field that is given is replaced whole.
    """
    return programming.change(current_home(), key, changes).model_dump()


@blueprint.get("/stations/<key:key>/proposal")
@allow.staff
@blueprint.output(ProposedProgramming)
def proposed(key: str) -> dict[str, Any]:
    """Categories and clocks as the station's own log shows them"""
    return _shown(proposal.propose(current_home(), key))


@blueprint.post("/stations/<key:key>/proposal")
@allow.staff
@blueprint.output(ProposedProgramming)
def accept_proposal(key: str) -> dict[str, Any]:
    """Accept the proposal

    It replaces the clocks, and the tracks and targets of its categories.
    """
    return _shown(proposal.accept(current_home(), key))


@blueprint.get("/stations/<key:key>/categories")
@allow.staff
@blueprint.output(CategorySummaries)
def category_summaries(key: str) -> dict[str, Any]:
    """What each category holds, and how often its tracks have aired"""
    return {"items": [each._asdict() for each in filing.summary(current_home(), key)]}


@blueprint.post("/stations/<key:key>/categories/moves")
@allow.staff
@blueprint.input(TrackMoves, arg_name="body")
@blueprint.output({}, status_code=204)
def move_tracks(key: str, body: dict[str, Any]) -> None:
    """Put tracks in a category of music"""
    categories.move(current_home(), key, _names(body), body["category"])


@blueprint.post("/stations/<key:key>/releases")
@allow.staff
@blueprint.input(NewReleases, arg_name="body")
@blueprint.output(LackingTracks)
def add_releases(key: str, body: dict[str, Any]) -> dict[str, Any]:
    """Add new releases by name"""
    days = body["first_day"], body["last_day"]
    lacking = categories.add_releases(current_home(), key, _names(body), *days)
    return {"lacking": [{"artist": artist, "title": title} for artist, title in lacking]}


@blueprint.put("/stations/<key:key>/dates")
@allow.staff
@blueprint.input(TrackDates, arg_name="body")
@blueprint.output({}, status_code=204)
def set_dates(key: str, body: dict[str, Any]) -> None:
    """Set the first and last day on which tracks or files may air

    A day that is left out is no limit.
    """
    days = body["first_day"], body["last_day"]
    categories.set_dates(current_home(), key, *days, _names(body), body["paths"])
