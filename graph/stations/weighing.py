"""Fits the fusion's weights on validation lists: for unheard, heard and cold stations."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from graph import fusion, metrics, workers
from graph.fusion import Examples, Term
from graph.stations import recipe
from graph.stations.eligibility import field
from graph.stations.parts import Parts, Scorers
from graph.stations.plans import Plan
from graph.stations.recipe import Recipe
from graph.stations.request import Mode, Request
from graph.stations.scorers import FOR_HEARD, FOR_UNHEARD
from graph.stations.validation import Validation
from profiles import kernels
from profiles.matrices import Array, Matrix

LIKELY = 120
"""Candidates in a list: those that a rough fusion likes best, where the top ten is decided."""
RANDOM = 30
"""And these, so that no weight that would lift the rest of the catalogue goes unnoticed."""
MOST_HEARD = 80
SHORTLISTING = ("edlae-tags", "edlae", "filled", "tags", "artists", "user-knn", "audience")
LEAST_TAG_WEIGHT = Term(1.0, 1.0)
"""Tags stay a part, whatever validation says: nothing else reaches a new station."""


def fit(validation: Validation, scorers: Scorers) -> Recipe | None:
    """None if validation has too few lists for any group."""
    tried: dict[Mode, Collection[str]] = {"new": FOR_UNHEARD, "cold": recipe.FOR_COLD}
    if not validation.cold_are_obscure:
        tried["cold"] = recipe.FOR_WELL_KNOWN_COLD
    wanted, withheld, seed = validation.wanted, validation.withheld, validation.seed

    def gather(rows: slice, parts: Parts) -> list[Examples]:
        random, gathered = np.random.default_rng([seed, rows.start]), []
        for mode, names in tried.items():
            candidates = _candidates(parts, mode, names, withheld, random)
            gathered.append(_examples(parts, wanted[mode][rows], candidates, names))
        names = (*FOR_UNHEARD, *FOR_HEARD)
        return [*gathered, _examples(parts, wanted["mixed"][rows], _heard(parts), names)]

    new, cold, heard = map(_joined, zip(*validation.each_run(scorers, gather), strict=True))
    unheard, cold_terms = workers.side_by_side(
        lambda: _fitted(new, validation.metric, recipe.CONTENT | recipe.COLLABORATIVE),
        lambda: _fitted(cold, validation.metric, recipe.CONTENT),
    )
    unheard_terms = unheard or recipe.CONTENT | recipe.COLLABORATIVE
    mixed = _beside(heard, new, unheard_terms)
    returns = heard.hits.any(axis=1).sum() >= fusion.LEAST_LISTS
    heard_terms = returns and fusion.fit(
        mixed, validation.metric, recipe.RETURNING, _positive(mixed), recipe.PRIORS
    )
    if not (unheard or cold_terms or heard_terms):
        return None
    return Recipe(
        unheard=unheard_terms | recipe.STATED,
        heard=(heard_terms or unheard_terms | recipe.RETURNING) | recipe.STATED,
        cold=(cold_terms or recipe.CONTENT) | recipe.STATED,
    )


def _positive(examples: Examples) -> set[str]:
    return set(examples.raw) - recipe.SIGNED


def _fitted(examples: Examples, metric: str, defaults: dict[str, Term]) -> dict[str, Term] | None:
    """None unless the fit clearly beats the defaults. A part about content that validation had no
    chance to judge keeps its default weight."""
    judged = {
        name: raw
        for name, raw in examples.raw.items()
        if raw.any(axis=1).sum() >= fusion.LEAST_LISTS
    }
    examples = replace(examples, raw=judged)
    if not (terms := fusion.fit(examples, metric, (), _positive(examples), recipe.PRIORS)):
        return None
    if not fusion.clearly_better(terms, defaults, examples, metric):
        return None
    unjudged = {name: term for name, term in recipe.CONTENT.items() if name not in judged}
    return {"tags": LEAST_TAG_WEIGHT} | unjudged | terms


def _candidates(
    parts: Parts, mode: Mode, names: Collection[str], withheld: Array, random: np.random.Generator
) -> Array:
    nothing = Plan({}, parts.query.catalogue, recipe.plain({}), mode)
    rough = field(parts, nothing, Request(mode=mode)).estimates
    if mode == "new":
        rough[:, withheld] = -np.inf
    pool = np.flatnonzero(rough.max(axis=0) == 0)
    barred = rough.copy()
    for name in SHORTLISTING:
        if name in names and len(pool) and (scores := parts[name]) is not None:
            _add_by_peak(rough, barred, scores, 0.1 if name in ("audience", "tags") else 1.0)
    likely = kernels.topk_rows(rough, min(LIKELY, rough.shape[1]))
    rows = np.arange(len(rough))[:, None]
    barred[rows, likely] = -np.inf
    others = random.choice(pool if len(pool) else 1, (len(rough), RANDOM))
    return np.hstack([likely, np.where(barred[rows, others] == 0, others, -1)])


@kernels.compiled
def _add_by_peak(totals: Array, barred: Array, scores: Array, weight: float) -> None:
    """Adds each row of scores, scaled so that its best open station gets `weight`."""
    best, open_ones = np.empty(1, dtype=np.int64), np.empty(totals.shape[1], dtype=np.float32)
    for row in range(len(totals)):
        own, total = scores[row if len(scores) > 1 else 0], totals[row]
        for station in range(len(total)):
            open_ones[station] = own[station] + barred[row, station]
        peak = open_ones[best[0]] if kernels.topk(open_ones, best) else 0
        scale = np.float32(weight / max(peak, 1e-9))
        for station in range(len(total)):
            total[station] += own[station] * scale


def _heard(parts: Parts) -> Array:
    edges = parts.query.histories.stations
    strongest = kernels.prune_rows(edges.matrix(edges.known * (edges.taste + 1e-6)), MOST_HEARD)
    lengths = np.diff(strongest.indptr)
    stations = np.full((len(lengths), MOST_HEARD), -1, dtype=np.int64)
    stations[np.arange(MOST_HEARD) < lengths[:, None]] = strongest.indices
    return stations


def _examples(parts: Parts, wanted: Matrix, candidates: Array, names: Iterable[str]) -> Examples:
    raw = {name: values for name in names if (values := parts.at(name, candidates)) is not None}
    base = np.where(candidates >= 0, 0, -np.inf).astype(np.float32)
    return Examples(raw, metrics.hits(candidates, wanted), base, np.diff(wanted.indptr), candidates)


def _joined(batches: Sequence[Examples]) -> Examples:
    names = dict.fromkeys(name for batch in batches for name in batch.raw)
    raw = {
        name: np.vstack([batch.raw.get(name, np.zeros_like(batch.base)) for batch in batches])
        for name in names
    }
    fields = "hits", "base", "wanted", "items"
    return Examples(
        raw, *(np.concatenate([getattr(b, field) for b in batches]) for field in fields)
    )


def _beside(heard: Examples, new: Examples, unheard: dict[str, Term]) -> Examples:
    """Heard stations competing with the best unheard ones, whose scores are settled by now."""
    settled = sum(fusion.contributions(unheard, new.raw).values(), new.base)
    best = np.argsort(-settled, axis=1)[:, : MOST_HEARD // 2]
    free = {*unheard, *FOR_HEARD, *recipe.PRIORS}
    raw = {
        name: np.pad(values, ((0, 0), (0, best.shape[1])))
        for name, values in heard.raw.items()
        if name in free
    }
    assert heard.items is not None and new.items is not None
    sides = (heard.hits, new.hits), (heard.base, settled), (heard.items, new.items)
    hits, base, items = (
        np.hstack([own, np.take_along_axis(other, best, 1)]) for own, other in sides
    )
    return Examples(raw, hits, base, heard.wanted, items)
