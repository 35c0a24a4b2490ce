"""The search page."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from graph.stations.request import Request
from profiles import names, places
from server.lists import searching
from server.pages._templates import url_with
from server.pages.listen.section import blueprint
from server.radio.cards import cards
from server.web import allow, current_home, current_viewer, rate_limit
from server.words import asking

PER_PAGE = 24
TAGS_OFFERED = 12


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
    found = searching.search(
        home, text, Request(tags=tags, countries=countries, languages=languages)
    )
    last_page = max(-(-found.total // PER_PAGE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), last_page)
    hits = found.hits(PER_PAGE, (page - 1) * PER_PAGE)
    told = [(hit.station, None) for hit in hits]
    chosen = set(map(names.tag_key, tags))
    offered = found.tags(TAGS_OFFERED + len(tags))
    typing = request.headers.get("HX-Target") == "search-results"
    shown = render_template(
        "listen/results.html" if typing else "listen/search.html",
        text=text,
        found=found,
        by_meaning=asking.offered(home),
        cards=zip(cards(home, found.catalogue, current_viewer().listener, told), hits, strict=True),
        tags=tags,
        more_tags=[facet for facet in offered if names.tag_key(facet.value) not in chosen],
        country=next((places.country(each).partition(":")[2] for each in countries), ""),
        language=next((places.language(each).partition(":")[2] for each in languages), ""),
        page=page,
        per_page=PER_PAGE,
    )
    empty = {name: None for name, value in request.args.items() if not value}
    return shown, {"HX-Replace-Url": url_with(**empty)} if typing else {}
