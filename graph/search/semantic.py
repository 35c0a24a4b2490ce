"""The tags and stations that are near in meaning to a query."""

from functools import cached_property

import numpy as np

from graph.catalogue import Catalogue
from graph.embeddings import Embeddings, similarity, station_texts, tag_texts
from graph.stations.request import stations_by_tag
from profiles import kernels, matrices
from profiles.matrices import Array

BY_TAGS, BY_TEXT = 0.7, 0.55
"""The most that a station gains by its tags, and by its name and description. A keyword in a tag
is worth 0.8, and a whole name 1.7."""
TAGS_USED = 20
MOST_STATIONS = 200


class Meaning:
    """One query's similarity to everything in a catalogue."""

    def __init__(self, catalogue: Catalogue, embeddings: Embeddings, query: Array) -> None:
        self.catalogue, self.embeddings = catalogue, embeddings
        self._similarity = similarity(embeddings.vectors @ query)

    def tags(self, count: int) -> tuple[Array, Array]:
        """The ids and similarity of the nearest tags that lead to a station."""
        ids, rows = self.catalogue.derived(tag_texts).within(self.embeddings)
        carried = np.diff(self.catalogue.derived(stations_by_tag).indptr)[ids] > 0
        near = self._similarity[rows] * carried
        best = _best(near, count)
        return ids[best], near[best]

    @cached_property
    def _stations(self) -> Array:
        """Each station's similarity, by its tags and by its own text."""
        ids, near = self.tags(TAGS_USED)
        weights = np.zeros((1, self.catalogue.tag_count), dtype=np.float32)
        weights[0, ids] = near**2
        tagged = kernels.matmul_transposed(weights, self.catalogue.tag_vectors)[0]
        scores = BY_TAGS * near.max(initial=0) * matrices.ratio(tagged, tagged.max(initial=0))
        positions, rows = self.catalogue.derived(station_texts).within(self.embeddings)
        scores[positions] += BY_TEXT * self._similarity[rows]
        return scores

    def blended(self, keywords: Array, passing: Array | None = None) -> Array:
        """Keyword matches gain by their meaning, and the nearest others that pass join them."""
        scores = self._stations
        joining = _best(scores if passing is None else scores * passing, MOST_STATIONS)
        found = keywords > 0
        found[joining] = True
        return keywords + scores * found


def _best(values: Array, count: int) -> Array:
    """The places of the highest values above 0."""
    best = kernels.topk_rows(values[None], count)[0, : len(values)]
    return best[values[best] > 0]
