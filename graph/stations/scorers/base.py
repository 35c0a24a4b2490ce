"""What every station scorer is, what it is given, and the forms that its scores take."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from graph import workers
from graph.catalogue import Catalogue
from graph.fusion import Term
from graph.histories import Histories
from graph.snapshot import Snapshot
from profiles import kernels
from profiles.matrices import Array, Matrix, Rows

Features = Rows | Array
"""Listeners x features."""
State = dict[str, Any]
"""Arrays and sparse matrices by name: all that is saved of a fitted scorer."""
T = TypeVar("T")


@dataclass(slots=True)
class Query:
    """Whom to score for, and when."""

    histories: Histories
    at: int
    languages: tuple[str, ...] = ()
    country: str | None = None
    """What the listener says of themselves; their stations say more."""
    similar: bool = False
    """Whether the listener only stands for a station, whose like is wanted."""
    catalogue: Catalogue = field(init=False)
    _derived: dict[Any, Any] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.catalogue, self._derived = self.histories.catalogue, {}

    def derived(self, derive: Callable[["Query"], T]) -> T:
        """What `derive` makes of this query, worked out once for all scorers."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def assuming(self, derive: Callable[["Query"], T], value: T) -> "Query":
        """A copy, of which `derive` makes `value`."""
        copy = Query(self.histories, self.at, self.languages, self.country, self.similar)
        copy._derived[derive] = value
        return copy


@dataclass(slots=True)
class Evidence:
    """What the reasons in one listener's list can draw on."""

    query: Query
    stations: Array
    """The catalogue position of the station at each place."""
    companions: Matrix | None
    """Stations x stations that enough people hear together to be named."""
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def similar(self) -> bool:
        """Whether the list holds the stations like a given one, so that there is no "you"."""
        return self.query.similar

    def derived(self, derive: Callable[["Evidence"], T]) -> T:
        """What `derive` makes of this list, worked out once for all places."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def top_shared(
        self, weights: Array, profiles: Matrix, count: int
    ) -> tuple[list[list[int]], list[int]]:
        """For each place: the `count` columns of the station's profile that add most to its
        product with the listener's `weights`, and how many add anything."""
        arrays = kernels.csr_arrays(profiles)
        found = kernels.top_contributors(weights, arrays, self.stations, count).tolist()
        return [own[1 : 1 + own[0]] for own in found], [own[0] for own in found]

    def has_crowd(self, place: int) -> bool:
        """Whether enough people hear the station for a reason to speak of them."""
        crowds, station = self.companions, self.stations[place]
        return (
            crowds is not None
            and station < crowds.shape[0]
            and crowds.indptr[station + 1] > crowds.indptr[station]
        )


class Table(NamedTuple):
    """What a listener's features are multiplied by. With neither side, they are the scores.

    Links, which lead from a feature to few stations, need only `by_feature`: a list follows them
    all. Given `profiles` too, it reads only as much as could change the list.
    """

    by_feature: Matrix | Array | None = None
    """Features x stations."""
    profiles: Matrix | Array | None = None
    """Stations x features. If these are dense, they are enough."""

    def scores(self, features: Features, stations: int) -> Array:
        if isinstance(self.profiles, np.ndarray):
            return np.asarray(features @ self.profiles.T)
        if self.by_feature is not None:
            return kernels.csr_matmul(as_rows(features), self.by_feature)
        if isinstance(features, np.ndarray):
            return features
        starts, keys, weights = features
        shape = len(starts) - 1, stations
        return Matrix((weights, keys, starts), shape, dtype=np.float32).toarray()


def as_rows(features: Features) -> Rows:
    return kernels.nonzeros(features) if isinstance(features, np.ndarray) else features


class Role(Enum):
    """Where training tries a scorer as a part of the fusion."""

    CONTENT = auto()
    """For every station, even one that nobody has heard."""
    WARM = auto()
    """For stations that somebody has heard."""
    HEARD = auto()
    """For stations that this listener has heard."""
    COLD = auto()
    """Only for stations that nobody has heard."""
    WELL_KNOWN_COLD = auto()
    """For stations that nobody has heard, if those seem to be well known elsewhere."""
    FIXED = auto()
    """Always a part, and never fitted: a later period cannot judge what obeys the listener or the
    clock."""
    ALONE = auto()
    """Never fitted, and a part only by its `fallback_term`. Any scorer can be served by name."""


