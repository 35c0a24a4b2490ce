"""Settings that admins change while the server runs, stored as JSON."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import JSON, Column, Table, Text, select

from graph.store.tables import metadata
from server.core.home import Home

Value = TypeVar("Value")

options = Table(
    "options",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)


@dataclass(frozen=True)
class Option(Generic[Value]):
    name: str
    default: Value

    def get(self, home: Home) -> Value:
        with home.database.reading() as connection:
            query = select(options.c.value).where(options.c.name == self.name)
            row = connection.execute(query).first()
        return self.default if row is None else row.value

    def set(self, home: Home, value: Value) -> None:
        with home.database.writing() as connection:
            connection.execute(options.delete().where(options.c.name == self.name))
            connection.execute(options.insert().values(name=self.name, value=value))
