"""From a model and a query to final lists. Serving and evaluation both come through here.

Estimates over the whole catalogue choose the candidates. Those and the listener's own stations
are scored exactly, and more are taken for as long as one left out could still make the list.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graph import fusion, workers
from graph.catalogue import Catalogue
from graph.histories import Histories
from graph.stations import launches, selection
from graph.stations.eligibility import FAR, Field, field, other_listings
from graph.stations.model import FUSION, Model
from graph.stations.parts import Parts
from graph.stations.plans import HEARD, UNHEARD, Plan, plan
from graph.stations.request import Request
from graph.stations.scorers.base import Query
from profiles import kernels
from profiles.matrices import Array

STATIONS_TO_LEAD = 3
"""With fewer stations than this, a listener's artists and tags say more than fitted weights."""
SPARE_CANDIDATES = 20
WIDENING = 5
DEEPEST_SEARCH = 4_000


class Lists(NamedTuple):
    stations: Array
    """Listeners x places: catalogue positions, padded with -1."""
    names: tuple[str, ...]
    parts: Array
    """Each named part's contribution: listeners x places x parts."""

    @property
    def scores(self) -> Array:
        return self.parts.sum(axis=2, dtype=np.float64)


def rank(
    model: Model, name: str, query: Query, request: Request, reading: type[Parts] = Parts
) -> Lists:
    """The lists of the named model, for any number of listeners."""
    histories, catalogue = query.histories, query.catalogue

    def ranked(own: Query, by_default: bool) -> Lists:
        chosen = plan(model, catalogue, name, by_default, request.mode)
        return rank_parts(reading(model.scorers, own), chosen, request)

    if histories.size == 1:
        return ranked(query, bool(_by_default(model, name, histories)[0]))

    def of_run(run: tuple[Array, bool]) -> Lists:
        return ranked(replace(query, histories=histories.take(run[0])), run[1])

    stations = np.full((histories.size, min(request.n, catalogue.size)), -1, dtype=np.int64)
    parts: dict[str, Array] = defaultdict(lambda: np.zeros(stations.shape, dtype=np.float32))
    each = batches(model, name, histories)
    for (rows, _), lists in zip(each, workers.each(of_run, each), strict=True):
        stations[rows] = lists.stations
        for index, part in enumerate(lists.names):
            parts[part][rows] = lists.parts[:, :, index]
    stacked = np.reshape(list(parts.values()), (len(parts), *stations.shape))
    return Lists(stations, tuple(parts), np.moveaxis(stacked, 0, 2))


def batches(model: Model, name: str, histories: Histories) -> list[tuple[Array, bool]]:
    """The rows in runs few enough to score at once, and whether default weights serve them."""
    by_default = _by_default(model, name, histories)
    return [
        (rows[run], default)
        for default in (True, False)
        if len(rows := np.flatnonzero(by_default == default))
        for run in runs(len(rows), histories.catalogue, model.facts.get("listeners", 0))
    ]


