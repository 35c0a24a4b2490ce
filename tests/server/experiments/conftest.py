import pytest

from graph.store.writer import write
from server.core import clock
from server.experiments import impressions


@pytest.fixture
def network(home):
    """Three stations, and twelve listeners who have heard one each."""
    stations = ["jazz", "rock", "folk"]
    write(home.database, "stations", [{"station": key, "tags": [key]} for key in stations])
    rows = [{"listener": f"l{n}", "station": stations[n % 3], "count": 2} for n in range(12)]
    write(home.database, "listens", rows)
    yield
    impressions.flush(home)


@pytest.fixture
def set_clock(monkeypatch):
    """set_clock(milliseconds) holds this process's clock there."""
    return lambda time: monkeypatch.setattr(clock, "now", lambda *_: time)
