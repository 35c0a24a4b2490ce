"""The way into the studio: which station."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from server.pages.studio.frame import blueprint
from server.studio import station_editing
from server.tracks import airplay
from server.web import allow, current_home, current_viewer

MOST_LISTED = 60


@blueprint.get("")
@allow.any_staff
def index() -> ResponseReturnValue:
    home, viewer, text = current_home(), current_viewer(), request.args.get("q", "").strip()
    own = None if viewer.is_admin else viewer.stations
    if own and len(own) == 1:
        return redirect(url_for(".overview", key=min(own)))
    stations = station_editing.find(home, own, text, MOST_LISTED + 1)
    return render_template(
        "studio/index.html",
        stations=stations[:MOST_LISTED],
        more=len(stations) > MOST_LISTED,
        playing=airplay.on_air(home, [station["key"] for station in stations]),
        text=text,
    )


@blueprint.get("/<key:key>")
@allow.staff
def station(key: str) -> ResponseReturnValue:
    return redirect(url_for(".overview", key=key))
