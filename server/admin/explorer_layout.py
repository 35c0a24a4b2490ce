"""Places a neighbourhood on a canvas, in columns, so that no two names overlap."""

import math
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from graph.explore.neighbourhood import Edge, Neighbourhood
from graph.store.explore import Node

ROW, MARGIN = 32, 16
LINKS_PER_NODE = 2
"""Of the edges among neighbours, only each one's strongest are drawn."""


class Canvas(NamedTuple):
    width: int
    centre_x: float
    reach: float
    """From the centre to the furthest neighbour."""
    sides: int
    characters: int


WIDE = Canvas(width=720, centre_x=360, reach=160, sides=2, characters=23)
NARROW = Canvas(width=340, centre_x=24, reach=104, sides=1, characters=26)


class Spot(NamedTuple):
    edge: Edge
    x: float
    y: float
    side: int
    """-1 left of the centre, 1 right of it."""
    strength: float
    """From 0 to 1, against the strongest edge to a node of the same kind."""
    text: str


class Drawing(NamedTuple):
    canvas: Canvas
    height: float
    spots: list[Spot]
    links: list[tuple[Spot, Spot]]


def layout(around: Neighbourhood, canvas: Canvas) -> Drawing:
    import networkx as nx

    spokes = [edge for edges in around.spokes.values() for edge in edges]
    left = _left_side(around) if canvas.sides == 2 else []
    layers = {
        -1: [edge.target for edge in left],
        0: [around.centre],
        1: [edge.target for edge in spokes if edge not in left],
    }
    graph = nx.Graph(edge[:2] for edge in spokes)
    places = nx.multipartite_layout(graph, {side: nodes for side, nodes in layers.items() if nodes})
    rows = max(map(len, layers.values()))
    height = max(rows, 5) * ROW + 2 * MARGIN
    tallest = max(abs(y) for _, y in places.values()) or 1
    strongest = {kind: edges[0].weight or 1 for kind, edges in around.spokes.items()}
    spots = {}
    for edge in spokes:
        node, side = edge.target, -1 if edge in left else 1
        y = float(places[node][1] / tallest) * (rows - 1) * ROW / 2
        bent = math.sqrt(1 - 0.75 * (2 * y / height) ** 2)
        x = canvas.centre_x + side * canvas.reach * bent
        strength = min(edge.weight / strongest[node.kind], 1)
        spots[node] = Spot(edge, x, y + height / 2, side, strength, _label(node, canvas.characters))
    links = [(spots[edge.source], spots[edge.target]) for edge in _strongest(around.between)]
    return Drawing(canvas, height, list(spots.values()), links)


def _left_side(around: Neighbourhood) -> list[Edge]:
    """Whole kinds, as near to half of all neighbours as they come."""
    groups = list(around.spokes.values())
    if len(groups) == 1:
        return groups[0][: len(groups[0]) // 2]
    half = sum(map(len, groups)) / 2
    split = min(range(1, len(groups)), key=lambda at: abs(sum(map(len, groups[:at])) - half))
    return [edge for group in groups[:split] for edge in group]


def _strongest(edges: list[Edge]) -> list[Edge]:
    by_source: dict[tuple[Node, str], list[Edge]] = {}
    for edge in sorted(edges, key=lambda edge: -edge.weight):
        by_source.setdefault((edge.source, edge.measure), []).append(edge)
    return [edge for own in by_source.values() for edge in own[:LINKS_PER_NODE]]


def _label(node: Node, characters: int) -> str:
    text = node.title or node.name
    return text if cell_len(text) <= characters else f"{set_cell_size(text, characters - 1)}…"