def runs(listeners: int, catalogue: Catalogue, neighbours: int) -> list[slice]:
    return kernels.blocks(listeners, 8 * max(catalogue.size, catalogue.tag_count, neighbours // 4))


def _by_default(model: Model, name: str, histories: Histories) -> Array:
    if name != FUSION or model.learned is None:
        return np.zeros(histories.size, dtype=bool)
    stations, tracks = histories.stations, histories.tracks
    own = stations.starts, stations.targets, stations.confidence, len(model.station_ids)
    return _little_known(*own, tracks.starts, tracks.known, histories.stated_tags.indptr)


@kernels.compiled
def _little_known(
    starts: Array,
    stations: Array,
    confidence: Array,
    fitted: int,
    track_starts: Array,
    known_tracks: Array,
    tag_starts: Array,
) -> Array:
    """Whether each listener has too few of the `fitted` stations for learned weights to lead."""
    little = np.empty(len(starts) - 1, dtype=np.bool_)
    for row in range(len(little)):
        known = 0
        for edge in range(starts[row], starts[row + 1]):
            known += confidence[edge] > 0 and stations[edge] < fitted
        has_tags = tag_starts[row + 1] > tag_starts[row]
        has_more = has_tags or known_tracks[track_starts[row] : track_starts[row + 1]].any()
        little[row] = known < (STATIONS_TO_LEAD if has_more else 1)
    return little


def rank_parts(parts: Parts, plan: Plan, request: Request) -> Lists:
    catalogue, edges = parts.query.catalogue, parts.query.histories.stations
    open_to = field(parts, plan, request)
    names, terms = _leaning(plan, request)
    count = min(request.n, catalogue.size)
    stations = np.empty((parts.shape[0], count), dtype=np.int64)
    lists = Lists(stations, names, np.zeros((*stations.shape, len(names)), dtype=np.float32))
    kinds = catalogue.derived(selection.formats) if plan.rules else _NO_FORMATS
    pending, depth = np.arange(len(stations)), count + SPARE_CANDIDATES
    while len(pending):
        depth = min(depth, catalogue.size)
        places = selection.candidates(
            open_to.estimates, pending, depth, edges.owners, edges.targets
        )
        raw = _raw(parts, plan, len(names), *places)
        final = depth > DEEPEST_SEARCH or depth == catalogue.size
        pending = selection.choose(
            *(raw, terms, places[1], edges.starts, *open_to, pending, final),
            *(catalogue.listing_groups, kinds, stations, lists.parts),
        )
        depth *= WIDENING
    if plan.rules and request.mode in ("mixed", "new") and count >= launches.PLACE:
        _expose(parts, plan, open_to, lists)
    return lists


_NO_FORMATS = np.empty(0, dtype=np.int32)


def _raw(parts: Parts, plan: Plan, count: int, rows: Array, stations: Array) -> Array:
    """Parts x places, the places being every edge and then the candidates."""
    edges = parts.query.histories.stations
    raw = np.zeros((count, len(rows)), dtype=np.float32)
    for index, name in plan.elsewhere:
        parts.fill(name, rows, stations, raw[index])
    # An edge to a station that was only skipped counts for a candidate too.
    on_candidates = plan.own and np.count_nonzero(edges.known) < edges.size
    for index, scorer in plan.on_edges:
        if on_candidates:
            parts.fill(plan.names[index], rows, stations, raw[index])
        else:
            raw[index, : edges.size] = scorer.on_edges(edges)
    if count > len(plan.names):
        raw[-1] = 1
    return raw


def _leaning(plan: Plan, request: Request) -> tuple[tuple[str, ...], Array]:
    """The plan's names and terms, and as one more part the lean toward or from heard stations."""
    familiarity = request.familiarity
    if familiarity == 0.5:
        return plan.names, plan.terms
    lean = FAR * (2 * familiarity - 1)
    if 0 < familiarity < 1:
        lean = 3 * np.log(familiarity / (1 - familiarity))
    terms = np.empty((2, 1, 2), dtype=np.float32)
    terms[UNHEARD], terms[HEARD] = fusion.linear(0), fusion.linear(lean)
    return (*plan.names, "familiarity"), np.hstack([plan.terms, terms])


def _expose(parts: Parts, plan: Plan, open_to: Field, lists: Lists) -> None:
    catalogue = parts.query.catalogue
    if not len(new := launches.just_launched(catalogue, parts.query.at)):
        return
    if (match := parts.at("tags", new[None].repeat(parts.shape[0], axis=0))) is None:
        return
    starts = catalogue.derived(other_listings)[0]
    # Another listing of a station that is in the list already would not be new to it.
    allowed = (open_to.estimates[:, new] > -FAR) & (starts[new + 1] == starts[new] + 1)
    rows, stations = launches.to_expose(lists.stations, new, match * allowed)
    if not len(rows):
        return
    values = np.zeros((len(lists.names), len(rows)), dtype=np.float32)
    for index, name in enumerate(plan.names):
        parts.fill(name, rows, stations, values[index])
        values[index] = fusion.Term(*plan.terms[UNHEARD, index].tolist())(values[index])
    for row, station, own in zip(rows, stations, values.T, strict=True):
        listed, its_parts = (
            side[row, launches.PLACE - 1 :] for side in (lists.stations, lists.parts)
        )
        kept = np.flatnonzero(listed != station)[: len(listed) - 1]
        listed[1:], its_parts[1:] = listed[kept], its_parts[kept]
        listed[0], its_parts[0] = station, own
