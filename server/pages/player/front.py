"""The home page, the picks that start a visitor's list, and the search page."""

from flask import render_template, request, session
from flask.typing import ResponseReturnValue

from graph.stations.request import Request
from profiles import names, places
from server.pages import page_number, see_other
from server.pages._templates import url_with
from server.pages.player.section import (
    BODY_BYTES,
    DIAL,
    MIDDLE,
    blueprint,
    browser_context,
    current_client,
    own_front_page,
)
from server.player import feedback, lists, quotas, suggesting
from server.player.cards import cards
from server.stations import searching, semantic
from server.stations.recommending import Picks
from server.web import allow, body_limit, current_home, current_viewer, rate_limit

PER_PAGE = 24
TAGS_OFFERED = 12


@blueprint.get("/")
@allow.anyone
@rate_limit("600/minute")
def front() -> str:
    if (asked := request.args.get("dial", type=int)) in range(len(DIAL)):
        session["dial"] = asked
    shelves, dial = own_front_page(), session.get("dial", MIDDLE)
    starters = None if shelves.personal else suggesting.starters(current_home())
    return render_template(
        "player/front.html", shelves=shelves, starters=starters, dial=dial, stops=list(DIAL)
    )


@blueprint.get("/picks")
@allow.anyone
def picks() -> str:
    return render_template("player/picks.html", starters=suggesting.starters(current_home()))


@blueprint.get("/picks/suggestions")
@allow.anyone
@rate_limit("600/minute")
def suggestions() -> str:
    text = request.args.get("q", "").strip()
    found = suggesting.matching(current_home(), text, browser_context())
    return render_template("player/suggestions.html", found=found, text=text)


@blueprint.get("/picks/foretaste")
@allow.anyone
@rate_limit("240/minute")
def foretaste() -> str:
    home, listener, chosen = current_home(), current_viewer().listener, _picks()
    empty = chosen == Picks([], [], [])
    found = [] if empty else lists.for_picks(home, chosen, browser_context(), listener)
    found = lists.playable_first(home, found, request.is_secure)
    return render_template("player/foretaste.html", cards=found)


@blueprint.post("/picks")
@allow.anyone
@body_limit(BODY_BYTES)
def save_picks() -> ResponseReturnValue:
    feedback.check_picks(chosen := _picks())
    listener = quotas.admit_picks(current_home(), current_client(), chosen)
    feedback.pick(current_home(), listener, chosen)
    return see_other(".front", "Here is your radio. It learns from what you play and like.")


def _picks() -> Picks:
    kinds = "tag", "artist", "station"
    return Picks(*(list(dict.fromkeys(request.values.getlist(kind))) for kind in kinds))


@blueprint.get("/search")
@allow.anyone
@rate_limit("600/minute")
def search() -> ResponseReturnValue:
    home, text = current_home(), request.args.get("q", "")
    tags, countries, languages = (
        list(dict.fromkeys(filter(None, request.args.getlist(name))))
        for name in ("tag", "country", "language")
    )
    countries, languages = countries[:1], languages[:1]
    filters = Request(tags=tags, countries=countries, languages=languages)
    found = searching.search(home, text, filters, context=browser_context())
    last_page = max(-(-found.total // PER_PAGE), 1)
    page = page_number(last_page)
    hits = found.hits(PER_PAGE, (page - 1) * PER_PAGE)
    listed = [(hit.station, None) for hit in hits]
    shelf = cards(home, found.catalogue, current_viewer().listener, listed)
    if not text.strip():  # else the best match leads, as it may be the very station that is wanted
        shelf = lists.playable_first(home, shelf, request.is_secure)
    chosen = set(map(names.tag_key, tags))
    offered = found.tags(TAGS_OFFERED + len(tags))
    typing = request.headers.get("HX-Target") == "search-results"
    shown = render_template(
        "player/results.html" if typing else "player/search.html",
        text=text,
        found=found,
        by_meaning=semantic.offered(home),
        cards=shelf,
        listings={hit.station: hit.listings for hit in hits},
        tags=tags,
        more_tags=[facet for facet in offered if names.tag_key(facet.value) not in chosen],
        country=next((places.country(each).partition(":")[2] for each in countries), ""),
        language=next((places.language(each).partition(":")[2] for each in languages), ""),
        page=page,
        per_page=PER_PAGE,
    )
    empty = {name: None for name, value in request.args.items() if not value}
    return shown, {"HX-Replace-Url": url_with(**empty)} if typing else {}
