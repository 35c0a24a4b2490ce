"""The home page, and the picks that start a visitor's list."""

from flask import flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from server.lists.recommending import Picks
from server.pages.listen.section import BODY_BYTES, blueprint, browser_context, current_client
from server.radio import feedback, quotas, shelves, suggesting
from server.web import allow, body_limit, current_home, current_viewer, rate_limit

# The stops of the familiar-to-new control, each with its `Request.familiarity`.
DIAL = {
    "Familiar first": 1.0,
    "Mostly familiar": 0.8,
    "Balanced": 0.5,
    "Mostly new": 0.2,
    "New first": 0.0,
}
MIDDLE = 2


@blueprint.get("/")
@allow.anyone
@rate_limit("600/minute")
def front() -> str:
    if (asked := request.args.get("dial", type=int)) in range(len(DIAL)):
        session["dial"] = asked
    home, dial = current_home(), session.get("dial", MIDDLE)
    familiarity = list(DIAL.values())[dial]
    lists = shelves.front_page(home, current_viewer().listener, familiarity, browser_context())
    starters = None if lists.personal else suggesting.starters(home)
    return render_template(
        "listen/front.html", shelves=lists, starters=starters, dial=dial, stops=list(DIAL)
    )


@blueprint.get("/picks")
@allow.anyone
def picks() -> str:
    return render_template("listen/picks.html", starters=suggesting.starters(current_home()))


@blueprint.get("/picks/suggestions")
@allow.anyone
@rate_limit("600/minute")
def suggestions() -> str:
    text = request.args.get("q", "").strip()
    found = suggesting.matching(current_home(), text)
    return render_template("listen/suggestions.html", found=found, text=text)


@blueprint.get("/picks/foretaste")
@allow.anyone
@rate_limit("240/minute")
def foretaste() -> str:
    chosen = _picks()
    cards = (
        []
        if chosen == Picks([], [], [])
        else shelves.for_picks(current_home(), chosen, browser_context())
    )
    return render_template("listen/foretaste.html", cards=cards)


@blueprint.post("/picks")
@allow.anyone
@body_limit(BODY_BYTES)
def save_picks() -> ResponseReturnValue:
    feedback.check_picks(chosen := _picks())
    listener = quotas.admit_picks(current_home(), current_client(), chosen)
    feedback.pick(current_home(), listener, chosen)
    flash("Here is your radio. It learns from what you play and like.")
    return redirect(url_for(".front"), 303)


def _picks() -> Picks:
    kinds = "tag", "artist", "station"
    return Picks(*(list(dict.fromkeys(request.values.getlist(kind))) for kind in kinds))
