"""A user's own scorer, which sees plain matrices and knows nothing of this package."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from scipy import sparse

from graph.catalogue import Catalogue
from graph.errors import SkywaveError
from graph.fusion import linear
from graph.snapshot import Snapshot
from graph.stations.scorers.base import Evidence, Query, Retrieval, Role, Scorer, State
from profiles.matrices import Array, Matrix

_SIZES = "_sizes"
T = TypeVar("T")


@dataclass(frozen=True)
class Data:
    """What a scorer is given. Stations and tags have the same places in `score` as in `fit`."""

    listening: Matrix
    """Listeners x stations: how much each listener cares for each station, from 0 up."""
    stations: Sequence[str]
    """The key of the station in each column."""
    tags: Matrix
    """Stations x tags: the share of each tag in each station."""
    tag_names: Mapping[int, str]
    """By column."""
    time: int
    """When the list is for, or the newest listen, in milliseconds since 1970."""


class OwnScorer(Protocol):
    """It may also have `fit(data)`, which returns the `state`, a `reason` and a fixed `weight`."""

    def score(self, state: Mapping[str, Any], data: Data) -> Any:
        """Listeners x stations, or one row for all. Higher is better, and 0 is neutral."""


class Outside(Scorer):
    """Each user's scorer gets a subclass, as a scorer's role is a matter of its class."""

    name: ClassVar[str]
    own: ClassVar[Any]
    arrays = (_SIZES,)
    steady = False
    retrieval = Retrieval(100)  # or it would be judged only on what our own parts find

    @property
    def description(self) -> str:
        return super().description or "A scorer of your own."

    def fit(self, snapshot: Snapshot) -> State | None:
        sizes = np.array([snapshot.catalogue.size, snapshot.catalogue.tag_count])
        if not hasattr(self.own, "fit"):
            return {_SIZES: sizes}
        data = _data(snapshot.confidence, snapshot.catalogue, sizes, snapshot.now)
        return self._blamed("fit", lambda: _savable(self.own.fit(data))) | {_SIZES: sizes}

    def score(self, state: State, query: Query) -> Array | None:
        data = _data(query.histories.confidence, query.catalogue, state[_SIZES], query.at)
        return self._blamed("score", lambda: _usable(self.own.score(state, data), data))

    def explain(self, state: State, evidence: Evidence, place: int) -> str | None:
        return str(getattr(self.own, "reason", "")) or super().explain(state, evidence, place)

    def _blamed(self, step: str, work: Callable[[], T]) -> T:
        try:
            return work()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise SkywaveError(f"The scorer {self.name} failed in `{step}`. {cause}") from error


def adapted(name: str, own: OwnScorer) -> Outside:
    """A class is made into an object without arguments."""
    own = own() if isinstance(own, type) else own
    if not callable(getattr(own, "score", None)):
        raise SkywaveError(f"The scorer {name} needs a method `score(state, data)`.")
    traits = {"name": name, "own": own, "__doc__": type(own).__doc__, "role": Role.CONTENT}
    if (weight := getattr(own, "weight", None)) is not None:
        if not isinstance(weight, int | float) or not math.isfinite(weight):
            raise SkywaveError(f"The weight of the scorer {name} must be a number.")
        traits |= {"role": Role.FIXED, "default_term": linear(weight)}
    return type("Outside", (Outside,), traits)()


def _data(listening: Matrix, catalogue: Catalogue, sizes: Array, time: int) -> Data:
    """Copies, cut to the sizes at the fit, so that the scorer may do with them as it likes."""
    stations, tags = sizes.tolist()
    listening, tagged = listening.copy(), catalogue.station_tags.copy()
    listening.resize(listening.shape[0], stations)
    listening.eliminate_zeros()
    tagged.resize(stations, tags)
    return Data(listening, catalogue.keys[:stations], tagged, catalogue.tag_names, time)


def _savable(state: object) -> State:
    if not isinstance(state, Mapping):
        raise TypeError("it must return a dict of arrays or sparse matrices")
    saved = {
        key: Matrix(value) if sparse.issparse(value) else np.asarray(value)
        for key, value in state.items()
    }
    for key, array in saved.items():
        if not (isinstance(key, str) and key) or array.dtype.kind not in "biuf":
            raise TypeError(f"{key!r} must be a name for an array of numbers: nothing is pickled")
    return saved


def _usable(scores: Any, data: Data) -> Array:
    dense = scores.toarray() if sparse.issparse(scores) else scores
    usable = np.array(dense, dtype=np.float32, order="C", ndmin=2)
    if usable.shape not in (data.listening.shape, (1, len(data.stations))):
        raise ValueError(f"it gave the shape {usable.shape}, and not {data.listening.shape}")
    if not np.isfinite(usable).all():
        raise ValueError("some scores are not finite numbers")
    return usable
