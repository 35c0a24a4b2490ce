"""How alike tracks are: by their tags, their artist and their factors, under a learned kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graph.catalogue import Catalogue
from profiles import matrices
from profiles.matrices import Array, Matrix

Kernel = Mapping[str, tuple[float, float]]
"""For each view, the weights of its cosine and of that cosine cubed."""
KERNEL: Kernel = {
    "tags": (0.3, 0.1),
    "artist-tags": (0.1, 0.0),
    "artist": (0.1, 0.0),
    "company": (0.3, 0.1),
}
"""Serves until there is enough to learn one from."""
LEAST_PAIRS = 1_000
PAIRS = 20_000
KEPT_DEFAULT = 0.1
"""A view that the fit could not judge still serves the tracks that have nothing else."""


class Points(NamedTuple):
    """Tracks, artists or tags, one a row, as each view sees them."""

    tracks: Array
    """0 for a point that is not one track."""
    artists: Array
    tags: Matrix
    artist_tags: Matrix
    factors: Array

    @classmethod
    def joined(cls, *points: "Points") -> "Points":
        tracks, artists, tags, artist_tags, factors = zip(*points, strict=True)
        stacked = (sparse.vstack(rows, "csr") for rows in (tags, artist_tags))
        return cls(np.concatenate(tracks), np.concatenate(artists), *stacked, np.vstack(factors))  # type: ignore[call-arg]


class _Tagging(NamedTuple):
    vectors: Matrix
    """Those of tracks, then those of artists."""
    row_of: Array
    """By track id: its own row, or its artist's if it has no tags."""
    plays: Array
    public: Array
    """Whether it has aired or has tags of its own."""
    real: Array
    """False for an id that is unused, or that stands for a whole artist."""


def _tagging(catalogue: Catalogue) -> _Tagging:
    size, edges = catalogue.track_count, catalogue.content.station_tracks
    tagged = np.diff(catalogue.track_vectors.indptr) > 0
    plays = np.bincount(edges["track_id"].to_numpy(), edges["plays"].to_numpy(), size)
    real = np.zeros(size, dtype=bool)
    real[catalogue.content.tracks.filter(is_artist=False)["id"].to_numpy()] = True
    return _Tagging(
        sparse.vstack([catalogue.track_vectors, catalogue.artist_vectors], "csr"),
        np.where(tagged, np.arange(size), size + catalogue.artist_of),
        plays.astype(np.float32),
        tagged | (plays > 0),
        real,
    )


