"""How a listener points a scrobbler here."""

from flask import render_template, request

from server.accounts import tokens
from server.data import tagging
from server.live import scrobbles
from server.pages import Link, Section
from server.web import allow, current_home, current_viewer

LISTENS_SHOWN = 5

blueprint = Section(
    "scrobbling", __name__, links=[Link("Scrobbling", "scrobbling.page", "rss", order=85)]
)


@blueprint.route("/scrobbling", methods=["GET", "POST"])
@allow.account
def page() -> str:
    home, viewer, token = current_home(), current_viewer(), None
    listener = str(viewer.listener)
    if request.method == "POST":
        token = tokens.create(home, "listener", listener=listener, label="Scrobbler", by=viewer)
    return render_template(
        "sources/scrobbling.html",
        token=token,
        listens=scrobbles.playing_now(home, listener)
        + scrobbles.listens(home, listener, LISTENS_SHOWN, None, None),
        coverage=tagging.of_listener(home, listener),
    )
