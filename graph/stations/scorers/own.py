"""What a listener has done with a station itself."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from graph.histories import Edges
from graph.stations.scorers.base import Query, Scorer, State
from profiles import kernels
from profiles.decay import DAY
from profiles.matrices import Array


class Own(Scorer):
    """A scorer with a figure for each of the listener's edges, and 0 for any other station."""

    @abstractmethod
    def on_edges(self, edges: Edges) -> Array: ...

    def score(self, state: State, query: Query) -> Array | None:
        edges = query.histories.stations
        if not (values := self.on_edges(edges)).any():
            return None
        scores = np.zeros(edges.shape, dtype=np.float32)
        scores[edges.owners, edges.targets] = values
        return scores


@dataclass(frozen=True)
class Familiar(Own):
    """1 for a station that the listener has heard or praised."""

    def on_edges(self, edges: Edges) -> Array:
        return edges.known


@dataclass(frozen=True)
class Returns(Own):
    """The listener's own visits, faded at one of the edges' half-lives."""

    part: str = "steady"

    def on_edges(self, edges: Edges) -> Array:
        return (getattr(edges, self.part) + edges["undated"] * (self.part != "recent")) * edges.kept


@dataclass(frozen=True)
class Habit(Own):
    """The station's share of the listener's adaptive profile."""

    def on_edges(self, edges: Edges) -> Array:
        return edges.habit


@dataclass(frozen=True)
class Absence(Own):
    """The days from the listener's last visit here to their last visit anywhere, negated."""

    def on_edges(self, edges: Edges) -> Array:
        return edges.age * (edges["last_time"] > 0) / -DAY


@dataclass(frozen=True)
class Tenure(Own):
    """The days from the listener's first visit here to their last."""

    def on_edges(self, edges: Edges) -> Array:
        return (edges["last_time"] - edges["first_time"]) / DAY * edges.kept


@dataclass(frozen=True)
class Feedback(Own):
    """Likes and favourites less skips, in listens."""

    def on_edges(self, edges: Edges) -> Array:
        return edges.praise - edges["skips"] / (edges["listens"] + 1)


@dataclass(frozen=True)
class Boosts(Scorer):
    """How much of a station lies in the tags that the listener boosted, less those they muted."""

    def score(self, state: State, query: Query) -> Array | None:
        if not query.histories.states_tags:
            return None
        return kernels.csr_matmul(
            query.histories.stated_tags.sign(), query.catalogue.vectors_by_tag
        )
