"""Content-filled collaborative filtering, which reaches stations that nobody has heard."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graph.snapshot import Snapshot
from graph.stations.products import Product
from graph.stations.scorers.base import Query, Scorer, State
from graph.stations.scorers.content import by_tags
from profiles import kernels, matrices
from profiles.algebra import inverse
from profiles.matrices import Matrix


@dataclass(frozen=True)
class Filled(Scorer):
    """Fills in a listener's row of listeners x stations by ridge regression on the stations' tags.

    With F the tag vectors of stations that have listeners, the score is x D F (F'F + penalty)^-1 f
    for any station f. D divides by the root of a station's audience: hearing a small station says
    more. The inverse discounts tags that tend to come together, which a cosine counts twice.
    All before f is multiplied out at training, keeping the strongest tags in each station's row.
    """

    penalty: float = 3.0
    most_tags: int = 3_000
    tags_kept: int = 48

    def fit(self, snapshot: Snapshot) -> State | None:
        audience, vectors = snapshot.audience(), snapshot.catalogue.tag_vectors
        heard = np.flatnonzero(audience)
        uses = np.bincount(vectors[heard].indices, minlength=vectors.shape[1])
        tags = matrices.commonest(uses, self.most_tags, least=3)
        if not len(tags):
            return None
        common = vectors[:, tags]
        gram = kernels.csr_matmul(matrices.transposed(common[heard]), common[heard])
        precision = inverse(gram, self.penalty)
        common = matrices.scale_rows(common, (audience + 0.5) ** -0.5)
        runs = kernels.blocks(len(audience), 8 * len(tags))
        rows = (kernels.csr_matmul(common[run], precision) for run in runs)
        kept = sparse.vstack([kernels.prune_rows(run, self.tags_kept) for run in rows], "csr")
        columns = tags.astype(np.int32)[kept.indices]
        return {"tags": Matrix((kept.data, columns, kept.indptr), vectors.shape)}

    def score(self, state: State, query: Query) -> Product | None:
        shares, catalogue = query.histories.station_shares, query.catalogue
        if not shares.nnz:
            return None
        return by_tags(kernels.csr_matmul(shares, state["tags"], catalogue.tag_count), catalogue)
