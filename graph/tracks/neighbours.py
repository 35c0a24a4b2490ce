"""An approximate-neighbour index, which shortlists tracks when there are too many to score."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graph.tracks import factors
from graph.tracks.space import Points, Space
from profiles import kernels, matrices
from profiles.matrices import Array

LEAST_TRACKS = 50_000
TAG_WIDTH = 64
TAG_SAMPLE = 20_000
CELL_SIZE = 500
SAMPLE_PER_CELL = 40
CLUSTERING_ROUNDS = 6
CELLS_SEARCHED = 32
SHORTLIST = 4_000


class Index(NamedTuple):
    """An inverted file, over each track's factors beside a projection of its tags.

    Tracks are clustered into cells, and a search reads only the cells nearest to the query.
    """

    projection: Array
    """Tags x `TAG_WIDTH`."""
    centroids: Array
    starts: Array
    """Where each cell begins in `track_ids` and `codes`, and where the last one ends."""
    track_ids: Array
    codes: Array
    """The tracks' vectors in 8 bits a column, to be multiplied by `steps`."""
    steps: Array

    @classmethod
    def build(cls, space: Space, track_ids: Array) -> "Index":
        random = np.random.default_rng(0)
        vectors, rows = space.tag_rows(random.permutation(track_ids)[:TAG_SAMPLE])
        projection = np.zeros((vectors.shape[1], TAG_WIDTH), np.float32)
        if (sample := vectors[rows]).nnz:
            rank = min(TAG_WIDTH, *sample.shape)
            projection[:, :rank] = factors.leading_axes(sample, rank, rounds=2)
        count = max(len(track_ids) // CELL_SIZE, 1)
        points = space.of_tracks(random.permutation(track_ids)[: SAMPLE_PER_CELL * count])
        examples = _embedded(space, points, projection)
        centroids = _centroids(examples, count)
        steps = np.abs(examples).max(axis=0).clip(1e-6) / 127
        cells = np.empty(len(track_ids), np.int64)
        codes = np.empty((len(track_ids), len(steps)), np.int8)
        for run in kernels.blocks(len(track_ids), max(count, len(steps))):
            embedded = _embedded(space, space.of_tracks(track_ids[run]), projection)
            cells[run] = (embedded @ centroids.T).argmax(axis=1)
            codes[run] = (embedded / steps).round().clip(-127, 127)
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], np.arange(count + 1))
        return cls(projection, centroids, starts, track_ids[order], codes[order], steps)

    def _nearest(self, queries: Array, count: int) -> Array:
        """The ids of up to `count` tracks for each query, all together."""
        cells = min(CELLS_SEARCHED, len(self.centroids))
        searched = kernels.topk_rows(queries @ self.centroids.T, cells)
        found: list[list[tuple[Array, Array]]] = [[] for _ in queries]
        scaled = queries * self.steps
        for cell in np.unique(searched):
            run = slice(*self.starts[cell : cell + 2])
            asking = np.flatnonzero((searched == cell).any(axis=1))
            scores = scaled[asking] @ self.codes[run].astype(np.float32).T
            for query, row in zip(asking, scores, strict=True):
                found[query].append((self.track_ids[run], row))
        nearest = []
        for pieces in found:
            track_ids, scores = map(np.concatenate, zip(*pieces, strict=True))
            nearest.append(track_ids[kernels.topk_rows(scores[None], min(count, len(scores)))[0]])
        return np.concatenate(nearest)

    def shortlist(self, space: Space, points: Points, among: Array) -> Array:
        """Of `among`: those near any point, those by its artist, and those that the index lacks."""
        queries = _embedded(space, points, self.projection)
        listed = np.ones(max(space.catalogue.track_count, self.track_ids.max() + 1), dtype=bool)
        listed[self.track_ids] = False
        listed[self._nearest(queries, max(SHORTLIST // len(queries), 200))] = True
        by_artist = np.zeros(space.catalogue.artist_count, dtype=bool)
        by_artist[points.artists] = True
        return among[listed[among] | by_artist[space.catalogue.artist_of[among]]]


def _centroids(vectors: Array, count: int) -> Array:
    """Spherical k-means, which suits a search by dot product. It starts from the first vectors."""
    sums = vectors[:count]
    for _ in range(CLUSTERING_ROUNDS):
        cells = (vectors @ _unit(sums).T).argmax(axis=1)
        members = matrices.matrix(cells, np.arange(len(cells)), 1.0, (count, len(cells)))
        sums = members @ vectors
    return _unit(sums)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _embedded(space: Space, points: Points, projection: Array) -> Array:
    """Vectors whose dot products follow the kernel."""
    weight = {view: sum(weights) for view, weights in space.kernel.items()}
    tags = kernels.csr_matmul(sparse.csr_array(points.tags), projection)
    views = (
        tags * (weight["tags"] + weight["artist-tags"]) ** 0.5,
        points.factors * weight["company"] ** 0.5,
    )
    return np.hstack(views).astype(np.float32)
