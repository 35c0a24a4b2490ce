"""A recipe laid out ahead of time for one model and catalogue, so that a list only follows it."""

import numpy as np

from graph.catalogue import Catalogue
from graph.histories import Histories
from graph.stations.model import FUSION, Model
from graph.stations.parts import Parts, Scorers
from graph.stations.recipe import DEFAULT, Recipe
from graph.stations.request import Mode
from graph.stations.scorers.base import Query
from graph.stations.scorers.own import Own

UNHEARD, HEARD = range(2)


class Plan:
    def __init__(
        self, scorers: Scorers, catalogue: Catalogue, fused: Recipe, mode: Mode, rules: bool = False
    ) -> None:
        self.rules = rules
        """Whether lists get variety and a place for a new station, which baselines go without."""
        unheard = {"cold": fused.cold, "heard": {}}.get(mode, fused.unheard)
        heard = fused.heard if mode in ("mixed", "heard") else {}
        self.names = tuple(name for name in {**unheard, **heard} if name in scorers)
        self.terms = np.array(
            [[side.get(name, (0, 1)) for name in self.names] for side in (unheard, heard)],
            dtype=np.float32,
        ).reshape(2, -1, 2)
        """Unheard and heard x parts x weight and scale."""

        own = {name: s for name in self.names if isinstance(s := scorers[name][0], Own)}
        self.on_edges = [(self.names.index(name), scorer) for name, scorer in own.items()]
        self.elsewhere = [(row, name) for row, name in enumerate(self.names) if name not in own]
        terms = {name: term for name, term in unheard.items() if name in scorers}
        self.own = {name: term for name, term in terms.items() if name in own}
        self.personal = {n: t for n, t in terms.items() if scorers[n][0].personal and n not in own}
        self.prior = np.zeros((1, catalogue.size), dtype=np.float32)
        """All parts that are the same for everybody, added up."""
        if shared := {name: term for name, term in terms.items() if not scorers[name][0].personal}:
            nobody = Query(Histories.picked(catalogue, [], [], []), 0)
            Parts(scorers, nobody).add_estimate(self.prior, shared)


def plan(model: Model, catalogue: Catalogue, name: str, by_default: bool, mode: Mode) -> Plan:
    """The named model's plan, made once. `by_default` passes over the learned weights."""
    plans, key = catalogue.derived(_plans), (model, name, by_default, mode)
    if key not in plans:
        fused = DEFAULT if by_default else model.recipe(name)
        plans[key] = Plan(model.scorers, catalogue, fused, mode, name == FUSION)
    return plans[key]


def _plans(catalogue: Catalogue) -> dict[tuple[Model, str, bool, Mode], Plan]:
    return {}
