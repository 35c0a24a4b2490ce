"""The graph at one moment: what models are fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from sqlalchemy import Connection, false

from graph import edges, trust
from graph.catalogue import Catalogue
from graph.frames import Content, ListenerEdges, edge_rows
from graph.histories import Histories
from graph.records import UNDATED, Event
from graph.store import hearsay, log, reader, tables
from graph.words.lexicon import Lexicon
from profiles.matrices import Array, Matrix

NOW_QUANTILE = 0.999
"""The present, for trends: a few listens from a wrong clock do not move it."""

IS_LISTEN = pl.col("event").eq(Event.listen.value)
IS_DATED = pl.col("time").ne(UNDATED)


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
        nodes = reader.content(connection), reader.listeners(connection)
        snapshot = cls(*nodes, reader.listener_edges(connection), listens, plays)
        if split := hearsay.with_doubles(connection, snapshot.listeners, listens):
            return replace(snapshot, listeners=split[0]).with_log(split[1])
        return snapshot

    @classmethod
    def of_audiences(cls, connection: Connection, content: Content) -> "Snapshot":
        """Who has heard which station, without the log or the tracks, which take long to read."""
        listens, plays = (
            log.events(connection, t, false()) for t in (tables.listens, tables.plays)
        )
        direct = reader.listener_edges(connection, stations_only=True)
        return cls(content, reader.listeners(connection), direct, listens, plays)

    def with_log(self, listens: pl.DataFrame, plays: pl.DataFrame | None = None) -> "Snapshot":
        """The graph as it would be with only these events: all that follows from them is redone."""
        content = self.content
        if plays is None:
            plays = self.plays
        else:
            content = replace(content, station_tracks=edges.station_tracks(plays))
        listened = listens.filter(IS_LISTEN)
        dated = (
            events.select("station_id", "time").filter(IS_DATED) for events in (listened, plays)
        )
        firsts = pl.concat(dated).group_by(id="station_id").agg(first_time=pl.min("time"))
        stations = content.stations.drop("first_time").join(firsts, on="id", how="left")
        heard = pl.col("id").is_in(listened["station_id"].unique().implode())
        direct = self.edges._replace(
            stations=edge_rows(edges.listener_stations(listens), "station_id"),
            tracks=edge_rows(edges.listener_tracks(listens), "track_id"),
        )
        content = replace(content, stations=stations.with_columns(heard=heard))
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
        return self.listens.filter(IS_LISTEN, IS_DATED)["time"].to_numpy()

    @cached_property
    def now(self) -> int:
        times = self.listen_times
        return int(np.quantile(times, NOW_QUANTILE, method="higher")) if len(times) else UNDATED
