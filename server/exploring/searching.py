"""Finds nodes, and what is around them."""

from collections.abc import Iterable

import numpy as np

from graph.errors import NotFoundError, SkywaveError
from graph.store import census, exploring
from graph.store.exploring import KINDS, Node, NodeKind
from graph.store.links import AIRINGS_READ
from graph.views import neighbourhood
from graph.views.neighbourhood import Neighbourhood
from profiles.matrices import Array
from server.core import serving
from server.home import Home

__all__ = ["AIRINGS_READ", "Node", "NodeKind", "around", "busiest", "keyed", "node", "search"]

LONGEST_SEARCH = 200
USUAL_NEIGHBOURS, MOST_NEIGHBOURS = 8, 200


def search(
    home: Home, text: str, kinds: Iterable[NodeKind] = KINDS, limit: int = 8
) -> dict[NodeKind, list[Node]]:
    """The closest matches of each kind that has any."""
    if not (text := text[:LONGEST_SEARCH].replace("\0", "").strip()):
        return {}
    with home.database.reading() as connection:
        found = {kind: exploring.search(connection, kind, text, limit) for kind in kinds}
    return {kind: nodes for kind, nodes in found.items() if nodes}


def station_names(home: Home, text: str, limit: int) -> dict[str, str | None]:
    """By key, of the first stations whose key or name holds the text."""
    with home.database.reading() as connection:
        return census.stations_holding(connection, text, limit)


def node(home: Home, kind: NodeKind, node_id: int) -> Node:
    with home.database.reading() as connection:
        found = exploring.by_id(connection, kind, [node_id])
    if not found:
        raise NotFoundError(f"There is no such {kind}; it may have been merged or erased.")
    return found[node_id]


def keyed(home: Home, kind: NodeKind, text: str) -> Node:
    """A listener or a station by its key; any other node by the closest match of its name."""
    with home.database.reading() as connection:
        if kind in ("listener", "station"):
            found = exploring.by_key(connection, kind, text)
        else:
            found = next(iter(exploring.search(connection, kind, text[:LONGEST_SEARCH], 1)), None)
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
            if nodes := exploring.by_id(connection, kind, ids):
                found[kind] = [nodes[i] for i in ids if i in nodes]
    return found
