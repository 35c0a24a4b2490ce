"""The one secret of all servers on a database, so that each accepts the others' cookies."""

from sqlalchemy import select

from graph.store.database import Database
from server.sharing.tables import shared_secrets


def settle(database: Database, proposed: bytes, replace: bool = False) -> bytes:
    """The first one proposed stays."""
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
