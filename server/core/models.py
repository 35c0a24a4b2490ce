"""The registry of model families: where each is saved, and which version of it serves.

Importing this loads no numeric library.
"""

import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from graph import modelfiles
from graph.errors import SkywaveError
from graph.modelfiles import Saved
from server.core.home import Home

if TYPE_CHECKING:
    from graph.audience.activity import ActivityModel
    from graph.embeddings import Embeddings
    from graph.stations.model import StationModel
    from graph.tracks.trained import TrackModel

Restored = TypeVar("Restored")


@dataclass(frozen=True)
class Family(Generic[Restored]):
    pattern: str
    """Its folder among the home's models. A `*` stands for the id of a station: see `of`."""
    restorer: str = "graph.modelfiles:as_saved"
    """`module:name` of the function that makes the model out of what was saved."""
    station_id: int = 0

    def of(self, station_id: int) -> Self:
        return replace(self, station_id=station_id)

    def members(self, home: Home) -> list[Self]:
        """One for each station that has a model of this family."""
        return [self.of(each) for each in sorted(self.revisions(home))]

    def folder(self, home: Home) -> Path:
        return home.models / self._place

    def version(self, home: Home) -> str | None:
        return modelfiles.current(self.folder(home))

    def facts(self, home: Home, version: str | None) -> dict[str, Any]:
        """Empty for a version that is missing or damaged."""
        return modelfiles.facts(self.folder(home), version) if version else {}

    def trained(self, home: Home, version: str) -> int:
        return modelfiles.trained(self.folder(home), version)

    def revision(self, home: Home) -> object:
        """For the cache. It moves with `version`, and is quick enough for every request."""
        return _stamp(f"{home.models}/{self._place}")

    def revisions(self, home: Home) -> dict[int, object]:
        """The `revision` of each of the `members`, by station id, at one `stat` for each."""
        above, _, below = f"{home.models}/{self.pattern}".rpartition("*")
        try:
            names = os.listdir(above)  # noqa: PTH208 - see `_stamp`
        except FileNotFoundError:
            return {}
        return {int(name): stamp for name in names if (stamp := _stamp(above + name + below))}

    def load(self, home: Home) -> Restored | None:
        """The current version or, if that is damaged, the newest that is whole. It is cached."""
        return home.cache.get(
            (self.pattern, self.station_id),
            {"version": self.revision(home)},
            lambda: modelfiles.load(self.folder(home), self.restore),
        )

    @property
    def restore(self) -> Callable[[Saved], Restored]:
        return pkgutil.resolve_name(self.restorer)

    @property
    def _place(self) -> str:
        return self.pattern.replace("*", str(self.station_id))


STATIONS: "Family[StationModel]" = Family("stations", "graph.stations.model:StationModel.restore")
TRACKS: "Family[TrackModel]" = Family("tracks", "graph.tracks.trained:TrackModel.restore")
ACTIVITY: "Family[ActivityModel]" = Family(
    "activity", "graph.audience.activity:ActivityModel.restore"
)
WORDS: "Family[Embeddings]" = Family("words", "graph.embeddings:Embeddings.restore")
SOUND_NETWORK: Family[Saved] = Family("sound/*/network")
SOUND_LIBRARY: Family[Saved] = Family("sound/*/library")
FAMILIES: tuple[Family[Any], ...] = STATIONS, TRACKS, ACTIVITY, WORDS, SOUND_NETWORK, SOUND_LIBRARY


def _stamp(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(f"{folder}/current")  # noqa: PTH116 - pathlib takes ten times as long
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_mtime_ns


def trained(home: Home) -> dict[str, int]:
    """When the serving version of each family was trained, for those that the stations share."""
    return {
        family.pattern: family.trained(home, version)
        for family in FAMILIES
        if (version := family.version(home) or "").isdecimal()
    }


def check(home: Home) -> None:
    """Raises if the current version of any folder of models is damaged."""
    registered = {family.folder(home): family for family in FAMILIES}
    for folder in modelfiles.families(home.models):
        whole = modelfiles.first_whole(folder, registered.get(folder, Family("")).restore)
        if (wanted := modelfiles.current(folder)) and not (whole and whole[0] == wanted):
            instead = "An earlier one serves" if whole else "No earlier one is whole"
            raise SkywaveError(
                f"The current model in {folder} is damaged. {instead}; run skywave train."
            )


def drop_spare_versions(home: Home) -> None:
    """Deletes those that were kept for a roll-back. The current ones stay."""
    for folder in modelfiles.families(home.models):
        modelfiles.remove(folder, set(modelfiles.versions(folder)) - {modelfiles.current(folder)})
