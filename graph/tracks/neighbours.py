"""An approximate-neighbour index, which shortlists tracks when there are too many to score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from graph.tracks import factors
from graph.tracks.space import Points, Space
from profiles import kernels
from profiles.matrices import Array

LEAST_TRACKS = 50_000
TAG_WIDTH = 64
TAG_SAMPLE = 20_000
CELL_SIZE = 500
CELLS_SEARCHED = 32
SHORTLIST = 4_000


@dataclass(frozen=True)
class Index:
    """Faiss's inverted file, over each track's factors beside a projection of its tags."""

    packed: Array
    projection: Array
    """Tags x `TAG_WIDTH`."""
    track_ids: Array
    """The tracks that it holds."""

    @classmethod
    def build(cls, space: Space, track_ids: Array) -> "Index":
        import faiss

        random = np.random.default_rng(0)
        vectors, rows = space.tag_rows(random.permutation(track_ids)[:TAG_SAMPLE])
        projection = np.zeros((vectors.shape[1], TAG_WIDTH), np.float32)
        if (sample := vectors[rows]).nnz:
            rank = min(TAG_WIDTH, *sample.shape)
            projection[:, :rank] = factors.leading_axes(sample, rank, rounds=2)
        cells, width = max(len(track_ids) // CELL_SIZE, 1), TAG_WIDTH + space.factors.shape[1]
        index = faiss.index_factory(width, f"IVF{cells},SQ8", faiss.METRIC_INNER_PRODUCT)
        faiss.extract_index_ivf(index).cp.niter = 6
        index.train(
            _embedded(
                space, space.of_tracks(random.permutation(track_ids)[: 40 * cells]), projection
            )
        )
        for run in kernels.blocks(len(track_ids), width):
            points = space.of_tracks(track_ids[run])
            index.add_with_ids(
                _embedded(space, points, projection), track_ids[run].astype(np.int64)
            )
        return cls(faiss.serialize_index(index), projection, track_ids)

    @cached_property
    def _index(self) -> Any:
        import faiss

        index = faiss.deserialize_index(np.array(self.packed))
        faiss.extract_index_ivf(index).nprobe = CELLS_SEARCHED
        return index

    def shortlist(self, space: Space, points: Points, among: Array) -> Array:
        """Of `among`: those near any point, those by its artist, and those that the index lacks."""
        queries = _embedded(space, points, self.projection)
        near = self._index.search(queries, max(SHORTLIST // len(queries), 200))[1]
        listed = np.ones(max(space.catalogue.track_count, self.track_ids.max() + 1), dtype=bool)
        listed[self.track_ids] = False
        listed[near[near >= 0]] = True
        by_artist = np.zeros(space.catalogue.artist_count, dtype=bool)
        by_artist[points.artists] = True
        return among[listed[among] | by_artist[space.catalogue.artist_of[among]]]


def _embedded(space: Space, points: Points, projection: Array) -> Array:
    """Vectors whose dot products follow the kernel."""
    weight = {view: sum(weights) for view, weights in space.kernel.items()}
    tags = kernels.csr_matmul(sparse.csr_array(points.tags), projection)
    views = (
        tags * (weight["tags"] + weight["artist-tags"]) ** 0.5,
        points.factors * weight["company"] ** 0.5,
    )
    return np.hstack(views).astype(np.float32)
