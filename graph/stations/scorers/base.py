"""What every station scorer is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy import sparse

from graph import workers
from graph.catalogue import Catalogue
from graph.histories import Histories
from graph.snapshot import Snapshot
from graph.stations.products import Factors, Product
from profiles import kernels
from profiles.matrices import Array, Matrix, Rows

State = dict[str, Any]
"""Arrays and sparse matrices by name: all that is saved of a fitted scorer."""
Scores = Array | Product | Factors
T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    """Whom to score for, and when."""

    histories: Histories
    at: int
    languages: tuple[str, ...] = ()
    country: str | None = None
    """What the listener says of themselves; their stations say more."""
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def catalogue(self) -> Catalogue:
        return self.histories.catalogue

    def derived(self, derive: Callable[["Query"], T]) -> T:
        """What `derive` makes of this query, worked out once for all scorers."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]


@dataclass(frozen=True)
class Scorer(ABC):
    """Its fields are its settings. One that reads only the catalogue needs no `fit`."""

    personal: ClassVar[bool] = True
    """False if `score` says the same to everybody, so that it can be worked out ahead."""

    def fit(self, snapshot: Snapshot) -> State | None:
        """None if the graph holds nothing for this scorer to learn from."""
        return {}

    @abstractmethod
    def score(self, state: State, query: Query) -> Scores | None:
        """Listeners x stations as float32, or one row for all of them; None for no opinion.

        0 is neutral, and the scale does not depend on which other stations exist. Columns may stop
        short of the stations added since the fit. Return a `Product` if it is dear to multiply out.
        """

    def variants(self) -> list["Scorer"]:
        """The settings that training chooses between."""
        return [self]

    def draft(self) -> "Scorer":
        """A quicker fit that would choose the same one of the `variants`."""
        return self


class StationToStation(Scorer):
    """A scorer whose fit is one matrix, `links`, from a listener's stations to others."""

    def score(self, state: State, query: Query) -> Array | None:
        shares = query.histories.station_shares
        return kernels.csr_matmul(shares, state["links"]) if shares.nnz else None


class Prior(Scorer):
    """A scorer whose fit is one figure, `prior`, for each station."""

    personal = False

    def score(self, state: State, query: Query) -> Array | None:
        return state["prior"][None]


def prior(figures: Array) -> State | None:
    return {"prior": figures.astype(np.float32)} if figures.any() else None


def strongest_links(
    size: int, count: int, block: Callable[[slice], Matrix | Array], dense: bool = True
) -> Matrix:
    """A square matrix made a run of rows at a time, keeping `count` links from each to others."""

    def pruned(rows: slice) -> Matrix:
        links, origins = block(rows), np.arange(rows.start, rows.stop)
        if isinstance(links, np.ndarray):
            links[origins - rows.start, origins] = 0
        else:
            links.data[links.indices == np.repeat(origins, np.diff(links.indptr))] = 0
        return kernels.prune_rows(links, count)

    return sparse.vstack(
        workers.each(pruned, kernels.blocks(size, 2 * size if dense else size // 8)), format="csr"
    )


def nearest_others(similarity: Array, own_ids: Array, ids: Array, count: int) -> Rows:
    """Keeps in each row `count` entries: the most similar listeners, other than that listener."""
    return Rows(*_nearest_others(similarity, own_ids, ids, count))


@kernels.compiled
def _nearest_others(similarity: Array, own_ids: Array, ids: Array, count: int) -> kernels.CsrArrays:
    starts = np.arange(len(similarity) + 1).astype(np.int32) * np.int32(count)
    others, weights = np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32)
    nearest = np.empty(count + 1, dtype=np.int64)
    for row in range(len(similarity)):
        entry = starts[row]
        for other in nearest[: kernels.topk(similarity[row], nearest)]:
            if ids[other] != own_ids[row] and entry < starts[row + 1]:
                others[entry], weights[entry] = other, max(similarity[row, other], 0)
                entry += 1
    return starts, others, weights
