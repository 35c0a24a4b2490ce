"""Options and files that hold something of a station, which no table's deletion reaches."""

import re
import shutil

from sqlalchemy import select

from graph import modelfiles
from graph.store import bulk
from graph.store.tables import stations
from server.core.home import Home
from server.core.models import SOUND_LIBRARY, SOUND_NETWORK
from server.options import of_station, options

_NAMED = re.compile(of_station(r"\w+", r"(\d+)"))


def delete(home: Home) -> None:
    """Those of stations that have gone, in whatever way. An id is never used twice.

    The saved serving state goes too, as it may hold what was deleted.
    """
    shutil.rmtree(home.serving, ignore_errors=True)
    folders = [*home.models.glob("sound/[0-9]*"), *home.folder.glob("spectrograms/[0-9]*")]
    with home.database.reading() as connection:
        stored = connection.scalars(select(options.c.name))
        named = {name: int(found[1]) for name in stored if (found := _NAMED.fullmatch(name))}
        ids = {*named.values(), *(int(folder.name) for folder in folders)}
        standing = select(stations.c.id).where(bulk.among(stations.c.id, ids))
        gone = ids.difference(connection.scalars(standing))
    for station_id in gone:
        for family in SOUND_NETWORK, SOUND_LIBRARY:
            modelfiles.remove(family.of(station_id).folder(home))
    for folder in folders:
        if int(folder.name) in gone:
            shutil.rmtree(folder, ignore_errors=True)
    if names := [name for name, station_id in named.items() if station_id in gone]:
        with home.database.writing() as connection:
            connection.execute(options.delete().where(bulk.among(options.c.name, names)))
