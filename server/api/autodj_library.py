"""A station's library files, and which of them are music."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from apiflask.validators import Length, Range

from server.autodj import categories
from server.web import allow, current_home

blueprint = APIBlueprint("autodj_library", __name__, tag="Playout")


class LibraryQuery(Schema):
    category = fields.String(load_default=None)
    q = fields.String(
        load_default="", metadata={"description": "Text to look for in the artist, title or path"}
    )
    n = fields.Integer(load_default=100, validate=Range(1, 10_000))
    offset = fields.Integer(load_default=0, validate=Range(0, 10**9))


class LibraryFile(Schema):
    path, artist, title, category = (fields.String() for _ in range(4))
    seconds = fields.Float(allow_none=True)
    first_day, last_day = (fields.String(allow_none=True) for _ in range(2))
    corrected = fields.Boolean(metadata={"description": "Whether a DJ chose the category"})


class LibraryFiles(Schema):
    items = fields.List(fields.Nested(LibraryFile))
    total = fields.Integer()


class CategoryCorrection(Schema):
    paths = fields.List(fields.String(), required=True, validate=Length(1, 10_000))
    category = fields.String(
        required=True,
        allow_none=True,
        metadata={"description": "The right category. Null takes a correction back"},
    )


@blueprint.get("/stations/<key:key>/library")
@allow.staff
@blueprint.input(LibraryQuery, location="query", arg_name="query")
@blueprint.output(LibraryFiles)
def library_files(key: str, query: dict[str, Any]) -> dict[str, Any]:
    """The library's files, first those that are not music"""
    wanted = (query[name] for name in ("category", "q", "n", "offset"))
    return categories.files(current_home(), key, *wanted)._asdict()


@blueprint.patch("/stations/<key:key>/library")
@allow.staff
@blueprint.input(CategoryCorrection, arg_name="change")
@blueprint.output({}, status_code=204)
def correct_categories(key: str, change: dict[str, Any]) -> None:
    """Correct the category of files

    No later scan or sync changes a correction.
    """
    categories.correct(current_home(), key, change["paths"], change["category"])
