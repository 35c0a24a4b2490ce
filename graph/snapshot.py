"""The graph at one moment: what models are fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, false

from graph import edges, trust, workers
from graph.catalogue import Catalogue
from graph.frames import Content, ListenerEdges, edge_rows
from graph.histories import Histories
from graph.records import UNDATED, Event
from graph.store import hearsay, log, reader, tables
from graph.words.lexicon import Lexicon
from profiles.decay import EDGE_COLUMNS
from profiles.matrices import Array, Matrix

NOW_QUANTILE = 0.999
"""The present, for trends: a few listens from a wrong clock do not move it."""

IS_LISTEN = pl.col("event").eq(Event.listen.value)
IS_DATED = pl.col("time").ne(UNDATED)
LISTENS_IN_A_PARTITION = 250_000
_NARROW: dict[Any, Any] = {
    **dict.fromkeys(("listener_id", "station_id", "track_id"), pl.Int32),
    "event": pl.Int8,
}
_DERIVE = {"station_id": edges.listener_stations, "track_id": edges.listener_tracks}


def pair_with(target: str) -> pl.Expr:
    """One number for each listener and station, or listener and track."""
    return pl.col("listener_id").cast(pl.Int64) * 2**32 + pl.col(target)


def derived_edges(
    listens: pl.DataFrame,
    target: str,
    stored: Array | None = None,
    changed: pl.DataFrame | None = None,
) -> Array:
    """Listeners' edges to stations or tracks, derived a partition of listeners at a time.

    With `changed` listens, the edges in `stored` that none of those lies on are kept as they are.
    """
    kept, wanted = np.empty((0, 2 + len(EDGE_COLUMNS))), pl.col(target) != 0
    if stored is not None and changed is not None:
        pairs = changed.filter(wanted).select(pair_with(target).unique()).to_series()
        own = pl.Series((stored[:, 0].astype(np.int64) << 32) + stored[:, 1].astype(np.int64))
        kept = stored[~own.is_in(pairs.implode()).to_numpy()]
        wanted = pair_with(target).is_in(pairs.implode())
    listens = listens.filter(wanted)
    count = -(-len(listens) // LISTENS_IN_A_PARTITION)
    pieces = [listens.filter(pl.col("listener_id") % count == index) for index in range(count)]
    del listens
    rows = workers.each(lambda piece: edge_rows(_DERIVE[target](piece), target), pieces, heavy=True)
    return np.concatenate([kept, *rows])


@dataclass(frozen=True)
class Snapshot:
    content: Content
    listeners: pl.DataFrame
    """`id` and `key`, in order of key: the rows of `histories`."""
    edges: ListenerEdges
    listens: pl.DataFrame
    plays: pl.DataFrame
    lexicon: Lexicon | None = None
    """The vectors of tags, if they have been embedded."""

    @classmethod
    def read(cls, connection: Connection) -> "Snapshot":
        listens, plays = (log.events(connection, table) for table in (tables.listens, tables.plays))
        listeners = reader.listeners(connection)
        doubled = hearsay.with_doubles(connection, listeners, listens)
        listeners, listens = doubled or (listeners, listens)
        listens = listens.drop("spelling_id").cast(_NARROW)
        direct = reader.listener_edges(connection)
        snapshot = cls(reader.content(connection), listeners, direct, listens, plays)
        return snapshot.with_log(listens) if doubled else snapshot

    @classmethod
    def of_audiences(cls, connection: Connection, content: Content) -> "Snapshot":
        """Who has heard which station, without the log or the tracks, which take long to read."""
        listens, plays = (
            log.events(connection, t, false()) for t in (tables.listens, tables.plays)
        )
        direct = reader.listener_edges(connection, stations_only=True)
        return cls(content, reader.listeners(connection), direct, listens, plays)

    def with_log(
        self,
        listens: pl.DataFrame,
        plays: pl.DataFrame | None = None,
        changed: pl.DataFrame | None = None,
    ) -> "Snapshot":
        """The graph as it would be with only these events: all that follows from them is redone.

        If the listens that were added or removed are given as `changed`, other edges are kept.
        """
        content = self.content
        if plays is None:
            plays = self.plays
        else:
            content = replace(content, station_tracks=edges.station_tracks(plays))
        first = pl.col("time").replace(UNDATED, None).min().alias("first_time")
        heard, aired = (
            events.group_by(id=pl.col("station_id").cast(pl.Int64)).agg(first).collect()
            for events in (listens.lazy().filter(IS_LISTEN), plays.lazy())
        )
        firsts = pl.concat([heard, aired]).group_by("id").min()
        stations = content.stations.drop("first_time").join(firsts, on="id", how="left")
        stations = stations.with_columns(heard=pl.col("id").is_in(heard["id"].implode()))
        direct = self.edges._replace(
            stations=derived_edges(listens, "station_id", self.edges.stations, changed),
            tracks=derived_edges(listens, "track_id", self.edges.tracks, changed),
        )
        content = replace(content, stations=stations)
        return Snapshot(content, self.listeners, direct, listens, plays, self.lexicon)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.content)

    @cached_property
    def histories(self) -> Histories:
        return Histories.of(self.catalogue, self.listeners["id"].to_numpy(), self.edges)

    @cached_property
    def edge_trust(self) -> Array:
        """Beside each listener-station edge: how far it may count as one of the audience."""
        stations = self.histories.stations
        return trust.trust(stations)[stations.owners] * (stations.confidence > 0)

    @cached_property
    def confidence(self) -> Matrix:
        """Listeners x stations, for collaborative models to learn from."""
        stations = self.histories.stations
        return stations.matrix(stations.confidence * (self.edge_trust == 1))

    def audience(self, weights: Array | float = 1.0) -> Array:
        """For each station, the sum of `weights` over its listeners, as far as they are trusted."""
        targets = self.histories.stations.targets
        return np.bincount(targets, self.edge_trust * weights, minlength=self.catalogue.size)

    @cached_property
    def listen_times(self) -> Array:
        return self.listens.select(pl.col("time").filter(IS_LISTEN & IS_DATED))["time"].to_numpy()

    @cached_property
    def now(self) -> int:
        times = self.listen_times
        return int(np.quantile(times, NOW_QUANTILE, method="higher")) if len(times) else UNDATED
