"""The graph around any node, and its export."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from graph.explore.neighbourhood import Neighbourhood
from server.admin import explorer, explorer_layout
from server.admin.explorer import NodeKind
from server.pages import Link, Section
from server.web import allow, current_home
from server.web.responses import download

NODE = "/<any(listener, station, tag, artist, track):kind>/<int:node_id>"
SIZES = (4, explorer.USUAL_NEIGHBOURS, 15, 25)
STARTING_POINTS = 8

blueprint = Section(
    "explorer",
    __name__,
    url_prefix="/admin/graph",
    links=[Link("Graph", "explorer.index", "network", "admin", order=40)],
    styles=["lab/explorer.css"],
)


@blueprint.get("")
@allow.admin
def index() -> ResponseReturnValue:
    home, text = current_home(), request.args.get("q", "").strip()
    found = explorer.search(home, text) if text else explorer.busiest(home, STARTING_POINTS)
    return render_template("explorer/index.html", text=text, found=found)


@blueprint.get("/<any(listener, station):kind>")
@allow.admin
def by_key(kind: NodeKind) -> ResponseReturnValue:
    found = explorer.find_node(current_home(), kind, request.args.get("key", ""))
    return redirect(url_for(".node", kind=kind, node_id=found.id))


def _around(kind: NodeKind, node_id: int) -> tuple[Neighbourhood, int]:
    home, n = current_home(), request.args.get("n", explorer.USUAL_NEIGHBOURS, type=int)
    return explorer.around(home, explorer.node(home, kind, node_id), n), n


@blueprint.get(NODE)
@allow.admin
def node(kind: NodeKind, node_id: int) -> ResponseReturnValue:
    around, n = _around(kind, node_id)
    canvases = (
        {"wide": explorer_layout.WIDE, "narrow": explorer_layout.NARROW} if around.spokes else {}
    )
    return render_template(
        "explorer/node.html",
        around=around,
        n=n,
        sizes=SIZES,
        airings=explorer.AIRINGS_READ,
        drawings={
            name: explorer_layout.layout(around, canvas) for name, canvas in canvases.items()
        },
    )


@blueprint.get(f"{NODE}.graphml")
@allow.admin
def export_part(kind: NodeKind, node_id: int) -> ResponseReturnValue:
    return download(
        explorer.neighbourhood_graphml(_around(kind, node_id)[0]), f"{kind}-{node_id}.graphml"
    )


@blueprint.get("/skywave.graphml")
@allow.admin
def export_whole() -> ResponseReturnValue:
    return download(explorer.whole_graphml(current_home()), "skywave.graphml")
