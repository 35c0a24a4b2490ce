"""A station's files and tracks, where a DJ gives them their categories and dates."""

from flask import request
from flask.typing import ResponseReturnValue

from graph.errors import SkywaveError
from server.autodj import categories, programming
from server.pages import page_number, see_other
from server.pages.studio.autodj_categories import SAVED, days_given
from server.pages.studio.frame import blueprint, render
from server.web import allow, current_home

PER_PAGE = 50


@blueprint.get("/<key:key>/planner/library")
@allow.staff
def library_files(key: str) -> str:
    home, category, text = current_home(), request.args.get("category"), request.args.get("q", "")
    page = page_number()
    offset = (page - 1) * PER_PAGE
    return render(
        "autodj/library.html",
        key,
        under="Planner",
        files=categories.files(home, key, category, text, PER_PAGE, offset, unfiled=True),
        names=categories.names(home, key),
        programming=programming.of_station(home, key),
        page=page,
        per_page=PER_PAGE,
    )


@blueprint.post("/<key:key>/planner/library")
@allow.staff
def correct_categories(key: str) -> ResponseReturnValue:
    """A file is ticked by its `path`, and a `track` without one by artist, tab and title."""
    home, form = current_home(), request.form
    paths, category = form.getlist("path"), form.get("category") or None
    tracks = [
        (artist, title) for artist, _, title in (t.partition("\t") for t in form.getlist("track"))
    ]
    if not (paths or tracks):
        raise SkywaveError("Tick some tracks first.")
    if "dates" in form:
        categories.set_dates(home, key, *days_given(), tracks, paths)
    else:
        if category is None:
            categories.set_dates(home, key, None, None, tracks, paths)
        if tracks:
            categories.move(home, key, tracks, category)
        if paths:
            categories.correct(home, key, paths, category)
    view = {name: request.args.get(name) for name in ("category", "q", "page")}
    return see_other(".library_files", SAVED, key=key, **view)