@dataclass(frozen=True)
class Space:
    """Tags are read from the live catalogue, so a track needs no training to be reached."""

    catalogue: Catalogue
    factors: Array
    """By track id; a row of zeros, or no row, for a track without any."""
    kernel: Kernel
    also_public: tuple[Array, ...] = ()
    by_sound: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The ids of the tracks whose factors were predicted from their sound."""

    @property
    def _tagging(self) -> _Tagging:
        return self.catalogue.derived(_tagging)

    @property
    def plays(self) -> Array:
        """By track id, on all stations."""
        return self._tagging.plays

    def real(self, track_ids: Array) -> Array:
        """Those that are single tracks of this catalogue."""
        track_ids = track_ids[(track_ids > 0) & (track_ids < self.catalogue.track_count)]
        return track_ids[self._tagging.real[track_ids]]

    @cached_property
    def public(self) -> Array:
        """The tracks that anybody may be shown: none known only from a few people's listens."""
        shown = self._tagging.public.copy()
        for track_ids in self.also_public:
            shown[self.real(track_ids)] = True
        return np.flatnonzero(shown & self._tagging.real)

    def _factor_rows(self, track_ids: Array) -> Array:
        return np.where(track_ids < len(self.factors), track_ids, 0)

    def factors_of(self, track_ids: Array) -> Array:
        return self.factors.take(self._factor_rows(track_ids), axis=0)

    def tag_rows(self, track_ids: Array) -> tuple[Matrix, Array]:
        """A matrix of tag vectors, and each track's row in it."""
        return self._tagging.vectors, self._tagging.row_of[track_ids]

    def of_tracks(self, track_ids: Array) -> Points:
        artists, (vectors, rows) = self.catalogue.artist_of[track_ids], self.tag_rows(track_ids)
        artist_tags = self.catalogue.artist_vectors[artists]
        return Points(track_ids, artists, vectors[rows], artist_tags, self.factors_of(track_ids))

    def of_artists(self, artist_ids: Array) -> Points:
        factors = np.zeros((len(artist_ids), self.factors.shape[1]), np.float32)
        for row, artist in enumerate(artist_ids):
            total = self.factors_of(np.flatnonzero(self.catalogue.artist_of == artist)).sum(axis=0)
            factors[row] = total / max(np.linalg.norm(total), 1)
        tags = self.catalogue.artist_vectors[artist_ids]
        return Points(np.zeros_like(artist_ids), artist_ids, tags, tags, factors)

    def of_tags(self, tag_ids: Sequence[int]) -> Points:
        none = np.zeros(len(tag_ids), dtype=np.int64)
        tags = matrices.one_hot(np.array(tag_ids, dtype=np.int64), self.catalogue.tag_count)
        return Points(none, none, tags, tags, self.factors_of(none))

    def tag_cosines(self, track_ids: Array, vectors: Matrix) -> Array:
        """Tracks x vectors."""
        return _cosines(*self.tag_rows(track_ids), vectors)

    def similarities(self, track_ids: Array, points: Points) -> dict[str, Array]:
        """Each view's share of the kernel, tracks x points."""
        artists = self.catalogue.artist_of[track_ids]
        return self._weighed(
            self.tag_cosines(track_ids, points.tags),
            _cosines(self.catalogue.artist_vectors, artists, points.artist_tags),
            artists[:, None] == points.artists,
            self._factor_cosines(track_ids, points.factors),
        )

    def _factor_cosines(self, track_ids: Array, others: Array) -> Array:
        if len(track_ids) < len(self.factors) / 4:
            return self.factors_of(track_ids) @ others.T
        return (self.factors @ others.T).take(self._factor_rows(track_ids), axis=0)

    def gram(self, points: Points) -> Array:
        """The kernel among the points themselves."""
        views = self._weighed(
            (points.tags @ points.tags.T).toarray(),
            (points.artist_tags @ points.artist_tags.T).toarray(),
            (points.artists[:, None] == points.artists) & (points.artists > 0),
            points.factors @ points.factors.T,
        )
        return np.array(list(views.values()), dtype=np.float64).sum(axis=0)

    def _weighed(self, *cosines: Array) -> dict[str, Array]:
        views = {}
        for view, cosine in zip(KERNEL, cosines, strict=True):
            linear, cubic = map(np.float32, self.kernel[view])
            views[view] = cosine * (linear + cubic * cosine * cosine)
        return views

    def learned_kernel(self, groups: Matrix, seed: int) -> Kernel:
        """Weights under which the kernel best tells pairs within a group from pairs at random.

        After Platt, Burges, Swenson, Weare and Zheng (2001), whose groups are albums. The
        factors must have been fitted without these groups.
        """
        from scipy.optimize import nnls

        random, sizes = np.random.default_rng(seed), np.diff(groups.indptr)
        if (sizes * (sizes - 1)).sum() < 2 * LEAST_PAIRS:
            return KERNEL
        entries = random.integers(0, groups.nnz, PAIRS)
        rows = np.searchsorted(groups.indptr, entries, side="right") - 1
        partners = groups.indptr[rows] + random.integers(0, sizes[rows])
        first = np.tile(groups.indices[entries], 2)
        second = groups.indices[np.r_[partners, random.integers(0, groups.nnz, PAIRS)]]
        together = (np.arange(2 * PAIRS) < PAIRS)[first != second]
        one, other = (self.of_tracks(ids[first != second]) for ids in (first, second))
        cosines = (
            one.tags.multiply(other.tags).sum(axis=1),
            one.artist_tags.multiply(other.artist_tags).sum(axis=1),
            one.artists == other.artists,
            (one.factors * other.factors).sum(axis=1),
        )
        bases = np.column_stack(
            [cosine.astype(float) ** power for cosine in cosines for power in (1, 3)]
        )
        weights = nnls(bases - bases.mean(axis=0), together - together.mean())[0].reshape(-1, 2)
        if not weights.any():
            return KERNEL
        default = np.array(list(KERNEL.values()))
        blend = (1 - KEPT_DEFAULT) * weights / weights.sum() + KEPT_DEFAULT * default
        return dict(zip(KERNEL, map(tuple, blend.tolist()), strict=True))


def _cosines(vectors: Matrix, rows: Array, others: Matrix) -> Array:
    """Of those rows of `vectors`, with each of `others`. Many tracks share their artist's row."""
    if not others.nnz:
        return np.zeros((len(rows), others.shape[0]), np.float32)
    if len(rows) < vectors.shape[0] / 8:
        return vectors[rows] @ others.T.toarray()
    return (vectors @ others.T.toarray()).take(rows, axis=0)
