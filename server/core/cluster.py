"""Cluster storage: what several servers on one PostgreSQL database pass to each other through it.

A lone server on SQLite keeps its models, uploads and secret as files, and these tables stay empty.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    LargeBinary,
    Table,
    Text,
    inspect,
    select,
)

from graph import modelfiles
from graph.store import locks
from graph.store.backend import Backend
from graph.store.database import Database
from graph.store.tables import metadata

file_parts = Table(
    "file_parts",
    metadata,
    Column("bundle", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
# A version is listed only once all of its parts are stored.
model_versions = Table(
    "model_versions",
    metadata,
    Column("family", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("current", Boolean, nullable=False),
)
shared_secrets = Table(
    "shared_secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

TRANSIENT = "file_parts", "model_versions", "shared_secrets", "rate_counters", "job_lanes"
"""Tables whose rows no backup takes: it has the models, the uploads and the secret as files."""
CHUNK_BYTES = 2 * 2**20
"""Files are stored in chunks of this size, so that no file needs much memory."""

Listing = dict[str, bool]
"""A family's versions, each with whether it is the current one."""


def put_file(database: Database, bundle: str, name: str, content: IO[bytes]) -> int:
    """Returns the size. No other writer waits for it: nobody reads a bundle before it is listed."""
    size, part = 0, 0
    while (chunk := content.read(CHUNK_BYTES)) or not part:
        with database.connected() as connection:
            row = {"bundle": bundle, "name": name, "part": part, "content": chunk}
            connection.execute(file_parts.insert(), row)
        size, part = size + len(chunk), part + 1
    return size


def fetch_bundle(connection: Connection, bundle: str, folder: Path) -> None:
    """Writes each of the bundle's files into the folder."""
    own = file_parts.c.bundle == bundle
    for name in connection.scalars(select(file_parts.c.name).where(own).distinct()).all():
        path = folder / Path(name).name
        path.touch(mode=0o600)
        modelfiles.write(path, partial(_copy, connection, bundle, name))


def bundles(connection: Connection, prefix: str) -> set[str]:
    named = file_parts.c.bundle.startswith(prefix, autoescape=True)
    return set(connection.scalars(select(file_parts.c.bundle).where(named).distinct()))


def delete_bundles(connection: Connection, *bundles: str) -> None:
    connection.execute(file_parts.delete().where(file_parts.c.bundle.in_(bundles)))


def _copy(connection: Connection, bundle: str, name: str, file: IO[bytes]) -> None:
    own = file_parts.c.bundle == bundle, file_parts.c.name == name
    numbers = select(file_parts.c.part).where(*own).order_by(file_parts.c.part)
    for part in connection.scalars(numbers).all():
        query = select(file_parts.c.content).where(*own, file_parts.c.part == part)
        file.write(connection.execute(query).scalar_one())


def settle_secret(database: Database, proposed: bytes, replace: bool = False) -> bytes:
    """The first one proposed stays, so that each server accepts the others' cookies."""
    stored = select(shared_secrets.c.value)
    with database.reading() as connection:
        if not replace and (found := connection.scalar(stored)):
            return found
    with database.writing() as connection:
        if not replace and (found := connection.scalar(stored)):
            return found
        connection.execute(shared_secrets.delete())
        connection.execute(shared_secrets.insert().values(name="signing", value=proposed))
    return proposed


def stored_secret(backend: Backend) -> bytes | None:
    """Of a database that may be empty, or not yet migrated."""
    with backend.engine.connect() as connection:
        if not inspect(connection).has_table(shared_secrets.name):
            return None
        return connection.scalar(select(shared_secrets.c.value))


class ModelMirror:
    """This machine's copy of the database's models, for its workers to map into memory.

    It is the `modelfiles.Origin` of the families below `root`.
    """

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
            if _on_disk(folder) != published.get(family, {}):
                with modelfiles.locked(folder):
                    self._pull(folder)

    @contextmanager
    def changing(self, folder: Path) -> Iterator[None]:
        family = self._family(folder)
        with locks.held(self._database, f"models-{family}"), modelfiles.locked(folder):
            self._pull(folder)
            yield
            publish_family(self._database, family, folder)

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
                        fetch_bundle(connection, _bundle(family, version), draft)
                        shutil.rmtree(folder / version, ignore_errors=True)
                        draft.rename(folder / version)
                if listing[version] and modelfiles.current(folder) != version:
                    modelfiles.point(folder, version)
        if not any(listing.values()):
            modelfiles.point(folder, None)
        for version in set(modelfiles.versions(folder)) - set(listing):
            modelfiles.discard(folder, version)


def publish_family(database: Database, family: str, folder: Path) -> None:
    """Makes the database's family the same as the folder."""
    listing = _on_disk(folder)
    with database.reading() as connection:
        known = _published(connection).get(family, {})
    for version in set(listing) - set(known):
        with database.writing() as connection:
            delete_bundles(connection, _bundle(family, version))  # of an attempt that was cut short
        for path in (folder / version).iterdir():
            with path.open("rb") as file:
                put_file(database, _bundle(family, version), path.name, file)
    with database.writing() as connection:
        connection.execute(model_versions.delete().where(model_versions.c.family == family))
        for version, current in listing.items():
            row = {"family": family, "version": version, "current": current}
            connection.execute(model_versions.insert(), row)
        wanted = {_bundle(family, version) for version in listing}
        delete_bundles(connection, *bundles(connection, _bundle(family, "")) - wanted)


def _bundle(family: str, version: str) -> str:
    return f"model {family} {version}"


def _on_disk(folder: Path) -> Listing:
    current = modelfiles.current(folder)
    return {version: version == current for version in modelfiles.versions(folder)}


def _published(connection: Connection) -> dict[str, Listing]:
    found: dict[str, Listing] = {}
    for family, version, current in connection.execute(select(model_versions)):
        found.setdefault(family, {})[version] = current
    return found
