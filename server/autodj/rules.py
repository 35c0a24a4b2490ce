"""A station's rotation rules, as stored."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from graph.autodj.rules import Rules
from graph.errors import SkywaveError
from graph.store import lookup
from server.autodj.tables import put, rotation_rules, row_of
from server.core.home import Home


def stored(connection: Connection, station_id: int) -> Rules:
    row = row_of(connection, rotation_rules, station_id)
    return Rules.model_validate(row.rules if row else {})


def of_station(home: Home, station: str) -> Rules:
    with home.database.reading() as connection:
        return stored(connection, lookup.station(connection, station).id)


def change(home: Home, station: str, changes: Mapping[str, Any]) -> Rules:
    """Only what is given changes; `dayparts` replaces the whole list."""
    with home.database.writing() as connection:
        station_id = lookup.station(connection, station).id
        merged = stored(connection, station_id).model_dump()
        for name, value in changes.items():
            partial = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = merged[name] | value if partial else value
        try:
            rules = Rules.model_validate(merged)
        except ValidationError as error:
            fault = error.errors()[0]
            where = (str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
            what = fault["msg"].removeprefix("Value error, ")
            raise SkywaveError(f"In {' '.join(where)}: {what[0].lower()}{what[1:]}.") from None
        put(connection, rotation_rules, station_id, rules=rules.model_dump(mode="json"))
    return rules
