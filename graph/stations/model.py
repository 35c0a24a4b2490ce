"""A fitted station model, and its form on disk."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from graph import modelfiles
from graph.errors import SkywaveError
from graph.fusion import Term
from graph.stations import recipe
from graph.stations.recipe import Recipe
from graph.stations.scorers import SCORERS
from graph.stations.scorers.base import Scorer, State
from profiles.matrices import Array, Matrix

FUSION = "fusion"
MODELS = (FUSION, "frs", *SCORERS)


def check_name(name: str) -> str:
    if name not in MODELS:
        raise SkywaveError(f"There is no model {name!r}. Choose from: {', '.join(MODELS)}.")
    return name


@dataclass(frozen=True, eq=False)
class Model:
    station_ids: Array
    """The stations that the arrays describe, in their order."""
    names: tuple[str, ...]
    """The models that it can serve."""
    scorers: dict[str, tuple[Scorer, State]]
    """A scorer that found nothing to learn from is absent."""
    learned: Recipe | None = None
    beta: float = 0.5
    companions: Matrix | None = None
    """For reasons: stations that enough people hear together to be named."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What training saw and measured."""
    version: str | None = None

    def recipe(self, name: str) -> Recipe:
        if name == FUSION:
            return self.learned or recipe.DEFAULT
        return recipe.plain(
            {"ibrs": 1 - self.beta, "cbrs": self.beta} if name == "frs" else {name: 1}
        )

    def save(self, folder: Path) -> "Model":
        arrays: modelfiles.Arrays = {"station_ids": self.station_ids}
        if self.companions is not None:
            arrays["companions"] = self.companions
        for name, (_, state) in self.scorers.items():
            arrays |= {f"{name}/{key}": array for key, array in state.items()}
        facts = {
            **self.facts,
            "names": self.names,
            "settings": {name: asdict(scorer) for name, (scorer, _) in self.scorers.items()},
            "weights": self.learned and described(self.learned),
            "beta": self.beta,
        }
        return replace(self, facts=facts, version=modelfiles.save(folder, facts, arrays))

    @classmethod
    def load(cls, folder: Path) -> "Model | None":
        if (saved := modelfiles.load(folder)) is None:
            return None
        version, facts, arrays = saved
        scorers: dict[str, tuple[Scorer, State]] = {
            name: (replace(SCORERS[name], **settings), {})
            for name, settings in facts["settings"].items()
        }
        for path, array in arrays.items():
            name, _, key = path.partition("/")
            if key:
                scorers[name][1][key] = array
        fusions = {
            group: {name: Term(**term) for name, term in terms.items()}
            for group, terms in (facts["weights"] or {}).items()
        }
        learned = Recipe(**fusions) if fusions else None
        ids, companions = arrays["station_ids"], arrays.get("companions")
        return cls(
            ids, tuple(facts["names"]), scorers, learned, facts["beta"], companions, facts, version
        )


def described(fused: Recipe) -> dict[str, dict[str, dict[str, float]]]:
    """Each group's terms, as JSON."""
    return {
        group: {name: term._asdict() for name, term in fusion.items()}
        for group, fusion in fused.fusions.items()
    }
