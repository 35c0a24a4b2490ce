"""Adds named nodes to their tables, and deletes those that no other table refers to."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    TableClause,
    column,
    exists,
    inspect,
    select,
)

from graph.store import bulk, revisions, tables
from profiles import names


def unused_ids(
    connection: Connection, held: str, ids: Iterable[int], but: Table | None = None
) -> set[int]:
    """Of those ids, the ones that no table has in a column `held`."""
    unused = set(bulk.listed(ids))
    holders = tables_with(connection, held) if unused else []
    # Listeners' tables are the largest, and have no index for this.
    for holder in sorted(holders, key=lambda holder: "listener_id" in holder.c):
        if unused and (but is None or holder.name != but.name):
            used = select(holder.c[held]).where(bulk.among(holder.c[held], unused)).distinct()
            unused -= set(connection.scalars(used))
    return unused


def delete_unused(connection: Connection, nodes: Table, held: str, ids: Iterable[Any]) -> set[int]:
    """Returns the ids of those nodes that went."""
    if unused := unused_ids(connection, held, ids):
        connection.execute(nodes.delete().where(bulk.among(nodes.c.id, unused)))
        revisions.record_deleted_id(connection, nodes.name, max(unused))
        revisions.advance(connection, "catalogue", "plays", "listens", "library")
    return unused


def tables_with(connection: Connection, held: str) -> list[TableClause]:
    """The database itself is asked, so that no table can be forgotten."""
    return [
        TableClause(name, *(column(each["name"]) for each in columns))
        for (_, name), columns in inspect(connection).get_multi_columns().items()
        if any(each["name"] == held for each in columns)
    ]


def rekey(
    connection: Connection, holder: TableClause, held: str, its: ColumnElement[bool], new: object
) -> bool:
    """Gives `its` rows a new owner. Where there is room for one row, the new owner's stays.

    Returns whether any did.
    """
    key, dropped = inspect(connection).get_pk_constraint(holder.name)["constrained_columns"], 0
    if held in key:
        other = holder.alias()
        alike = (other.c[name] == holder.c[name] for name in key if name != held)
        taken = exists().where(other.c[held] == new, *alike)
        dropped = connection.execute(holder.delete().where(its, taken)).rowcount
    connection.execute(holder.update().where(its).values({held: new}))
    return dropped > 0


def ensure_named(
    connection: Connection,
    table: Table,
    rows: pl.DataFrame,
    unique: list[str],
    shown: str,
) -> pl.DataFrame:
    """Adds each row's node `id`. A new one shows the preferred spelling, until there are votes."""
    query = select(table).where(bulk.among(table.c[unique[0]], rows[unique[0]]))
    known = bulk.read(connection, query)
    new = rows.join(known, on=unique, how="anti").select(*unique, shown).unique()
    if new.is_empty():
        return rows.join(known.select(*unique, "id"), on=unique, maintain_order="left")
    if (rivalled := new.select(unique).is_duplicated()).any():
        preferred = names.preferred_tag if table is tables.tags else names.preferred_name
        rivals = new.filter(rivalled).group_by(unique).agg(shown)
        best = pl.Series(shown, map(preferred, rivals[shown].to_list()), dtype=pl.String)
        new = pl.concat([new.filter(~rivalled), rivals.with_columns(best)])
    bulk.insert(connection, table, new.sort(unique))
    return rows.join(
        bulk.read(connection, query).select(*unique, "id"), on=unique, maintain_order="left"
    )
