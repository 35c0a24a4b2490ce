"""The catalogue, for an admin: finding, adding, merging and deleting stations."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from server.admin import catalogue
from server.pages import Link, Section, page_number, see_other
from server.sources.times import zone_names
from server.studio import details
from server.web import allow, current_home

PER_PAGE = 25
MATCHES_SHOWN = 8
LONGEST_QUERY = 2000

blueprint = Section(
    "catalogue",
    __name__,
    url_prefix="/admin/stations",
    links=[Link("Stations", "catalogue.index", "radio-tower", "admin", order=35)],
)


@blueprint.get("")
@allow.admin
def index() -> str:
    page = page_number()
    text = request.args.get("q", "")[:LONGEST_QUERY]
    found, total = catalogue.listed(current_home(), text, PER_PAGE, (page - 1) * PER_PAGE)
    return render_template(
        "admin/stations.html",
        stations=found,
        total=total,
        page=page,
        per_page=PER_PAGE,
        text=text,
        zones=sorted(zone_names().values()),
    )


@blueprint.post("")
@allow.admin
def add() -> ResponseReturnValue:
    tags = details.split_tags(request.form.get("tags"))
    key = catalogue.add(current_home(), request.form["station"], request.form, tags)
    return see_other(".index", "The station is added.", q=key)


@blueprint.get("/<key:key>")
@allow.admin
def show(key: str) -> str:
    """What it holds, and a search for what to merge it into, which begins with its own name."""
    home = current_home()
    station = details.details(home, key)
    text = request.args.get("q", station["name"] or "")[:LONGEST_QUERY]
    found, _ = catalogue.listed(home, text, MATCHES_SHOWN + 1, 0)
    return render_template(
        "admin/station.html",
        station=station,
        holdings=catalogue.holdings(home, key),
        text=text,
        matches=[each for each in found if each["station"] != key][:MATCHES_SHOWN],
    )


@blueprint.post("/<key:key>/merge")
@allow.admin
def merge(key: str) -> ResponseReturnValue:
    into = request.form["into"]
    return see_other(".index", catalogue.merge(current_home(), key, into), q=into)


@blueprint.post("/<key:key>/delete")
@allow.admin
def delete(key: str) -> ResponseReturnValue:
    catalogue.delete(current_home(), key)
    return see_other(".index", "The station is deleted.")
