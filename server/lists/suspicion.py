"""Shows admins what looks like boosting."""

from graph.snapshot import Snapshot
from graph.stations.suspicion import Finding, findings
from graph.store import reader
from server.home import Home


def suspicious(home: Home) -> list[Finding]:
    with home.database.reading() as connection:
        snapshot = Snapshot.of_audiences(connection, reader.content(connection))
    return findings(snapshot)
