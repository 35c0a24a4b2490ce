"""Models kept in the database, with a copy on each machine for its workers to map into memory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, select

from graph import modelfiles
from graph.store import locks
from graph.store.database import Database
from server.sharing import parts
from server.sharing.tables import model_versions

Listing = dict[str, bool]
"""A family's versions, each with whether it is the current one."""


class Mirror:
    """The `modelfiles.Origin` of the families below `root`."""

    def __init__(self, database: Database, root: Path) -> None:
        self._database, self.root = database, root
        for folder in root.parent, root:
            folder.mkdir(mode=0o700, exist_ok=True)

    def catch_up(self) -> None:
        """Makes the copy match the database. One small query, if it does already."""
        with self._database.reading() as connection:
            published = _published(connection)
        for family in sorted({*published, *map(self._family, modelfiles.families(self.root))}):
            folder = self.root / family
            if _held(folder) != published.get(family, {}):
                with modelfiles.locked(folder):
                    self._pull(folder)

    @contextmanager
    def changing(self, folder: Path) -> Iterator[None]:
        family = self._family(folder)
        with locks.held(self._database, f"models-{family}"), modelfiles.locked(folder):
            self._pull(folder)
            yield
            publish(self._database, family, folder)

    def repair(self, folder: Path, version: str) -> None:
        with modelfiles.locked(folder):
            self._pull(folder, again=version)

    def _family(self, folder: Path) -> str:
        return folder.relative_to(self.root).as_posix()

    def _pull(self, folder: Path, again: str | None = None) -> None:
        """The current version comes first, so that it serves while the older ones arrive."""
        family = self._family(folder)
        with self._database.reading() as connection:
            listing = _published(connection).get(family, {})
            for version in sorted(listing, key=lambda version: not listing[version]):
                if version == again or not (folder / version).exists():
                    with modelfiles.drafting(folder) as draft:
                        parts.fetch(connection, _bundle(family, version), draft)
                        shutil.rmtree(folder / version, ignore_errors=True)
                        draft.rename(folder / version)
                if listing[version] and modelfiles.current(folder) != version:
                    modelfiles.point(folder, version)
        if not any(listing.values()):
            modelfiles.point(folder, None)
        for version in set(modelfiles.versions(folder)) - set(listing):
            modelfiles.discard(folder, version)


def publish(database: Database, family: str, folder: Path) -> None:
    """Makes the database's family the same as the folder."""
    listing = _held(folder)
    with database.reading() as connection:
        known = _published(connection).get(family, {})
    for version in set(listing) - set(known):
        with database.writing() as connection:
            parts.delete(connection, _bundle(family, version))  # of an attempt that was cut short
        for path in (folder / version).iterdir():
            with path.open("rb") as file:
                parts.put(database, _bundle(family, version), path.name, file)
    with database.writing() as connection:
        connection.execute(model_versions.delete().where(model_versions.c.family == family))
        for version, current in listing.items():
            row = {"family": family, "version": version, "current": current}
            connection.execute(model_versions.insert(), row)
        wanted = {_bundle(family, version) for version in listing}
        parts.delete(connection, *parts.bundles(connection, _bundle(family, "")) - wanted)


def _bundle(family: str, version: str) -> str:
    return f"model {family} {version}"


def _held(folder: Path) -> Listing:
    current = modelfiles.current(folder)
    return {version: version == current for version in modelfiles.versions(folder)}


def _published(connection: Connection) -> dict[str, Listing]:
    found: dict[str, Listing] = {}
    for family, version, current in connection.execute(select(model_versions)):
        found.setdefault(family, {})[version] = current
    return found
