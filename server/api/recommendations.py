"""Station lists."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from apiflask import APIBlueprint, HTTPError, Schema, fields, validators
from flask import Response, jsonify
from marshmallow import ValidationError
from webargs.multidictproxy import MultiDictProxy
from werkzeug.datastructures import MultiDict

from graph.stations.request import LONGEST_LIST, Request
from server.data.moments import moment
from server.player import advice
from server.stations import admirers, recommending
from server.stations.recommending import Context, Picks, StationList
from server.web import allow, cookieless, current_home, rate_limit
from server.web.openapi import documented
from server.web.requests import current_request

blueprint = APIBlueprint("recommendations", __name__)

MOST_FILTERS = 200
MOST_LISTENERS = 1_000


def _texts(name: str, description: str) -> fields.List:
    limit = validators.Length(max=MOST_FILTERS)
    return fields.List(
        fields.String(), data_key=name, validate=limit, metadata={"description": description}
    )


class ListQuery(Schema):
    n = fields.Integer(
        validate=validators.Range(1, LONGEST_LIST),
        metadata={
            "description": "The length of the list. The default is 10, or as many as `only` names"
        },
    )
    offset = fields.Integer(load_default=0, validate=validators.Range(0, LONGEST_LIST - 1))
    mode = fields.String(
        load_default="mixed",
        validate=validators.OneOf(["mixed", "new", "cold", "heard"]),
        metadata={
            "description": "`mixed` ranks all stations, `new` those that the listener has not "
            "heard, `heard` those that they have, and `cold` those that nobody has heard"
        },
    )
    model = fields.String(
        metadata={"description": "The model to use. The default is the one that is promoted"}
    )
    at = fields.String(metadata={"description": "By default now"})
    tags = _texts("tag", "Only stations with all of these tags")
    countries = _texts("country", "Only stations from one of these countries")
    languages = _texts("language", "Only stations in one of these languages")
    excluded = _texts("exclude", "Keys of stations to leave out")
    only: Any = _texts("only", "Keys of the stations to rank, if not all")
    familiarity = fields.Float(
        load_default=0.5,
        validate=validators.Range(0, 1),
        metadata={"description": "At 0 new stations come first, and at 1 heard ones do"},
    )
    speaks = _texts("speaks", "The listener's own languages, which are preferred but not required")
    lives = fields.String(
        metadata={"description": "The listener's own country, which is preferred but not required"}
    )


class PicksBody(Schema):
    tags = _texts("tags", "Tags they like")
    artists = _texts("artists", "Artists they like")
    stations = _texts("stations", "Keys of stations they like")


class ManyBody(Schema):
    listeners = fields.List(
        fields.String(), required=True, validate=validators.Length(1, MOST_LISTENERS)
    )
    only: Any = fields.List(
        fields.String(),
        validate=validators.Length(max=LONGEST_LIST),
        metadata={
            "description": "The stations to rank, if they are too many for `only` in the query"
        },
    )


class Recommendation(Schema):
    station = fields.String()
    name = fields.String()
    url = fields.String(allow_none=True, metadata={"description": "The address of its stream"})
    score = fields.Float()
    parts = fields.Dict(
        values=fields.Float(),
        metadata={"description": "Each part's contribution. They add up to the score"},
    )
    reason = fields.String()


class Recommendations(Schema):
    items = fields.List(fields.Nested(Recommendation))
    personal = fields.Boolean(metadata={"description": "False while their taste is unknown"})
    model = fields.String()
    advice = fields.String(
        allow_none=True,
        metadata={
            "description": "What the listener could do, if too little is known of their taste"
        },
    )


class ListenerRecommendations(Recommendations):
    listener = fields.String()


class ManyRecommendations(Schema):
    lists = fields.List(fields.Nested(ListenerRecommendations))


class AdmirerQuery(Schema):
    n = fields.Integer(load_default=20, validate=validators.Range(1, 10_000))


class TrackQuery(AdmirerQuery):
    artist = fields.String(required=True)
    title = fields.String(load_default="")


class Admirer(Schema):
    listener = fields.String()
    score = fields.Float()


class Admirers(Schema):
    items = fields.List(fields.Nested(Admirer))


_LIST_QUERY = ListQuery()
# `_asked` checks each distinct query string once.
_documented_query = documented(blueprint.input(_LIST_QUERY, location="query"))


def _parse(query_string: bytes, only: list[str] | None = None) -> tuple[Request, Mapping[str, Any]]:
    given = parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True)
    pairs = MultiDict([(name, value) for name, value in given if value or name == "only"])
    try:
        asked = _LIST_QUERY.load(MultiDictProxy(pairs, _LIST_QUERY))
    except ValidationError as error:
        raise HTTPError(400, detail={"query": error.messages}) from error
    context = {
        "model": asked.pop("model", None),
        "languages": tuple(asked.pop("speaks", ())),
        "country": asked.pop("lives", None),
        "offset": asked.pop("offset"),
    }
    if "at" in asked:
        context["at"] = moment(asked.pop("at"))
    if only is not None:
        asked["only"] = [*asked.get("only", ()), *only]
    if "only" in asked:
        asked.setdefault("n", max(1, len(set(asked["only"])) - context["offset"]))
    return Request(exclude=asked.pop("excluded", ()), **asked), context


_parsed = lru_cache(maxsize=256)(_parse)


def _asked(only: list[str] | None = None) -> tuple[Request, Context]:
    query = current_request().query_string
    wanted, context = _parsed(query) if only is None else _parse(query, only)
    return wanted, Context(**context)


def _shown(ranked: StationList, listener: str | None = None) -> dict[str, Any]:
    said = advice.on_list(current_home(), listener, ranked)
    text = said.text if said else None
    return {
        "items": ranked.items,
        "personal": ranked.personal,
        "model": ranked.model,
        "advice": text,
    }


@blueprint.get("/listeners/<key:key>/recommendations")
@allow.listener
@_documented_query
@blueprint.output(Recommendations)
def for_listener(key: str) -> Response:
    """Stations for a listener

    It reflects everything stored so far. Somebody unknown gets a list that is not personal.
    """
    return jsonify(_shown(recommending.recommend(current_home(), key, *_asked()), key))


@blueprint.post("/listeners/recommendations")
@allow.admin
@blueprint.input(ManyBody)
@_documented_query
@blueprint.output(ManyRecommendations)
def for_listeners(json_data: dict[str, list[str]]) -> Response:
    """Stations for many listeners

    Each gets the list that they would get alone, in the order asked.
    """
    keys = json_data["listeners"]
    ranked = recommending.for_many(current_home(), keys, *_asked(json_data.get("only")))
    each = zip(keys, ranked, strict=True)
    return jsonify(lists=[{"listener": key} | _shown(own, key) for key, own in each])


@blueprint.post("/recommendations")
@allow.anyone
@cookieless
@rate_limit("120/minute")
@blueprint.input(PicksBody)
@_documented_query
@blueprint.output(Recommendations)
def for_picks(json_data: dict[str, list[str]]) -> Response:
    """Stations for a few tags, artists or stations

    Nothing is stored. Tags and artists that are not known are passed over.
    """
    return jsonify(_shown(recommending.from_picks(current_home(), Picks(**json_data), *_asked())))


@blueprint.get("/stations/<key:key>/admirers")
@allow.admin
@blueprint.input(AdmirerQuery, location="query")
@blueprint.output(Admirers)
def station_admirers(key: str, query_data: dict[str, Any]) -> Response:
    """The listeners most likely to take up this station next"""
    return jsonify(items=admirers.of_station(current_home(), key, **query_data).to_dicts())


@blueprint.get("/tracks/admirers")
@allow.admin
@blueprint.input(TrackQuery, location="query")
@blueprint.output(Admirers)
def track_admirers(query_data: dict[str, Any]) -> Response:
    """The listeners whose taste is nearest to a track or an artist"""
    return jsonify(items=admirers.of_track(current_home(), **query_data).to_dicts())
