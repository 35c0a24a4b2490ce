"""What keeps a station from reading one listener's history."""

from sqlalchemy import BigInteger, Column, Integer, SmallInteger, Table

from graph.store.tables import metadata

# The listens that rest on a station's own word. `time` is 0 where there is a `wall`, since such
# a time moves with the station's zone.
hearsay = Table(
    "hearsay",
    metadata,
    *(Column(n, Integer, primary_key=True) for n in ("listener_id", "station_id", "spelling_id")),
    Column("event", SmallInteger, primary_key=True),
    *(Column(name, BigInteger, primary_key=True) for name in ("time", "wall")),
    sqlite_with_rowid=False,
)
trusted_stations = Table(
    "trusted_stations",
    metadata,
    Column("station_id", Integer, primary_key=True, autoincrement=False),
)
# Whose taste a station's reports rest on. Station 0 is the whole network.
rosters = Table(
    "rosters",
    metadata,
    *(Column(name, Integer, primary_key=True) for name in ("station_id", "listener_id")),
    sqlite_with_rowid=False,
)