class Retrieval(NamedTuple):
    """A scorer's share in picking the candidates on which the fusion's weights are fitted."""

    order: int
    """Its place in the sum, which settles the rounding."""
    weight: float = 1.0


@dataclass(frozen=True)
class Scorer:
    """Its fields are its settings, and the first paragraph of its docstring describes it in the
    lab. One that reads only the catalogue needs no `fit`.

    It has either `score`, or `features` and a `table`, which spare a list the whole catalogue.
    """

    role: ClassVar[Role] = Role.WARM
    signed: ClassVar[bool] = False
    """Whether it may get a negative weight, to correct what another part counts too often."""
    default_term: ClassVar[Term | None] = None
    """Its term in the fusion until weights are learned, and for good if its role is `FIXED`."""
    fallback_term: ClassVar[Term | None] = None
    """Its term where training would drop it."""
    retrieval: ClassVar[Retrieval | None] = None
    emphasis: ClassVar[float] = 1
    """Multiplies its part when reasons are chosen. At 0 it is never the reason."""
    arrays: ClassVar[tuple[str, ...]] = ()
    """The keys that `fit` always gives. A saved model that lacks one does not load."""
    personal: ClassVar[bool] = True
    """False if `score` says the same to everybody, so that it can be worked out ahead."""
    finds_sisters: ClassVar[bool] = False
    """Whether it lifts a broadcaster's stations together. Variety looks past such parts."""
    steady: ClassVar[bool] = True
    """Whether it says the same of one history throughout an hour of the clock."""

    @property
    def description(self) -> str:
        return " ".join((self.__doc__ or "").partition("\n\n")[0].split())

    @property
    def needs_fit(self) -> bool:
        return type(self).fit is not Scorer.fit

    @property
    def has_features(self) -> bool:
        return type(self).score is Scorer.score

    def applies(self, catalogue: Catalogue) -> bool:
        """False if the catalogue holds nothing for it to go by. It is then never asked."""
        return True

    def fit(self, snapshot: Snapshot) -> State | None:
        """None if the graph holds nothing for this scorer to learn from."""
        return {}

    def score(self, state: State, query: Query) -> Array | None:
        """Listeners x stations as float32, or one row for all of them; None for no opinion.

        0 is neutral, and the scale does not depend on which other stations exist. Columns may stop
        short of the stations added since the fit.
        """
        if (features := self.features(state, query)) is None:
            return None
        return self.table(state, query.catalogue).scores(features, query.catalogue.size)

    def features(self, state: State, query: Query) -> Features | None:
        """The listeners' side of the score; None for no opinion."""
        raise NotImplementedError(f"{type(self).__name__} needs `score` or `features`.")

    def table(self, state: State, catalogue: Catalogue) -> Table:
        """The stations' side."""
        return Table()

    def explain(self, state: State, evidence: Evidence, place: int) -> str | None:
        """Why its part lifts the station at this place of the list, as a sentence with no full
        stop. None passes the turn to the next largest part."""
        return "Rated well by one of our models"

    def variants(self) -> list["Scorer"]:
        """The settings that training chooses between."""
        return [self]

    def draft(self) -> "Scorer":
        """A quicker fit that would choose the same one of the `variants`."""
        return self


class StationToStation(Scorer):
    """A scorer whose fit is one matrix, `links`, from a listener's stations to others."""

    arrays = ("links",)

    def features(self, state: State, query: Query) -> Rows | None:
        return query.derived(station_shares)

    def table(self, state: State, catalogue: Catalogue) -> Table:
        return Table(state["links"])


def station_shares(query: Query) -> Rows | None:
    histories = query.histories
    return kernels.thinned(histories.station_shares) if histories.stations.size else None


class Prior(Scorer):
    """A scorer whose fit is one figure, `prior`, for each station."""

    personal = False
    signed = True
    arrays = ("prior",)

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

    blocks = kernels.blocks(size, 2 * size if dense else size // 8)
    return sparse.vstack(workers.each(pruned, blocks), format="csr")
