"""What a batch of listeners has heard and said, as matrices with one row for each.

Serving builds this for one listener at a time; training builds it for all.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from graph.edges import listener_stations, listener_tracks
from graph.frames import ListenerEdges, edge_rows
from profiles import adaptive, kernels, matrices
from profiles.decay import EDGE_COLUMNS
from profiles.matrices import Array, Matrix, Rows

VISITS_IN_A_DAY = 3.0
TRACKS_IN_A_SESSION = 25.0
MOST_NEWER_TRACKS = 2_000
_STORED = {name: index for index, name in enumerate(EDGE_COLUMNS)}
_AS_THEY_ARE = np.empty(0, dtype=np.int32)


class Edges:
    """One kind of edge, sorted by owner and target.

    `edges["listens"]` gives any of `EDGE_COLUMNS`; the attributes are `adaptive.READINGS`.
    """

    def __init__(
        self, owners: Array, targets: Array, values: Array, shape: tuple[int, int], session: float
    ) -> None:
        self.owners, self.targets, self.values = owners, targets, values
        self.shape, self._session = shape, session
        self.size = len(owners)
        self.starts = _starts(owners, shape[0])
        readings = adaptive.read(self.starts, values, session)
        self.age, self.recent, self.steady = readings[0], readings[1], readings[2]
        self.lasting, self.praise, self.kept = readings[3], readings[4], readings[5]
        self.taste, self.distaste, self.habit = readings[6], readings[7], readings[8]
        self.confidence, self.share = readings[9], readings[10]
        self.known: Array = np.logical_or(values[_STORED["listens"]], self.praise)
        """Whether the listener has heard or praised it."""

    @classmethod
    def once(cls, owners: Array, targets: Array, like: "Edges") -> "Edges":
        """Edges of the same kind as `like` that each hold one undated listen."""
        values = np.zeros((len(EDGE_COLUMNS), len(owners)))
        values[[_STORED["listens"], _STORED["undated"]]] = 1
        return cls(owners, targets, values, like.shape, like._session)

    def __getitem__(self, column: str) -> Array:
        return self.values[_STORED[column]]

    def matrix(self, weights: Array) -> Matrix:
        return matrices.matrix(self.owners, self.targets, weights, self.shape)

    def rows(self, weights: Array) -> Rows:
        return Rows(self.starts, self.targets, weights)

    def of_owners(self, rows: Array) -> "Edges":
        starts, ends = self.starts[rows], self.starts[rows + 1]
        owners = np.repeat(np.arange(len(rows), dtype=np.int32), ends - starts)
        kept = np.arange(len(owners)) + (ends - np.cumsum(ends - starts))[owners]
        values, shape = self.values.take(kept, axis=1), (len(rows), self.shape[1])
        return Edges(owners, self.targets[kept], values, shape, self._session)

    def sums(self, weights: Array) -> Array:
        return kernels.row_sums(self.starts, weights)


@kernels.compiled
def _starts(owners: Array, size: int) -> Array:
    starts = np.zeros(size + 1, dtype=np.int32)
    for owner in owners:
        starts[owner + 1] += 1
    for owner in range(size):
        starts[owner + 1] += starts[owner]
    return starts


@kernels.compiled
def _placed(table: Array, ids: Array, positions: Array, width: int) -> tuple[Array, Array, Array]:
    """The rows of the listeners `ids` as owners, targets and columns x edges, in order.

    `positions` translates the targets' ids, unless it is empty.
    """
    by_id = np.argsort(ids)
    sorted_ids, keys = ids[by_id], np.full(len(table), -1, dtype=np.int64)
    for row in range(len(table)):
        owner, target = np.searchsorted(sorted_ids, int(table[row, 0])), int(table[row, 1])
        if len(positions):
            target = positions[min(target, len(positions) - 1)]
        if owner < len(ids) and sorted_ids[owner] == table[row, 0] and 0 <= target < width:
            keys[row] = by_id[owner] * width + target
    kept = np.flatnonzero(keys >= 0)
    if (np.diff(keys[kept]) < 0).any():
        kept = kept[np.argsort(keys[kept], kind="mergesort")]
    owners, targets = np.empty(len(kept), np.int32), np.empty(len(kept), np.int32)
    values = np.empty((table.shape[1] - 2, len(kept)))
    for edge, source in enumerate(kept):
        owners[edge], targets[edge] = divmod(keys[source], width)
        for column in range(len(values)):
            values[column, edge] = table[source, column + 2]
    return owners, targets, values


def _spread_dislikes(owners: Array, stations: Array, values: Array, catalogue: Catalogue) -> None:
    """A dislike of one listing holds for the others, whatever was heard or liked there."""
    if np.count_nonzero(disliked := values[_STORED["disliked"]]):
        pairs = owners.astype(np.int64) * catalogue.size + catalogue.listing_groups[stations]
        spread = np.isin(pairs, pairs[disliked > 0])
        disliked[spread] = 1
        values[_STORED["liked"], spread] = values[_STORED["favourite"], spread] = 0


@lru_cache(maxsize=8)
def _no_edges(size: int, width: int) -> Edges:
    nothing = np.empty(0, dtype=np.int32)
    return Edges(nothing, nothing, np.empty((len(EDGE_COLUMNS), 0)), (size, width), 1.0)


@lru_cache(maxsize=8)
def _no_tags(size: int, width: int) -> Matrix:
    return Matrix((size, width), dtype=np.float32)


def newer_tracks(catalogue: Catalogue, table: Array) -> dict[int, float]:
    """From one listener's track edges: their taste for those that are newer than the catalogue."""
    ids = table[:, 1].astype(np.int32)
    if not len(ids) or ids.max() < catalogue.track_count:
        return {}
    values, shape = np.ascontiguousarray(table[:, 2:].T), (1, int(ids.max()) + 1)
    edges = Edges(np.zeros_like(ids), ids, values, shape, TRACKS_IN_A_SESSION)
    net = (edges.taste - edges.distaste) * (ids >= catalogue.track_count)
    chief = np.argsort(-np.abs(net))[: min(np.count_nonzero(net), MOST_NEWER_TRACKS)]
    return dict(zip(ids[chief].tolist(), net[chief].tolist(), strict=True))


