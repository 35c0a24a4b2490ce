"""A validation slice of the training data, and what is tuned on it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from graph import fusion, metrics, splits, workers
from graph.catalogue import Catalogue
from graph.snapshot import Snapshot
from graph.stations import ranking, recipe
from graph.stations.parts import Parts, Scorers
from graph.stations.plans import Plan
from graph.stations.recipe import Recipe
from graph.stations.request import Mode, Request
from graph.stations.scorers.base import Query, Scorer, State
from profiles import matrices
from profiles.matrices import Array, Matrix

MOST_LISTENERS = 2_000
MOST_CELLS = 20_000_000
"""Fewer listeners are sampled as the catalogue grows, down to `FEWEST_LISTENERS`."""
FEWEST_LISTENERS = 800
WITHHELD_SHARE = 0.1
COLD_TO_COMPARE = 20

T = TypeVar("T")


class Validation:
    """The last week where listens have times, else a random fifth of the pairs. Where stations have
    tags, some small ones are also withheld whole, to stand for new ones."""

    def __init__(self, snapshot: Snapshot, metric: str, seed: int) -> None:
        self.metric = metric
        self.seed, random = seed, np.random.default_rng(seed)
        self.cold_are_obscure = _cold_are_obscure(snapshot.catalogue)
        withheld = None
        if snapshot.catalogue.tag_vectors.nnz:
            audience = snapshot.audience()
            small = audience <= np.quantile(audience, 0.9 if self.cold_are_obscure else 0.98)
            withheld = small & splits.some_stations(snapshot, random, WITHHELD_SHARE)
        self.timed = splits.is_timed(snapshot)
        split = (
            splits.temporal(snapshot, withheld)
            if self.timed
            else splits.holdout(snapshot, random, withheld)
        )
        self.train, histories = split.train, split.train.histories
        # Only listeners who may sway others' lists may sway the weights.
        trusted = histories.stations.sums(self.train.edge_trust) > 0
        rows = np.flatnonzero(trusted & (np.diff(split.wanted.indptr) > 0))
        most = np.clip(
            MOST_CELLS // max(self.train.catalogue.size, 1), FEWEST_LISTENERS, MOST_LISTENERS
        )
        rows = np.sort(random.permutation(rows)[:most])
        self.histories = histories.take(rows)
        wanted = split.wanted[rows]
        known = self.histories.stations.matrix(self.histories.stations.known)
        warm = matrices.only(wanted, ~split.withheld[wanted.indices])
        self.wanted: dict[Mode, Matrix] = {
            "mixed": warm,
            "new": warm - warm.multiply(known),
            "cold": matrices.only(wanted, ~self.train.catalogue.heard[wanted.indices]),
        }
        self.withheld = split.withheld

    @property
    def size(self) -> int:
        return self.histories.size

    def each_run(
        self, scorers: Scorers, work: Callable[[slice, Parts], T], most: int | None = None
    ) -> list[T]:
        """What `work` makes of the sampled listeners, or evenly `most` of them, a run at a time."""
        histories, now = self.histories, self.train.now
        step = -(-self.size // (most or self.size))

        def of_run(run: slice) -> T:
            rows = slice(run.start * step, run.stop * step, step)
            own = histories.take(np.arange(histories.size)[rows])
            return work(rows, Parts(scorers, Query(own, now)))

        runs = ranking.runs(-(-self.size // step), histories.catalogue, self.train.histories.size)
        return workers.each(of_run, runs)

    def figures(
        self, scorers: Scorers, recipes: Sequence[Recipe], most: int | None = None
    ) -> Array:
        """The mean metric of each recipe's lists of stations new to the listener."""
        request, wanted, metric = Request(fusion.CUTOFF, "new"), self.wanted["new"], self.metric
        plans = [Plan(scorers, self.histories.catalogue, fused, "new") for fused in recipes]

        def listed(rows: slice, parts: Parts) -> tuple[Array, Array]:
            lists = [ranking.rank_parts(parts, plan, request).stations for plan in plans]
            return np.arange(wanted.shape[0])[rows], np.stack(lists)

        rows, lists = zip(*self.each_run(scorers, listed, most), strict=True)
        theirs = wanted[np.concatenate(rows)]
        totals = [
            np.nansum(metrics.of_lists(own, theirs, request.n)[metric]) for own in np.hstack(lists)
        ]
        return np.array(totals) / max(np.count_nonzero(np.diff(theirs.indptr)), 1)

    def best_variant(self, scorer: Scorer) -> tuple[Scorer, State] | None:
        """The scorer's best settings, fitted to the training part of the slice."""
        if len(variants := scorer.variants()) > 1:
            fitted = ((draft := v.draft(), draft.fit(self.train)) for v in variants)
            drafts = {
                str(i): (d, state) for i, (d, state) in enumerate(fitted) if state is not None
            }
            if not drafts:
                return None
            figures = self.figures(drafts, [recipe.plain({key: 1}) for key in drafts])
            best = list(drafts)[figures.argmax()]
            if (scorer := variants[int(best)]) == drafts[best][0]:
                return drafts[best]
        return None if (state := scorer.fit(self.train)) is None else (scorer, state)


def _cold_are_obscure(catalogue: Catalogue) -> bool:
    """Stations that nobody has heard are mostly small ones. But if they have over half as many tags
    as the rest, they may be only new to us, and well known elsewhere."""
    tags, heard = np.diff(catalogue.stated_tags.indptr), catalogue.heard
    if np.count_nonzero(~heard) < COLD_TO_COMPARE or not heard.any():
        return True
    return bool(tags[~heard].mean() < tags[heard].mean() / 2)
