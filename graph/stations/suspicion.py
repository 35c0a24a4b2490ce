"""What looks like an attempt to boost a station. Lists already discount all of it."""

from typing import NamedTuple

import numpy as np

from graph import influence
from graph.snapshot import Snapshot
from profiles import tags
from profiles.decay import DAY
from profiles.matrices import Array

LEAST_FRESH_ACCOUNTS = 20
TIMES_THE_USUAL = 3
MOST_VISITS_A_DAY = 100
LEAST_VISITS = 1_000
MOST_FINDINGS = 50


class Finding(NamedTuple):
    kind: str
    station: str
    listener: str | None
    size: int
    description: str


def findings(snapshot: Snapshot) -> list[Finding]:
    """The largest of each kind first."""
    return [*_fresh_accounts(snapshot), *_heavy_accounts(snapshot), *_stuffed_tags(snapshot)]


def _largest(sizes: Array, flagged: Array) -> list[int]:
    places = np.flatnonzero(flagged)
    return places[np.argsort(-sizes[places], kind="stable")][:MOST_FINDINGS].tolist()


def _fresh_accounts(snapshot: Snapshot) -> list[Finding]:
    """Stations where such accounts are far commoner, beside trusted ones, than elsewhere."""
    catalogue, histories = snapshot.catalogue, snapshot.histories
    edges = histories.stations
    bare = influence.trust(edges) == 0
    fresh = np.bincount(edges.targets, bare[edges.owners] & edges.known, minlength=catalogue.size)
    trusted = snapshot.audience()
    elsewhere = (fresh.sum() - fresh + 1) / (trusted.sum() - trusted + 1)
    flagged = fresh >= LEAST_FRESH_ACCOUNTS
    flagged &= fresh > TIMES_THE_USUAL * elsewhere * (trusted + 1)
    text = "{:,} fresh accounts have heard this station and nothing else."
    return [
        Finding(
            "fresh accounts", catalogue.keys[at], None, int(fresh[at]), text.format(int(fresh[at]))
        )
        for at in _largest(fresh, flagged)
    ]


def _heavy_accounts(snapshot: Snapshot) -> list[Finding]:
    """A count without times is a lifetime's: it stands out only against the listener's others."""
    edges = snapshot.histories.stations
    visits = edges["listens"]
    days = (edges["last_time"] - edges["first_time"]) / DAY + 1
    nothing_else = visits > 0.99 * edges.sums(visits)[edges.owners]
    too_many = np.where(
        edges["undated"] > visits / 2, nothing_else, visits > MOST_VISITS_A_DAY * days
    )
    keys, text = snapshot.listeners["key"], "One account has {:,} visits, more than a person makes."
    return [
        Finding(
            "heavy account",
            snapshot.catalogue.keys[edges.targets[at]],
            keys[int(edges.owners[at])],
            int(visits[at]),
            text.format(int(visits[at])),
        )
        for at in _largest(visits, too_many & (visits >= LEAST_VISITS))
    ]


def _stuffed_tags(snapshot: Snapshot) -> list[Finding]:
    catalogue = snapshot.catalogue
    counts = np.diff(catalogue.stated_tags.indptr)
    flagged = tags.effective_count(catalogue.stated_tags) > 2 * tags.CREDIBLE_TAGS
    text = "The station claims {:,} tags."
    return [
        Finding("tag stuffing", catalogue.keys[at], None, int(counts[at]), text.format(counts[at]))
        for at in _largest(counts, flagged)
    ]
