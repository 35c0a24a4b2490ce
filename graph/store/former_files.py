"""SQLite files that an upgrade or a move has left behind, in whichever version of the tables.

They stay usable as a way back, so they are never migrated. Rows are found by their columns' names.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table, column, func, select, table, tuple_

from graph.store import bulk
from graph.store.database import Database, opening
from graph.store.sqlite import SQLite

_NAMES = "spelling", "track", "artist", "station", "tag"
"""Each is a table `NAMEs`, to which columns `NAME_id` refer. None refers to an earlier one."""


def upgraded_from(file: Path) -> list[Path]:
    """The copies that migrations have made of the file, with any draft of one."""
    found = file.parent.glob("*.version-[0-9][0-9][0-9][0-9]*")
    start = f"{file.name}.version-"
    return sorted(
        copy
        for copy in found
        if copy.name.startswith(start) and copy.name[len(start) + 4 :] in ("", ".draft")
    )


def erase(
    file: Path,
    listener: str,
    account: tuple[int, int],
    is_own_key: Callable[[str], bool],
    current: Database,
) -> None:
    """Deletes their rows and account, and the names that went with them in `current` too.

    The `account`, by its id and time of creation, may have been linked to them since the copy was
    made, and have a history of its own there.
    """
    if file.suffix == ".draft":
        file.unlink(missing_ok=True)
    if not file.is_file():
        return
    backend = SQLite(file)
    try:
        with opening(backend), backend.engine.connect() as connection, current.reading() as now:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
            (found := MetaData()).reflect(connection)
            if "listeners" in found.tables:
                users = found.tables["users"].c
                theirs = tuple_(users.id, users.created) == account
                earlier = connection.scalars(select(users.listener).where(theirs))
                for key in {listener, *filter(is_own_key, earlier)}:
                    _erase(connection, dict(found.tables), key, theirs, now)
            connection.commit()
    finally:
        backend.engine.dispose()


def _erase(
    connection: Connection,
    tables: dict[str, Table],
    listener: str,
    is_account: Any,
    now: Connection,
) -> None:
    named: dict[str, set[int]] = {name: set() for name in _NAMES}

    def holding(name: str) -> list[Table]:
        return [each for each in tables.values() if name in each.c]

    def delete(holder: Table, condition: Any) -> None:
        for name, ids in named.items():
            if (reference := holder.c.get(f"{name}_id")) is not None:
                ids.update(connection.scalars(select(reference).where(condition).distinct()))
        connection.execute(holder.delete().where(condition))

    listeners, users, tokens, jobs = (tables[n] for n in ("listeners", "users", "tokens", "jobs"))
    account = select(users.c.id).where((users.c.listener == listener) | is_account)
    for_stations = tokens.c.user_id.in_(account), tokens.c.station.is_not(None)
    connection.execute(tokens.update().where(*for_stations).values(user_id=None))
    delete(users, users.c.id.in_(account))
    delete(jobs, func.json_extract(jobs.c.arguments, "$.listener") == listener)
    if (uploads := tables.get("uploads")) is not None:
        delete(uploads, tuple_(uploads.c.scope_kind, uploads.c.scope_key) == ("listener", listener))
    node = select(listeners.c.id).where(listeners.c.key == listener)
    for holder in holding("listener_id"):
        delete(holder, holder.c.listener_id.in_(node))
    for holder in holding("listener"):
        delete(holder, holder.c.listener == listener)
    delete(listeners, listeners.c.key == listener)
    for name, ids in named.items():
        ids -= {0, None}
        live = table(f"{name}s", column("id")).c.id
        ids.difference_update(now.scalars(select(live).where(bulk.among(live, ids))))
        own_tags = tables["station_tags"] if name == "station" else None
        for holder in (each for each in holding(f"{name}_id") if ids and each is not own_tags):
            used = holder.c[f"{name}_id"]
            query = select(used).where(bulk.among(used, ids)).distinct()
            ids.difference_update(connection.scalars(query))
        if own_tags is not None:
            delete(own_tags, bulk.among(own_tags.c.station_id, ids))
        delete(tables[f"{name}s"], bulk.among(tables[f"{name}s"].c.id, ids))