class Histories:
    def __init__(
        self, catalogue: Catalogue, ids: Array, stations: Edges, tracks: Edges, stated: Matrix
    ) -> None:
        self.catalogue, self.ids = catalogue, ids
        self.stations, self.tracks = stations, tracks
        self.stated_tags = stated
        """Above 0 for a tag that the listener picked or boosted, below for one they muted."""
        self.states_tags = len(stated.data) > 0
        self.size = stations.shape[0]
        self.newer_artists: dict[str, float] = {}
        """The only listener's taste for artists whom the catalogue does not have yet, by name."""
        self.last_features: tuple[object, Any] = None, None
        """What the only listener was last scored for, and their side of those scores."""

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        listener_ids: Array,
        edges: ListenerEdges,
        like: "tuple[ListenerEdges, Histories] | None" = None,
    ) -> "Histories":
        """Leaves out other listeners' edges, and those to nodes newer than the catalogue.

        `like` is what an earlier call took and gave. A table that is still the same is not redone.
        """
        ids, size = np.array(listener_ids, dtype=np.int64), len(listener_ids)

        def of_kind(table: Array, positions: Array, width: int, session: float) -> Edges:
            if not len(table):
                return _no_edges(size, width)
            owners, targets, values = _placed(np.ascontiguousarray(table), ids, positions, width)
            if len(positions):
                _spread_dislikes(owners, targets, values, catalogue)
            return Edges(owners, targets, values, (size, width), session)

        if like and like[0].stations is edges.stations:
            stations = like[1].stations
        else:
            positions = catalogue.position_by_id
            stations = of_kind(edges.stations, positions, catalogue.size, VISITS_IN_A_DAY)
        if like and like[0].tracks is edges.tracks:
            tracks = like[1].tracks
        else:
            tracks = of_kind(edges.tracks, _AS_THEY_ARE, catalogue.track_count, TRACKS_IN_A_SESSION)
        stated = _no_tags(size, catalogue.tag_count)
        if len(edges.tags):
            table = np.ascontiguousarray(edges.tags)
            owners, tags, weights = _placed(table, ids, _AS_THEY_ARE, catalogue.tag_count)
            stated = matrices.matrix(owners, tags, weights[0], stated.shape)
        return cls(catalogue, ids, stations, tracks, stated)

    @classmethod
    def of_events(cls, catalogue: Catalogue, ids: Array, events: pl.DataFrame) -> "Histories":
        """From rows of the log alone, so without boosted or muted tags."""
        stations = edge_rows(listener_stations(events), "station_id")
        tracks = edge_rows(listener_tracks(events), "track_id")
        return cls.of(catalogue, ids, ListenerEdges(stations, tracks, np.empty((0, 3))))

    @classmethod
    def picked(
        cls, catalogue: Catalogue, stations: list[int], tracks: list[int], tags: list[int]
    ) -> "Histories":
        """One listener who likes the stations at these positions and these tracks and tags."""

        def liked(ids: Array | list[int], columns: tuple[str, ...]) -> Array:
            rows = [
                (0, target, *(c in ("liked", "weight") for c in columns)) for target in set(ids)
            ]
            return np.array(rows, dtype=np.float64).reshape(-1, 2 + len(columns))

        edges = ListenerEdges(
            liked(catalogue.ids[stations], EDGE_COLUMNS),
            liked(tracks, EDGE_COLUMNS),
            liked(tags, ("weight",)),
        )
        return cls.of(catalogue, np.zeros(1, dtype=np.int64), edges)

    @property
    def says_anything(self) -> bool:
        """Whether there is any taste to go by."""
        known = np.count_nonzero(self.stations.known) or np.count_nonzero(self.tracks.known)
        return bool(known or self.newer_artists) or self.states_tags

    def take(self, rows: Array) -> "Histories":
        """The histories in the given rows, which must be in rising order."""

        stations, tracks = self.stations.of_owners(rows), self.tracks.of_owners(rows)
        return Histories(self.catalogue, self.ids[rows], stations, tracks, self.stated_tags[rows])

    @cached_property
    def visits(self) -> Matrix:
        """Plain counts of visits to each station."""
        return self.stations.matrix(self.stations["listens"])

    @cached_property
    def confidence(self) -> Matrix:
        return self.stations.matrix(self.stations.confidence)

    @cached_property
    def station_shares(self) -> Rows:
        """`confidence` with each row adding up to 1: the input of station-to-station models."""
        stations = self.catalogue.stand_ins.take(self.stations.targets)
        return Rows(self.stations.starts, stations, self.stations.share)

    @cached_property
    def station_taste(self) -> Matrix:
        return self.stations.matrix(self.stations.taste)

    @cached_property
    def track_taste(self) -> Matrix:
        return self.tracks.matrix(self.tracks.taste)

    @cached_property
    def artist_taste(self) -> Matrix:
        return self.catalogue.by_artist(self.track_taste)

    def on_artists(self, weights: Array) -> Rows:
        """Weights beside the track edges, put on their artists, who may come more than once."""
        (starts, artists, shares), edges = self._credited
        return Rows(starts, artists, weights[edges] * shares)

    @cached_property
    def _credited(self) -> tuple[Rows, Array]:
        return self.catalogue.credited(self.tracks.starts, self.tracks.targets)

    @cached_property
    def tags(self) -> Matrix:
        """Each listener's shares of tags, from their stations, tracks, artists and own say."""
        heard = self.station_taste @ self.catalogue.station_tags
        heard += self.catalogue.tags_of(self.track_taste)
        if self.stated_tags.nnz:
            unit = np.array([adaptive.feedback_unit(float(total)) for total in heard.sum(axis=1)])
            boosts = matrices.scale_rows(self.stated_tags.maximum(0), unit * adaptive.FAVOURITE)
            heard = heard - heard.multiply(self.stated_tags < 0) + boosts
        return matrices.shares(heard)
