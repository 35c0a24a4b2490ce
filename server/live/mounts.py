"""Which station each of a server's mounts is."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl
from sqlalchemy import select

from graph.store import live as store
from server.core.home import Home
from server.data import importing
from server.live.base import Source
from server.live.tables import mounts
from server.sources import visits
from server.sources.batch import Batch, Options

LONGEST_NAME = 200


def by_source(home: Home) -> dict[int, dict[str, str]]:
    """By source id, each mount's station."""
    found: dict[int, dict[str, str]] = {}
    with home.database.reading() as connection:
        for source_id, mount, station in connection.execute(select(mounts).order_by("mount")):
            found.setdefault(source_id, {})[mount] = station
    return found


def assign_stations(
    home: Home, source: Source, names: Iterable[str], linked: Mapping[str, str] = {}
) -> dict[str, str]:
    """The station of each followed mount: as mapped or `linked`, else as an import names it.

    If another server has a mount of that name, the source's name goes in front.
    """
    mapped = {**linked, **source.settings["mounts"]}
    usable = (name for name in names if name.isprintable() and len(name) <= LONGEST_NAME)
    wanted = [name for name in usable if name in mapped or not source.settings["only_mapped"]]
    known = by_source(home).get(source.id, {})
    if all(name in known and mapped.get(name, known[name]) == known[name] for name in wanted):
        return {name: known[name] for name in wanted}
    found = {}
    with home.database.writing() as connection:
        others = select(mounts.c.station).where(mounts.c.source_id != source.id)
        taken = set(connection.scalars(others))
        for name in set(wanted):
            usual = visits.station_of(name, Options())
            own = f"{source.name}-{usual}" if usual in taken else usual
            found[name] = mapped.get(name) or known.get(name) or own
            its = mounts.c.source_id == source.id, mounts.c.mount == name
            connection.execute(mounts.delete().where(*its))
            connection.execute(mounts.insert().values((source.id, name, found[name])))
    return found


def introduce(home: Home, source: Source, listed: Batch) -> None:
    """Fills in the gaps in a station's details, once, so that a poll never undoes an edit."""
    introduced = source.state.setdefault("introduced", [])
    if listed.rows.is_empty():
        return
    rows = listed.rows.filter(~pl.col("station").is_in(introduced))
    if rows.is_empty():
        return
    with home.database.reading() as connection:
        stored = store.station_details(connection, rows["station"])
    rows = rows.join(stored, on="station", how="left", suffix="_stored").select(
        pl.when(pl.col(f"{name}_stored").is_null()).then(name)
        if name != "station" and name in stored
        else name
        for name in rows.columns
    )
    importing.add_batches(home, [replace(listed, rows=rows)])
    introduced += rows["station"].unique().to_list()
