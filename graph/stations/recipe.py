"""Which parts a station's score is made of, and what they weigh before any data says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from graph.fusion import Fusion, Term, linear


@dataclass(frozen=True)
class Recipe:
    unheard: Fusion
    """For a station that this listener has not heard."""
    heard: Fusion
    cold: Fusion
    """For ranking only the stations that nobody has heard."""

    @property
    def fusions(self) -> dict[str, Fusion]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def parts(self) -> list[str]:
        return list({**self.unheard, **self.heard, **self.cold})

    def without(self, part: str) -> "Recipe":
        kept = ({n: t for n, t in fusion.items() if n != part} for fusion in self.fusions.values())
        return Recipe(*kept)


def plain(weights: Mapping[str, float]) -> Recipe:
    """A weighted sum of raw scores, the same for every station."""
    fusion = {name: linear(weight) for name, weight in weights.items()}
    return Recipe(fusion, fusion, fusion)


STATED = {
    "feedback": Term(1.5, 1.0),
    "boosts": Term(2.0, 0.5),
    "on-air": Term(2.0, 1.0),
}
"""Never fitted: these obey the listener or the clock, which a later period cannot judge."""

CONTENT = {
    "tags": Term(6.0, 1.0),
    "related": Term(2.0, 1.0),
    "artists": Term(1.0, 0.2),
    "walk": Term(0.6, 0.2),
    "locale": Term(1.3, 1.0),
    "votes": Term(0.12, 100.0),
}
COLLABORATIVE = {
    "user-knn": Term(0.8, 0.05),
    "audience": Term(0.3, 0.1),
}
RETURNING = {
    "familiar": Term(0.5, 1.0),
    "habit": Term(1.5, 0.1),
}

DEFAULT = Recipe(
    unheard=CONTENT | COLLABORATIVE | STATED,
    heard=CONTENT | COLLABORATIVE | RETURNING | STATED,
    cold=CONTENT | STATED,
)
"""Profiles first. Serves where there is too little to validate on, and any listener who is known
by artists and tags rather than by stations."""

PRIORS = ("audience", "trend", "newcomers", "loyalty")
FOR_COLD = (*CONTENT, "filled")
"""The parts that training tries for cold stations."""
FOR_WELL_KNOWN_COLD = (*FOR_COLD, "ibrs")
"""If those are only new to us: `ibrs` leans to rich profiles, as audiences do."""

SIGNED = {*PRIORS, "familiar", "edlae"}
"""Parts that may get a negative weight, to correct what another part counts too often."""
