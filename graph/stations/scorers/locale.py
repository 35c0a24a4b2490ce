"""The listener's languages and country."""

import numpy as np

from graph.catalogue import Catalogue
from graph.fusion import Term
from graph.stations.scorers.base import Evidence, Query, Role, Scorer, State
from profiles import kernels, matrices, places
from profiles.matrices import Array, Matrix

STATED_WEIGHT = 2.0
"""What the listener says of themselves counts as much as this many stations."""
SMOOTHING = 1.0


def station_places(catalogue: Catalogue) -> tuple[dict[str, int], Matrix]:
    """A column for each language and country (see `profiles.places`), and stations x columns."""
    columns: dict[str, int] = {}
    rows, entries = [], []
    for position, (country, languages) in enumerate(
        catalogue.stations["country", "language"].rows()
    ):
        for place in places.of_station(country, languages):
            rows.append(position)
            entries.append(columns.setdefault(place, len(columns)))
    shape = catalogue.size, len(columns)
    return columns, matrices.matrix(np.array(rows), np.array(entries), 1, shape)


def stations_by_place(catalogue: Catalogue) -> Matrix:
    return matrices.transposed(catalogue.derived(station_places)[1])


class Locale(Scorer):
    """Whether the station shares a country and language with the listener's others.

    The share of the listener's stations in this one's country, plus that in its language.
    """

    role = Role.CONTENT
    default_term = Term(1.3, 1.0)
    emphasis = 0.2

    def score(self, state: State, query: Query) -> Array | None:
        columns, stations = query.catalogue.derived(station_places)
        if not columns:
            return None
        edges = query.histories.stations
        weights = kernels.csr_matmul(edges.rows(edges.confidence), stations)
        known = []
        if query.languages or query.country:
            said = {*map(places.language, query.languages), places.country(query.country or "")}
            known = [columns[place] for place in said if place in columns]
            weights[:, known] += STATED_WEIGHT
        if not np.count_nonzero(weights):
            return None
        weights /= edges.sums(edges.confidence)[:, None] + (STATED_WEIGHT * bool(known) + SMOOTHING)
        scores = kernels.dense_csr_matmul(weights, query.catalogue.derived(stations_by_place))
        return np.minimum(scores, 2, out=scores)

    def explain(self, state: State, evidence: Evidence, place: int) -> str | None:
        if evidence.similar:
            return "In the same language or country"
        return "In your language or from your country"
