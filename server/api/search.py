"""Finding stations, by words or by similarity. Neither needs a token, and any site may ask."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields, validators
from flask import Response, jsonify, url_for

from graph.stations.request import Request
from server.player import lists
from server.stations import searching, stream_urls
from server.stations.recommending import Context
from server.web import allow, current_home, embeddable, rate_limit

blueprint = APIBlueprint("search", __name__)


def _filter(name: str, description: str) -> fields.List:
    return fields.List(fields.String(), data_key=name, metadata={"description": description})


class SearchQuery(Schema):
    q = fields.String(load_default="", metadata={"description": "Empty for every station"})
    n = fields.Integer(load_default=20, validate=validators.Range(1, 200))
    offset = fields.Integer(load_default=0, validate=validators.Range(0, 10**9))
    meaning = fields.Boolean(load_default=True, metadata={"description": "False for keywords only"})
    tags = _filter("tag", "Only stations with all of these tags")
    countries = _filter("country", "Only stations from one of these countries")
    languages = _filter("language", "Only stations in one of these languages")
    speaks = _filter("speaks", "The searcher's own languages, which break ties")
    lives = fields.String(metadata={"description": "The searcher's own country, which breaks ties"})


class Found(Schema):
    station = fields.String()
    name = fields.String()
    url = fields.String(allow_none=True, metadata={"description": "The address of its stream"})
    tags = fields.List(fields.String())
    country = fields.String(allow_none=True)


class Hit(Found):
    language = fields.String(allow_none=True)
    score = fields.Float(metadata={"description": "How well the words match"})
    listings = fields.Integer(metadata={"description": "How many listings are this station"})
    down = fields.Boolean(metadata={"description": "Several people have found its stream dead"})


class Hits(Schema):
    items = fields.List(fields.Nested(Hit))
    total = fields.Integer()
    by_meaning = fields.Boolean(
        metadata={"description": "Whether meaning was searched too, and not only keywords"}
    )


class SimilarQuery(Schema):
    n = fields.Integer(load_default=6, validate=validators.Range(1, lists.MOST_SIMILAR))


class SimilarStation(Found):
    reason = fields.String()
    page = fields.String(metadata={"description": "The address of its page here"})


class SimilarStations(Schema):
    items = fields.List(fields.Nested(SimilarStation))


@blueprint.get("/search")
@allow.anyone
@embeddable
@rate_limit("600/minute")
@blueprint.input(SearchQuery, location="query")
@blueprint.output(Hits)
def search(query_data: dict[str, Any]) -> Response:
    """Search the stations

    By name, tag, country, language, description and artists played, ignoring case and accents.
    Places, as in "jazz in France", are understood, and slips are forgiven.
    With the semantic extra, also by what the words mean, in other languages too.
    """
    text, n, offset, by_meaning = map(query_data.pop, ("q", "n", "offset", "meaning"))
    context = Context(
        languages=tuple(query_data.pop("speaks", ())), country=query_data.pop("lives", None)
    )
    found = searching.search(current_home(), text, Request(**query_data), by_meaning, context)
    return jsonify(items=found.hits(n, offset), total=found.total, by_meaning=bool(found.meaning))


@blueprint.get("/stations/<key:key>/similar")
@allow.anyone
@embeddable
@rate_limit("600/minute")
@blueprint.input(SimilarQuery, location="query")
@blueprint.output(SimilarStations)
def similar(key: str, query_data: dict[str, Any]) -> Response:
    """Stations that a fan of this one may also like

    The list is the same for everybody, and may be cached for five minutes.
    """
    items = [
        {
            "station": card.key,
            **{name: getattr(card, name) for name in ("name", "tags", "country", "reason")},
            "url": stream_urls.checked(card.url),
            "page": url_for("player.station", key=card.key, _external=True),
        }
        for card in lists.similar(current_home(), key, query_data["n"])
    ]
    response = jsonify(items=items)
    response.cache_control.public, response.cache_control.max_age = True, 300
    return response
