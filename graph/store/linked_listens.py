"""Notes whose each listen was when an account's history joins another, so that they can part."""

from collections.abc import Collection

import polars as pl
from sqlalchemy import Connection, select

from graph.store import bulk, facts, origins, private
from graph.store.tables import linked_listens, stations

_KEY = ["station_id", "spelling_id", "event", "moment", "wall", "origin_id"]
# A time that came without a zone moves with its station's, and is known by its `wall`.
_MOMENT = pl.when(pl.col("wall") == 0).then("time").otherwise(0).alias("moment")


def _readings(connection: Connection, listener_id: int | None) -> pl.DataFrame:
    return facts.listen_readings(connection, listener_id or 0).with_columns(_MOMENT)


def note(connection: Connection, own_id: int | None, linked_id: int) -> None:
    """Before they join: all that the account `brought`, and what the other listener `had` that
    could be taken for the account's."""
    brought, had = (_readings(connection, each)[_KEY] for each in (own_id, linked_id))
    alike = [had.join(brought, _KEY, how="semi"), had.filter(origin_id=origins.LISTENER.id)]
    both = brought.with_columns(brought=True), pl.concat(alike).with_columns(had=True)
    rows = pl.concat(both, how="diagonal").group_by(_KEY).agg(pl.col("brought", "had").any())
    connection.execute(linked_listens.delete().filter_by(listener_id=linked_id))
    bulk.insert(connection, linked_listens, rows.with_columns(listener_id=linked_id))


def give_back(
    connection: Connection, linked_id: int, own_id: int, imports: Collection[int]
) -> None:
    """What was brought, what those imports gave, and the listener's own word since.

    What both had, both keep. The other listener's private stations stay theirs alone.
    """
    noted = bulk.read(connection, select(linked_listens).filter_by(listener_id=linked_id))
    rows = _readings(connection, linked_id).join(noted.drop("listener_id"), _KEY, how="left")
    added = pl.col("origin_id").is_in([origins.LISTENER.id, *imports])
    theirs = rows.filter(pl.col("brought").fill_null(added))
    facts.revise_readings(connection, theirs.filter(pl.col("had").ne_missing(True)), "withdraw")
    staying = rows.filter(~pl.col("brought").fill_null(added))
    station_ids = staying.join(rows.filter("brought"), "station_id", how="anti")["station_id"]
    foreign = select(stations.c.id).where(
        private.IS_PRIVATE, bulk.among(stations.c.id, station_ids)
    )
    theirs = theirs.filter(~pl.col("station_id").is_in(connection.scalars(foreign).all()))
    moved = theirs.with_columns(listener_id=pl.lit(own_id, pl.Int64))
    facts.revise_readings(connection, moved, "give")
    connection.execute(linked_listens.delete().filter_by(listener_id=linked_id))
