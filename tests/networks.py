"""Small simulated networks with a planted answer, and a way to read lists from a home."""

import numpy as np

from graph.snapshot import Snapshot
from graph.stations.request import Request
from graph.store.writer import write
from profiles.decay import DAY, HOUR, MINUTE
from server.stations import recommending

START = 1_700_006_400_000  # 2023-11-15T00:00:00Z
GENRES = ("jazz", "metal", "folk", "techno")


def plant(home, listeners=160, size=12, days=28, seed=0, plays=True):
    """Four genres of `size` stations. Listener `jazz-7` only ever hears `jazz-*` stations."""
    random = np.random.default_rng(seed)
    stations, listens, aired, tags = [], [], [], []
    for genre in GENRES:
        for n in range(size):
            stations.append({"station": f"{genre}-{n}", "tags": [genre, f"{genre} style {n % 4}"]})
            for turn in range(12 if plays else 0):
                artist = f"{genre} band {random.integers(8)}"
                time = START + turn * 4 * MINUTE
                aired.append(
                    {
                        "station": f"{genre}-{n}",
                        "artist": artist,
                        "title": f"song {turn % 3}",
                        "time": time,
                    }
                )
        tags += [{"artist": f"{genre} band {n}", "tag": genre} for n in range(8)]
    for n in range(listeners):
        genre = GENRES[n % 4]
        for station in random.choice(size, 6, replace=False):
            first = int(random.integers(days))
            for day in random.integers(first, days, 3).tolist():
                time = START + day * DAY + (n % 4) * 6 * HOUR + int(station) * MINUTE
                listens.append(
                    {"listener": f"{genre}-{n // 4}", "station": f"{genre}-{station}", "time": time}
                )
    for kind, rows in (
        ("stations", stations),
        ("listens", listens),
        ("plays", aired),
        ("tags", tags),
    ):
        write(home.database, kind, rows)


def snapshot(home):
    with home.database.reading() as connection:
        return Snapshot.read(connection)


def items(home, listener, model=None, at=START + 28 * DAY, **request):
    context = recommending.Context(model, at)
    return recommending.recommend(home, listener, Request(**request), context).items


def listed(home, listener, **options):
    return [item.station for item in items(home, listener, **options)]


def genres(keys):
    return {key.split("-")[0] for key in keys}


def hear(home, listener, *stations, **fields):
    write(
        home.database, "listens", [{"listener": listener, "station": s, **fields} for s in stations]
    )


def add_stations(home, **tags):
    write(home.database, "stations", [{"station": key, "tags": own} for key, own in tags.items()])
