"""Scorers' raw scores for a query, and the fusion that turns them into parts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from graph.catalogue import Catalogue
from graph.fusion import Fusion
from graph.histories import Histories
from graph.stations import candidates, parts, retrieval, topn
from graph.stations.model import DEFAULT_WEIGHTS, FUSION, StationModel, Weights
from graph.stations.request import Mode
from graph.stations.scorers.base import Query, Scorer, State, Table, as_rows
from profiles import kernels
from profiles.decay import HOUR
from profiles.kernels import frozen
from profiles.matrices import Array, Rows

Scorers = Mapping[str, tuple[Scorer, State]]
MOST_KEPT_FEATURES = 1_500


class RawScores:
    """What each scorer says for one query, worked out when first needed."""

    def __init__(self, scorers: Scorers, query: Query) -> None:
        self.scorers, self.query = scorers, query
        self.shape = query.histories.stations.shape
        self._dense: dict[str, Array | None] = {}
        self._rows: dict[str, Rows | None] = {}

    def _fitted(self, name: str) -> tuple[Scorer, State] | None:
        fitted = self.scorers.get(name)
        return fitted if fitted and fitted[0].applies(self.query.catalogue) else None

    def dense(self, name: str) -> Array | None:
        """As `Scorer.score` gives them; None if the scorer has no opinion."""
        if name not in self._dense:
            fitted = self._fitted(name)
            self._dense[name] = fitted[0].score(fitted[1], self.query) if fitted else None
        return self._dense[name]

    def __getitem__(self, name: str) -> Array | None:
        """Listeners x stations, or one row for all of them."""
        scores = self.dense(name)
        if scores is not None and scores.shape[1] < self.shape[1]:
            scores = np.pad(scores, ((0, 0), (0, self.shape[1] - scores.shape[1])))
        return scores

    def at(self, name: str, stations: Array) -> Array | None:
        """The scores for listeners x places."""
        if (fitted := self._fitted(name)) is None:
            return None
        (scorer, state), out = fitted, np.empty(stations.shape, dtype=np.float32)
        rows = np.repeat(np.arange(len(stations), dtype=np.int32), stations.shape[1])
        places = rows, stations.astype(np.int32).ravel(), out.ravel()
        if scorer.has_features and name not in self._dense:
            if (features := scorer.features(state, self.query)) is None:
                return None
            table = scorer.table(state, self.query.catalogue)
            if table.profiles is not None and isinstance(features, np.ndarray):
                kernels.sampled_matmul(features, table.profiles, *places)
                return out
            self._dense[name] = table.scores(features, self.shape[1])
        if (scores := self.dense(name)) is None:
            return None
        kernels.gather(scores, *places)
        return out

    def add_to(self, totals: Array, fusion: Fusion) -> Array:
        """Adds the fusion's score of every station."""
        for name, term in fusion.items():
            if (scores := self.dense(name)) is not None:
                term.add_to(totals, scores)
        return totals

    def features(self, prepared: "PreparedFusion") -> retrieval.Features:
        """Of its personal parts. They stay with one listener's history for their next list."""
        query, histories = self.query, self.query.histories
        asked = prepared, query.at // HOUR, query.languages, query.country, query.similar
        last, features = histories.last_features
        if last != asked:
            features = self._features(prepared)
            if histories.size == 1 and prepared.steady and len(features.keys) <= MOST_KEPT_FEATURES:
                histories.last_features = asked, features
        return features

    def _features(self, prepared: "PreparedFusion") -> retrieval.Features:
        """Where a scorer has only `score`, the scores stand for them."""
        query, known, given, found = self.query, self._rows, [], []
        for index, name, scorer, state in prepared.personal:
            if name in known:
                rows = known[name]
            else:
                own = scorer.features(state, query) if scorer else self._of_everybody(name)
                rows = known[name] = own if own is None else as_rows(own)
            if rows is not None:
                given.append(index)
                found.append(rows)
        starts, keys, weights = zip(*found, _NO_ROWS, strict=True)
        return retrieval.Features(
            np.array(given, dtype=np.int64),
            np.concatenate(starts, dtype=np.int32),
            np.concatenate(keys, dtype=np.int32),
            np.concatenate(weights, dtype=np.float32),
        )

    def _of_everybody(self, name: str) -> Array | None:
        if (scores := self.dense(name)) is None:
            return None
        scores = np.ascontiguousarray(scores[:, : self.shape[1]], dtype=np.float32)
        return scores if len(scores) == self.shape[0] else scores.repeat(self.shape[0], axis=0)


