"""Dead streams: they are demoted once several people have met them, and recover."""

import hmac
from collections.abc import Mapping

from sqlalchemy import BigInteger, Column, Table, Text, exists, func, select

from graph.store import lookup, revisions
from graph.store.tables import metadata, stations
from profiles.decay import DAY, MINUTE
from server.core import clock
from server.core.home import Home

LEAST_REPORTERS = 3
REMEMBERED_FOR = 3 * DAY
EXPIRY_STEP = MINUTE

# `witness` is a keyed digest that is equal for reports which may all be one person's.
stream_faults = Table(
    "stream_faults",
    metadata,
    Column("station", Text, primary_key=True),
    Column("listener", Text, primary_key=True),
    Column("witness", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("time", BigInteger, nullable=False, index=True),
)
_fault = stream_faults.c


def demoted(home: Home, stored: Mapping[str, int] | None = None) -> frozenset[str]:
    """The keys of the stations whose streams are dead. `stored` are the latest revisions."""
    stored, now = revisions.latest(home.database) if stored is None else stored, clock.now()

    def read() -> frozenset[str]:
        query = (
            select(_fault.station)
            .where(_fault.time > now - REMEMBERED_FOR, _fault.time <= clock.now(clock.SKEW))
            .where(stations.c.key == _fault.station, stations.c.url == _fault.url)
            .group_by(_fault.station)
            .having(func.count(_fault.witness.distinct()) >= LEAST_REPORTERS)
        )
        with home.database.reading() as connection:
            return frozenset(connection.scalars(query))

    followed = {name: stored.get(name) for name in ("outages", "catalogue")}
    return home.cache.get(("dead streams",), followed | {"clock": now // EXPIRY_STEP}, read)


def report(home: Home, station: str, listener: str, witness: str) -> None:
    """Reports with one `witness` count as one person's."""
    now, digest = clock.now(), hmac.new(home.secret, f"{station}\n{witness}".encode(), "sha256")
    own = (_fault.station == station) & (_fault.listener == listener)
    with home.database.writing() as connection:
        row = {"station": station, "listener": listener, "witness": digest.hexdigest()}
        row["url"] = lookup.station(connection, station).url
        connection.execute(stream_faults.delete().where(own))
        connection.execute(stream_faults.delete().where(_fault.time <= now - REMEMBERED_FOR))
        connection.execute(stream_faults.insert().values(time=now, **row))
        revisions.advance(connection, "outages")


def clear(home: Home, station: str) -> None:
    """The stream has been heard, so it is not dead."""
    with home.database.reading() as connection:
        if not connection.scalar(select(exists().where(_fault.station == station))):
            return
    with home.database.writing() as connection:
        connection.execute(stream_faults.delete().where(_fault.station == station))
        revisions.advance(connection, "outages")
