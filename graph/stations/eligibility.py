"""Which stations a list may hold for each listener, and a first estimate of their scores."""

from typing import NamedTuple

import numpy as np

from graph.catalogue import Catalogue
from graph.stations.parts import Parts
from graph.stations.plans import Plan
from graph.stations.request import Request, allowed, listed
from profiles import kernels, matrices
from profiles.matrices import Array

MUTED_SHARE = 0.25
FAR = 100.0
"""More than any two scores differ by."""


class Field(NamedTuple):
    estimates: Array
    """Listeners x stations; -inf for those that may not be listed, and for the heard."""
    heard: Array
    """Beside each edge to a station: whether that may be listed as a heard one."""
    offsets: Array
    """What moves each station down without being part of its score; empty if nothing does."""


def field(parts: Parts, plan: Plan, request: Request) -> Field:
    histories, catalogue = parts.query.histories, parts.query.catalogue
    edges = histories.stations
    scores = parts.add_estimate(plan.prior.repeat(histories.size, axis=0), plan.personal)
    if np.count_nonzero(edges.known) < edges.size:
        parts.add_estimate(scores, plan.own)
    offsets = _NOTHING
    if (passing := allowed(catalogue, request)) is not None or request.sunk:
        offsets = listed(catalogue, request.sunk) * np.float32(-3 * FAR)
        if passing is not None:
            offsets[~passing] = -np.inf
        scores += offsets
    with_heard = request.mode in ("mixed", "heard")
    places, listings = (edges.owners, edges.targets), catalogue.derived(other_listings)
    heard = _bar(scores, *places, edges.known, edges["disliked"], with_heard, *listings)
    if request.mode == "heard":
        scores[:] = -np.inf
    elif histories.states_tags:
        muted = (histories.stated_tags.toarray() < 0).astype(np.float32)
        if muted.any():
            scores[
                kernels.matmul_transposed(muted, catalogue.station_tags) >= MUTED_SHARE
            ] = -np.inf
    return Field(scores, heard, offsets)


_NOTHING = np.empty(0, dtype=np.float32)


@kernels.compiled
def _bar(
    scores: Array,
    rows: Array,
    stations: Array,
    known: Array,
    disliked: Array,
    with_heard: bool,
    starts: Array,
    listings: Array,
) -> Array:
    """Bars every listing of a station that may not come, and takes the heard ones out."""
    for edge in range(len(rows)):
        if disliked[edge] or (known[edge] and not with_heard):
            for other in listings[starts[stations[edge]] : starts[stations[edge] + 1]]:
                scores[rows[edge], other] = -np.inf
    heard = np.zeros(len(rows), dtype=np.bool_)
    for edge in range(len(rows)):
        if known[edge]:
            heard[edge] = scores[rows[edge], stations[edge]] > -np.inf
            scores[rows[edge], stations[edge]] = -np.inf
    return heard


def other_listings(catalogue: Catalogue) -> tuple[Array, Array]:
    """Each station's listings, itself included: where they start, and their positions."""
    size = catalogue.size
    members = matrices.matrix(np.arange(size), catalogue.listing_groups, 1, (size, size))
    listings = members @ matrices.transposed(members)
    return listings.indptr, listings.indices