_NO_ROWS = Rows(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


class PreparedFusion:
    """Weights and tables laid out ahead for one catalogue and mode, so that a list follows them."""

    def __init__(
        self,
        scorers: Scorers,
        catalogue: Catalogue,
        weights: Weights,
        mode: Mode,
        rerank: bool = False,
    ) -> None:
        self.rerank = rerank
        """Whether lists get variety and a place for a new station, which baselines go without."""
        scorers = {name: own for name, own in scorers.items() if own[0].applies(catalogue)}
        self.unheard = {"cold": weights.cold, "heard": {}}.get(mode, weights.unheard)
        heard = weights.heard if mode in ("mixed", "heard") else {}
        self.names = tuple(name for name in {**self.unheard, **heard} if name in scorers)
        self.terms = np.array(
            [[side.get(name, (0, 1)) for side in (self.unheard, heard)] for name in self.names],
            dtype=np.float32,
        )
        """Parts x unheard and heard x weight and scale."""
        self.finds_sisters = [scorers[name][0].finds_sisters for name in self.names]
        self.steady = all(scorers[name][0].steady for name in self.names)

        nobody = RawScores(scorers, Query(Histories.picked(catalogue, [], [], []), 0))
        self.layouts: list[parts.Layout] = []
        self.personal: list[tuple[int, str, Scorer | None, State]] = []
        """Each such part's index, name and, if it has features, scorer and state."""
        for index, name in enumerate(self.names):
            scorer, state = scorers[name]
            if scorer.personal:
                table = scorer.table(state, catalogue) if scorer.has_features else Table()
                self.layouts.append(parts.layout(table))
                self.personal.append((index, name, scorer if scorer.has_features else None, state))
            elif (scores := nobody[name]) is None:
                self.layouts.append(parts.layout(Table()))
            else:
                self.layouts.append(parts.shared_layout(scores))
        self.width = max((own.width for own in self.layouts), default=0)

        hidden = catalogue.derived(candidates.hidden) | (mode == "heard")
        shared = [name for name in self.names if not scorers[name][0].personal]
        self.prior = nobody.add_to(
            np.where(hidden, -np.inf, np.float32(0))[None],
            {name: self.unheard[name] for name in shared if name in self.unheard},
        )[0]
        self.leaders = np.argsort(-self.prior, kind="stable")[: np.count_nonzero(~hidden)]
        self.idle_leads = catalogue.derived(candidates.leads_of_idle)
        self.kinds = topn.kinds(catalogue, rerank)

    @cached_property
    def plan(self) -> retrieval.Plan:
        each = map(parts.part, self.layouts, self.terms, self.finds_sisters)
        return retrieval.Plan(
            parts=retrieval.part_list(list(each)),
            prior=frozen(self.prior, np.float32),
            leaders=self.leaders.astype(np.int32),
            idle_leads=frozen(self.idle_leads, np.int32),
            kinds=frozen(self.kinds, np.int32),
        )

    def __getstate__(self) -> dict[str, Any]:
        """The plan holds addresses, and so belongs to its process."""
        return {name: value for name, value in vars(self).items() if name != "plan"}


def prepare(
    model: StationModel, catalogue: Catalogue, name: str, use_defaults: bool, mode: Mode
) -> PreparedFusion:
    """The named model's fusion, prepared once. `use_defaults` passes over the learned weights."""
    prepared, key = catalogue.derived(_prepared), (model, name, use_defaults, mode)
    if key not in prepared:
        weights = DEFAULT_WEIGHTS if use_defaults else model.weights(name)
        prepared[key] = PreparedFusion(model.scorers, catalogue, weights, mode, name == FUSION)
    return prepared[key]


def _prepared(catalogue: Catalogue) -> dict[tuple[StationModel, str, bool, Mode], PreparedFusion]:
    return {}
