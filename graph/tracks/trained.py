"""Everything that training gives the track models, and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from graph import cooccurrence, modelfiles
from graph.catalogue import Catalogue
from graph.fusion import Term
from graph.progress import Progress, quietly, within
from graph.tracks import curves, factors, neighbours, scoring, walks
from graph.tracks.artists import Population
from graph.tracks.hmm import Hmm
from graph.tracks.neighbours import Index
from graph.tracks.scoring import Fused
from graph.tracks.space import KERNEL, Kernel, Points, Space
from graph.tracks.timeline import Timeline
from profiles import kernels, matrices
from profiles.decay import HOUR
from profiles.matrices import Array, Matrix

MOST_STATIONS = 200
MOST_PLAYS = 600_000
MOST_HEARD = 500_000
MOST_SEQUENCES = 300
"""Training reads no more of each, whatever the size of the graph."""
SHOW = 3 * HOUR
LEAST_LISTENERS = 5
"""Fewer people's listens neither place a track nor make it public."""
KERNEL_SHARE = 0.1
MOVES_KEPT = 100


def _nothing() -> Matrix:
    return Matrix((0, 1), dtype=np.float32)


@dataclass(frozen=True)
class TrackModel:
    """Made with no arguments, it is what serves before any training."""

    fused: Fused = field(default_factory=Fused)
    factors: Array = field(default_factory=lambda: np.zeros((1, factors.WIDTH), np.float32))
    """By track id. Rows predicted in another way belong here too, at a length of at most 1."""
    placed: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The ids of the tracks that have factors."""
    kernel: Kernel = field(default_factory=lambda: KERNEL)
    moves: Matrix = field(default_factory=_nothing)
    """The walk's transition probabilities, over all stations."""
    population: Population = field(default_factory=lambda: Population(_nothing()))
    index: Index | None = None

    def space(self, catalogue: Catalogue, *in_libraries: Array) -> Space:
        return Space(catalogue, self.factors, self.kernel, (self.placed, *in_libraries))

    def shortlist(self, space: Space, points: Points, among: Array) -> Array:
        """The tracks that are worth scoring against those points."""
        if self.index is None or len(among) < neighbours.LEAST_TRACKS:
            return among
        return self.index.shortlist(space, points, among)

    def save(self, folder: Path) -> None:
        fused, shared = self.fused, self.population.shared
        terms = {name: tuple(term) for name, term in fused.terms.items()}
        facts = {
            "layout": curves.fingerprint(),
            "stations": fused.station_ids,
            "terms": terms,
            "kernel": self.kernel,
        }
        arrays: modelfiles.Arrays = {
            "weights": fused.weights,
            "factors": self.factors,
            "placed": self.placed,
            "moves": self.moves,
            "heard": self.population.heard,
        }
        if shared:
            arrays |= {f"hmm.{name}": array for name, array in shared._asdict().items()}
        if self.index:
            arrays |= {f"index.{name}": array for name, array in self.index._asdict().items()}
        modelfiles.save(folder, facts, arrays)

    @classmethod
    def restore(cls, saved: modelfiles.Saved) -> "TrackModel":
        _, facts, arrays = saved
        named = facts["terms"].keys() <= {*curves.PARTS} and facts["kernel"].keys() == KERNEL.keys()
        if not named or facts["layout"] != curves.fingerprint():
            raise ValueError("it has another version's parts")
        terms = {name: Term(*term) for name, term in facts["terms"].items()}
        shared = index = None
        if "hmm.start" in arrays:
            shared = Hmm(*(np.array(arrays[f"hmm.{name}"]) for name in Hmm._fields))
        if "index.codes" in arrays:
            index = Index(*(arrays[f"index.{name}"] for name in Index._fields))
        return cls(
            Fused(facts["stations"], arrays["weights"], terms),
            arrays["factors"],
            arrays["placed"],
            facts["kernel"],
            arrays["moves"],
            Population(arrays["heard"], shared),
            index,
        )


def fit(
    catalogue: Catalogue,
    timelines: Mapping[int, Timeline],
    heard: pl.DataFrame | None = None,
    sequences: Sequence[Array] = (),
    seed: int = 0,
    progress: Progress = quietly,
) -> TrackModel:
    """`heard` has `listener_id` and `track_id`; `sequences` are listeners' artists in order."""
    fused = scoring.fit(timelines, seed, within(progress, 0, 0.7))
    progress("Placing tracks by the company they keep", 0.7)
    size, plays = catalogue.track_count, _plays(timelines)
    shows = _groups(plays, [pl.col("station_id"), pl.col("time") // SHOW], size)
    repertoires = _groups(catalogue.content.station_tracks, [pl.col("station_id")], size)
    listeners = Matrix((0, size), dtype=np.float32)
    if heard is not None:
        listeners = _groups(heard, [pl.col("listener_id")], size)
    common = matrices.only(listeners, listeners.sum(axis=0)[listeners.indices] >= LEAST_LISTENERS)
    groups = sparse.vstack([shows, common], "csr")
    held = np.random.default_rng(seed).random(groups.shape[0]) < KERNEL_SHARE
    visible = sparse.vstack([groups[~held], repertoires], "csr")
    directions = factors.fit(visible)
    untuned = Space(catalogue, factors.refined(directions, visible), KERNEL)
    kernel = untuned.learned_kernel(groups[held], seed)
    vectors = factors.refined(directions, sparse.vstack([groups, repertoires], "csr"))

    progress("Linking tracks and artists", 0.9)
    placed = np.flatnonzero(vectors.any(axis=1))
    space = Space(catalogue, vectors, kernel, (placed,))
    is_large = len(space.public) >= neighbours.LEAST_TRACKS
    index = Index.build(space, space.public) if is_large else None
    adjacent = cooccurrence.adjacency(plays, size, walks.ORDER)
    moves = matrices.shares(kernels.prune_rows(adjacent, MOVES_KEPT))
    by_artist = catalogue.by_artist(sparse.vstack([listeners, repertoires], "csr"))
    population = Population.of(by_artist, sequences, seed)
    return TrackModel(fused, vectors, placed, kernel, moves, population, index)


def _plays(timelines: Mapping[int, Timeline]) -> pl.DataFrame:
    schema = dict.fromkeys(("station_id", "time", "track_id"), pl.Int64)
    columns = (
        [np.full(len(line), key), line.plays["time"].copy(), line.plays["track"].copy()]
        for key, line in timelines.items()
    )
    return pl.concat(
        [pl.DataFrame(schema=schema), *(pl.DataFrame(own, schema, orient="col") for own in columns)]
    )


def _groups(rows: pl.DataFrame, key: list[pl.Expr], track_count: int) -> Matrix:
    """A 0/1 row of tracks for each value of the key."""
    numbered = rows.filter(pl.col("track_id") < track_count).select(
        "track_id", group=pl.struct(key).rank("dense") - 1
    )
    groups, tracks = numbered["group"].to_numpy(), numbered["track_id"].to_numpy()
    shape = numbered["group"].n_unique(), track_count
    return matrices.binary(matrices.matrix(groups, tracks, 1.0, shape))
