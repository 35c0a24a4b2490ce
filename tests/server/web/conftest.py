"""A home full of hostile names, from which no socket may connect."""

import socket
from datetime import datetime

import pytest

from graph.store import writer
from profiles.decay import DAY, MINUTE
from server.core import clock
from server.live import sources
from server.studio import shows
from tests.server.web.everything import ANN, BROKEN, EVIL


@pytest.fixture
def no_network(monkeypatch):
    """Yields an address on loopback that is the test's own. Even that must not be called."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("This test reaches nothing.")

    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        for name in "connect", "connect_ex":
            monkeypatch.setattr(socket.socket, name, refuse)
        monkeypatch.setattr(socket, "getaddrinfo", refuse)
        yield f"http://127.0.0.1:{stand_in.getsockname()[1]}"
    assert not tried


@pytest.fixture
def radio(home, make_user, bearer, no_network):
    make_user(name="spare"), bearer()  # number 1 of each, for the admin's routes to delete
    start = clock.now() - 2 * DAY
    details = {"name": BROKEN, "description": BROKEN, "tags": [EVIL, "jazz"], "country": EVIL}
    urls = {"jazz": "javascript:evil()", "rock": " JavaScript:evil()//http://", EVIL: "data:,evil"}
    stations = [{"station": key, "url": url, **details} for key, url in urls.items()]
    songs = [{"artist": f"{EVIL} {n}", "title": f"{BROKEN} {n}"} for n in range(6)]
    songs[0] = {"artist": EVIL, "title": EVIL}
    plays = [
        {"station": key, "time": time + n * 4 * MINUTE, **song}
        for key in urls
        for time in (start, clock.now() - 21 * MINUTE)
        for n, song in enumerate(songs)
    ]
    listens = [
        {"listener": listener, "time": start, "seconds": 1500.0, **what}
        for listener in (ANN, "bob", EVIL, "c", "d", "e")
        for what in (
            *({"station": key} for key in urls),
            {"station": "jazz", "event": "favourite"},
            {"station": "jazz", "event": "like", **songs[1]},
        )
    ]
    library = [{"station": "jazz", "path": f"{EVIL}{n}.mp3", **s} for n, s in enumerate(songs)]
    tags = [{"artist": song["artist"], "tag": EVIL} for song in songs]
    stored = {"stations": stations, "plays": plays, "listens": listens, "library": library}
    for kind, rows in (stored | {"tags": tags}).items():
        writer.write(home.database, kind, rows)
    show = shows.ShowPlan(EVIL, datetime(2024, 1, 1, 20), 60, True, EVIL, EVIL)
    shows.schedule(home, "jazz", show)
    sources.save(home, "icecast", no_network, "studio")
