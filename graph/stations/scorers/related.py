"""Reaches stations whose tags are not the listener's own, but say the same in other words."""

from dataclasses import dataclass

import numpy as np

from graph.snapshot import Snapshot
from graph.stations.products import Product
from graph.stations.scorers.base import Query, Scorer, State
from graph.stations.scorers.content import by_tags, taste_vectors
from graph.words import company
from graph.words.lexicon import tag_texts
from graph.words.nearness import nearest
from profiles import kernels, matrices


@dataclass(frozen=True)
class Related(Scorer):
    """The listener's tag vector, moved one step along links between tags, times the station's.

    Each tag is linked with the common tags nearest in meaning. A link weighs their nearness times
    the root of the likeness of their company, so words that only look alike stay apart. Without
    tag vectors there are no links, and no opinion.
    """

    links: int = 10
    common_tags: int = 3_000

    def fit(self, snapshot: Snapshot) -> State | None:
        catalogue, lexicon = snapshot.catalogue, snapshot.lexicon
        if lexicon is None:
            return {}
        tags, rows = catalogue.derived(tag_texts).within(lexicon)
        borne = company.bearers(catalogue)
        common = matrices.commonest(company.uses(borne)[tags], self.common_tags, least=1)
        firsts, seconds, nearness = nearest(lexicon.vectors[rows], common, self.links)
        alike = company.likeness(company.company(borne, tags), firsts, seconds)
        shape = catalogue.tag_count, catalogue.tag_count
        links = matrices.matrix(tags[firsts], tags[seconds], nearness * np.sqrt(alike), shape)
        links = kernels.prune_rows(links.maximum(links.T).tocsr(), self.links)
        # A tag with many near-synonyms hands on no more than its own weight.
        return {"links": matrices.scale_rows(links, 1 / np.maximum(links.sum(axis=1), 1))}

    def score(self, state: State, query: Query) -> Product | None:
        if not state:
            return None
        moved = kernels.dense_csr_matmul(
            query.derived(taste_vectors), state["links"], query.catalogue.tag_count
        )
        return by_tags(moved, query.catalogue)
