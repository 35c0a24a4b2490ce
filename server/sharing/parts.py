"""Bundles of files in the database, in parts, so that no size needs much memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, select

from graph import modelfiles
from graph.store.database import Database
from server.sharing.tables import file_parts

PART_BYTES = 2 * 2**20


def put(database: Database, bundle: str, name: str, content: IO[bytes]) -> int:
    """Returns the size. No other writer waits for it: nobody reads a bundle before it is listed."""
    size, part = 0, 0
    while (piece := content.read(PART_BYTES)) or not part:
        with database.connected() as connection:
            row = {"bundle": bundle, "name": name, "part": part, "content": piece}
            connection.execute(file_parts.insert(), row)
        size, part = size + len(piece), part + 1
    return size


def fetch(connection: Connection, bundle: str, folder: Path) -> None:
    """Writes each of the bundle's files into the folder."""
    own = file_parts.c.bundle == bundle
    for name in connection.scalars(select(file_parts.c.name).where(own).distinct()).all():
        path = folder / Path(name).name
        path.touch(mode=0o600)
        modelfiles.write(path, partial(_copy, _pieces(connection, bundle, name)))


def bundles(connection: Connection, prefix: str) -> set[str]:
    named = file_parts.c.bundle.startswith(prefix, autoescape=True)
    return set(connection.scalars(select(file_parts.c.bundle).where(named).distinct()))


def delete(connection: Connection, *bundles: str) -> None:
    connection.execute(file_parts.delete().where(file_parts.c.bundle.in_(bundles)))


def _pieces(connection: Connection, bundle: str, name: str) -> Iterator[bytes]:
    own = file_parts.c.bundle == bundle, file_parts.c.name == name
    numbers = select(file_parts.c.part).where(*own).order_by(file_parts.c.part)
    for part in connection.scalars(numbers).all():
        query = select(file_parts.c.content).where(*own, file_parts.c.part == part)
        yield connection.execute(query).scalar_one()


def _copy(pieces: Iterator[bytes], file: IO[bytes]) -> None:
    file.writelines(pieces)
