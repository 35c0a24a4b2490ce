"""Tags for somebody's own words, the embedding's state, and tags that may be one."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields, validators

from server import jobs
from server.api.jobs import Job
from server.core import serving
from server.data import merging
from server.stations import embeddings, searching, semantic, synonyms
from server.web import allow, current_home, current_viewer, embeddable, rate_limit

blueprint = APIBlueprint("embeddings", __name__, tag="Words", url_prefix="/words")


class TagQuery(Schema):
    q = fields.String(required=True, validate=validators.Length(max=searching.LONGEST_QUERY))
    n = fields.Integer(load_default=6, validate=validators.Range(1, 100))


class NearTag(Schema):
    tag = fields.String()
    nearness = fields.Float(
        metadata={"description": "How near the meaning is, from 0 for chance up to 1"}
    )


class NearTags(Schema):
    items = fields.List(fields.Nested(NearTag))
    by_meaning = fields.Boolean(metadata={"description": "False while the model is not in use"})


class Status(Schema):
    model = fields.String()
    missing = fields.String(allow_none=True, metadata={"description": "What to install"})
    switched_on = fields.Boolean()
    tags = fields.Integer()
    tags_embedded = fields.Integer()
    stations = fields.Integer()
    stations_embedded = fields.Integer()


class MergeQuery(Schema):
    n = fields.Integer(load_default=50, validate=validators.Range(1, 5_000))


class TagPair(Schema):
    source = fields.String(required=True)
    target = fields.String(required=True)


class SuggestedMerge(TagPair):
    source_uses = fields.Integer()
    target_uses = fields.Integer()
    evidence = fields.String(metadata={"enum": ["spelling", "initials", "meaning"]})
    words = fields.Float(metadata={"description": "How alike the words are, up to 1"})
    company = fields.Float(metadata={"description": "How alike their neighbours are, up to 1"})
    score = fields.Float()


class SuggestedMerges(Schema):
    items = fields.List(fields.Nested(SuggestedMerge))
    total = fields.Integer()


@blueprint.get("/tags")
@allow.anyone
@embeddable
@rate_limit("600/minute")
@blueprint.input(TagQuery, location="query")
@blueprint.output(NearTags)
def near_tags(query_data: dict[str, Any]) -> dict[str, Any]:
    """The tags nearest in meaning to some words

    For onboarding: post those that the listener picks to `/recommendations`.
    """
    near = semantic.tags(current_home(), query_data["q"], query_data["n"])
    return {"items": near or [], "by_meaning": near is not None}


@blueprint.get("")
@allow.admin
@blueprint.output(Status)
def status() -> embeddings.Status:
    """The model, and how much has been embedded"""
    return embeddings.status(current_home(), serving.catalogue(current_home()))


@blueprint.post("/embedding")
@allow.admin
@blueprint.output(Job, status_code=202)
def embed() -> jobs.Job:
    """Embed the tags and stations that have no vector yet"""
    return embeddings.start(current_home(), current_viewer().user_id)


@blueprint.get("/merges")
@allow.admin
@blueprint.input(MergeQuery, location="query")
@blueprint.output(SuggestedMerges)
def merges(query_data: dict[str, int]) -> dict[str, Any]:
    """Pairs of tags that may be one, the likeliest first"""
    pairs = synonyms.suggested_merges(current_home())
    return {"items": pairs[: query_data["n"]], "total": len(pairs)}


@blueprint.post("/merges")
@allow.admin
@blueprint.input(TagPair)
@blueprint.output({}, status_code=204)
def merge(json_data: dict[str, str]) -> str:
    """Merge the source tag into the target"""
    source, target = (merging.Name(json_data[side]) for side in ("source", "target"))
    merging.merge(current_home(), "tag", source, target)
    return ""


@blueprint.post("/dismissals")
@allow.admin
@blueprint.input(TagPair)
@blueprint.output({}, status_code=204)
def dismiss(json_data: dict[str, str]) -> str:
    """Never suggest these two tags again"""
    synonyms.dismiss(current_home(), json_data["source"], json_data["target"])
    return ""
