"""The graph for an admin: finding a node, what is around it, and GraphML."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from graph.errors import NotFoundError, SkywaveError
from graph.explore import graphml, neighbourhood
from graph.explore.neighbourhood import Neighbourhood
from graph.store import bulk, explore, links
from graph.store.explore import KINDS, Node, NodeKind
from graph.store.links import AIRINGS_READ
from profiles.matrices import Array
from server.core import serving
from server.core.home import Home

__all__ = ["AIRINGS_READ", "Node", "NodeKind", "around", "busiest", "find_node", "node", "search"]

LONGEST_SEARCH = 200
USUAL_NEIGHBOURS, MOST_NEIGHBOURS = 8, 200


def search(
    home: Home, text: str, kinds: Iterable[NodeKind] = KINDS, limit: int = 8
) -> dict[NodeKind, list[Node]]:
    """The closest matches of each kind that has any."""
    if not (text := text[:LONGEST_SEARCH].replace("\0", "").strip()):
        return {}
    with home.database.reading() as connection:
        found = {kind: explore.search(connection, kind, text, limit) for kind in kinds}
    return {kind: nodes for kind, nodes in found.items() if nodes}


def station_names(home: Home, text: str, limit: int) -> dict[str, str | None]:
    """By key, of the first stations whose key or name holds the text."""
    with home.database.reading() as connection:
        return explore.stations_holding(connection, text, limit)


def node(home: Home, kind: NodeKind, node_id: int) -> Node:
    with home.database.reading() as connection:
        found = explore.by_id(connection, kind, [node_id])
    if not found:
        raise NotFoundError(f"There is no such {kind}; it may have been merged or erased.")
    return found[node_id]


def find_node(home: Home, kind: NodeKind, text: str) -> Node:
    """A listener or a station by its key; any other node by the closest match of its name."""
    with home.database.reading() as connection:
        if kind in ("listener", "station"):
            found = explore.by_key(connection, kind, text)
        else:
            found = next(iter(explore.search(connection, kind, text[:LONGEST_SEARCH], 1)), None)
    if found is None:
        raise NotFoundError(f"There is no {kind} {text!r}.")
    return found


def around(home: Home, centre: Node, n: int = USUAL_NEIGHBOURS) -> Neighbourhood:
    if not 1 <= n <= MOST_NEIGHBOURS:
        raise SkywaveError(f"Ask for 1 to {MOST_NEIGHBOURS} neighbours of each kind.")
    catalogue = serving.catalogue(home)
    with home.database.reading() as connection:
        return neighbourhood.around(connection, catalogue, centre, n)


def busiest(home: Home, n: int) -> dict[NodeKind, list[Node]]:
    """Places to start from: the stations, artists and tracks with most plays, and common tags."""
    catalogue = serving.catalogue(home)
    plays = neighbourhood.plays_by_track(catalogue)
    weights: dict[NodeKind, Array] = {
        "station": np.bincount(catalogue.ids, catalogue.plays + catalogue.heard + 0.5),
        "tag": catalogue.known_tags.sum(axis=0),
        "artist": np.bincount(catalogue.artist_of, plays),
        "track": plays,
    }
    found = {}
    with home.database.reading() as connection:
        for kind, values in weights.items():
            ids = [i for i in np.argsort(-values, kind="stable")[:n].tolist() if values[i]]
            if nodes := explore.by_id(connection, kind, ids):
                found[kind] = [nodes[i] for i in ids if i in nodes]
    return found


def whole_graphml(home: Home) -> Iterator[str]:
    """Every node and every stored edge, as of one moment."""
    named = {name: dtype for name, dtype in graphml.NODES.items() if name != "kind"}
    weighed = {name: graphml.EDGES[name] for name in ("source", "target", "weight")}
    with home.database.reading() as connection:
        nodes = (
            frame.with_columns(kind=pl.lit(kind))
            for kind in KINDS
            for frame in bulk.in_frames(connection, explore.listing(kind), named)
        )
        edges = (
            frame.with_columns(
                source_kind=pl.lit(source), target_kind=pl.lit(target), measure=pl.lit(measure)
            )
            for source, target, measure, query in links.stored()
            for frame in bulk.in_frames(connection, query, weighed)
        )
        yield from graphml.document(nodes, edges)


def neighbourhood_graphml(around: Neighbourhood) -> Iterator[str]:
    nodes = dict.fromkeys([around.centre, *(edge.target for edge in around.edges)])
    edges = [(*e.source[:2], *e.target[:2], e.weight, e.measure) for e in around.edges]
    return graphml.document(
        [pl.DataFrame(list(nodes), graphml.NODES, orient="row")],
        [pl.DataFrame(edges, graphml.EDGES, orient="row")],
    )
