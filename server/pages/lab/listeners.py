"""What looks like boosting, and who would like a station or a track."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from server.core import serving
from server.exploring import searching
from server.lists import admirers, suspicion
from server.pages.lab.section import blueprint
from server.web import allow, current_home

ADMIRERS_SHOWN = 25


@blueprint.get("/suspicious")
@allow.admin
def suspicious() -> ResponseReturnValue:
    return render_template("lab/suspicious.html")


@blueprint.get("/suspicious/findings")
@allow.admin
def findings() -> ResponseReturnValue:
    """A fragment, because it reads every audience."""
    found, stations = suspicion.suspicious(current_home()), serving.catalogue(current_home())
    names = dict(zip(stations.keys, stations.names, strict=True))
    return render_template("lab/findings.html", findings=found, names=names)


@blueprint.get("/admirers")
@allow.admin
def who_would_like() -> ResponseReturnValue:
    text = request.args.get("q", "")
    found = searching.search(current_home(), text, ("station", "artist", "track"))
    return render_template("lab/admirers.html", text=text, found=found, node=None)


@blueprint.get("/admirers/<any(station, artist, track):kind>/<int:node_id>")
@allow.admin
def admirers_of(kind: searching.NodeKind, node_id: int) -> ResponseReturnValue:
    node = searching.node(current_home(), kind, node_id)
    return render_template("lab/admirers.html", text="", found={}, node=node)


@blueprint.get("/admirers/<any(station, artist, track):kind>/<int:node_id>/listeners")
@allow.admin
def admirer_list(kind: searching.NodeKind, node_id: int) -> ResponseReturnValue:
    """A fragment, because it scores every listener."""
    home = current_home()
    node = searching.node(home, kind, node_id)
    if kind == "station":
        best = admirers.of_station(home, node.key, ADMIRERS_SHOWN)
    else:
        best = admirers.of_track(home, node.name, node.title, ADMIRERS_SHOWN)
    return render_template("lab/admirer_list.html", node=node, admirers=best.rows())
