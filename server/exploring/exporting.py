"""The whole graph, or one neighbourhood, as GraphML."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from graph.store import bulk, exploring, links
from graph.views import graphml
from server.home import Home

if TYPE_CHECKING:
    from graph.views.neighbourhood import Neighbourhood


def whole(home: Home) -> Iterator[str]:
    """Every node and every stored edge, as of one moment."""
    named = {name: dtype for name, dtype in graphml.NODES.items() if name != "kind"}
    weighed = {name: graphml.EDGES[name] for name in ("source", "target", "weight")}
    with home.database.reading() as connection:
        nodes = (
            frame.with_columns(kind=pl.lit(kind))
            for kind in exploring.KINDS
            for frame in bulk.in_frames(connection, exploring.listing(kind), named)
        )
        edges = (
            frame.with_columns(
                source_kind=pl.lit(source), target_kind=pl.lit(target), measure=pl.lit(measure)
            )
            for source, target, measure, query in links.stored()
            for frame in bulk.in_frames(connection, query, weighed)
        )
        yield from graphml.document(nodes, edges)


def part(around: "Neighbourhood") -> Iterator[str]:
    nodes = dict.fromkeys([around.centre, *(edge.target for edge in around.edges)])
    edges = [(*e.source[:2], *e.target[:2], e.weight, e.measure) for e in around.edges]
    return graphml.document(
        [pl.DataFrame(list(nodes), graphml.NODES, orient="row")],
        [pl.DataFrame(edges, graphml.EDGES, orient="row")],
    )
