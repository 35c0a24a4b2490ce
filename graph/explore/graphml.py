"""Writes GraphML piece by piece, so that a graph need not fit in memory as it must for networkx."""

from collections.abc import Iterable, Iterator

import polars as pl

NODES = {"kind": pl.String, "id": pl.Int64, "name": pl.String, "title": pl.String, "key": pl.String}
EDGES = {
    **{"source_kind": pl.String, "source": pl.Int64, "target_kind": pl.String, "target": pl.Int64},
    **{"weight": pl.Float64, "measure": pl.String},
}

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="kind" for="node" attr.name="kind" attr.type="string"/>
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="key" for="node" attr.name="key" attr.type="string"/>
<key id="relation" for="edge" attr.name="relation" attr.type="string"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="measure" for="edge" attr.name="measure" attr.type="string"/>
<graph id="skywave" edgedefault="undirected">
"""
_NOT_XML = r"[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def _data(key: str, value: pl.Expr) -> pl.Expr:
    """Characters that XML cannot hold, even escaped, become U+FFFD."""
    text = value.cast(pl.String).str.replace_all(_NOT_XML, "\ufffd").str.replace_many(_ESCAPES)
    return pl.when(text != "").then(f'<data key="{key}">' + text + "</data>").otherwise(pl.lit(""))


def document(nodes: Iterable[pl.DataFrame], edges: Iterable[pl.DataFrame]) -> Iterator[str]:
    """From frames with the columns of `NODES` and of `EDGES`."""
    name, title = pl.col("name"), pl.col("title")
    node = pl.format(
        '<node id="{}-{}">{}{}{}</node>\n',
        "kind",
        "id",
        _data("kind", pl.col("kind")),
        _data("label", pl.when(title != "").then(name + " – " + title).otherwise(name)),
        _data("key", pl.col("key")),
    )
    edge = pl.format(
        '<edge source="{}-{}" target="{}-{}"><data key="relation">{}-{}</data>'
        '<data key="weight">{}</data><data key="measure">{}</data></edge>\n',
        *("source_kind", "source", "target_kind", "target"),
        *("source_kind", "target_kind", "weight", "measure"),
    )
    yield _HEAD
    for frames, line in (nodes, node), (edges, edge):
        for frame in frames:
            yield frame.select(line.str.join("")).item()
    yield "</graph>\n</graphml>\n"
