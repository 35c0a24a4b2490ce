"""How much of each station and listener is tagged."""

from flask import flash, render_template, request
from flask.typing import ResponseReturnValue

from server.core import serving
from server.data import tagging
from server.live import musicbrainz, sources
from server.pages import Link, Section, page_number, see_other
from server.web import allow, current_home

PER_PAGE = 50

blueprint = Section(
    "tagging",
    __name__,
    url_prefix="/admin/tags",
    links=[Link("Tags", "tagging.index", "tag", "admin", order=45)],
)


@blueprint.get("")
@allow.admin
def index() -> str:
    home, of_listeners = current_home(), request.args.get("of") == "listeners"
    everybody = tagging.listeners(home) if of_listeners else tagging.stations(home)
    page = page_number(-(-len(everybody) // PER_PAGE))
    rows = everybody.slice((page - 1) * PER_PAGE, PER_PAGE).to_dicts()
    if not of_listeners:
        catalogue = serving.catalogue(home)
        for row in rows:
            row["tags"], row["guessed"] = tagging.leading_tags(catalogue, row["key"])
    return render_template(
        "live/tags.html",
        of_listeners=of_listeners,
        rows=rows,
        means=everybody.select("tagged", "inferred").mean().row(0, named=True),
        paging=(page, len(everybody), PER_PAGE),
        offer=musicbrainz.is_offered(home),
        lookup=next(iter(sources.of_kind(home, "musicbrainz")), None),
    )


@blueprint.get("/offer")
@allow.admin
def offer() -> str:
    """A fragment for any admin's page; empty once an admin has answered."""
    return render_template("live/offer.html") if musicbrainz.is_offered(current_home()) else ""


@blueprint.post("/decline")
@allow.admin
def decline() -> ResponseReturnValue:
    musicbrainz.decline(current_home())
    flash("No names are sent. You can add MusicBrainz under Sources at any time.")
    return see_other("live.index")
