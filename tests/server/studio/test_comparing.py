"""Two reports that differ by one listener show the same taste."""

import pytest

from graph.store.writer import write
from profiles.decay import DAY
from server.admin import erasure
from server.core import clock
from server.studio import audience
from tests import filling

MONDAY = 1_709_510_400_000  # 2024-03-04T00:00Z
TOTALS = "listeners", "hours"


def listen(home, keys, station, time=MONDAY):
    write(
        home.database, "listens", [{"listener": k, "station": station, "time": time} for k in keys]
    )


@pytest.fixture(autouse=True)
def network(home):
    stations = [{"station": tag, "tags": [tag]} for tag in ("jazz", "soul", "rock")]
    write(home.database, "stations", stations)
    listen(home, [*"abcdefghijk", "target"], "jazz")
    listen(home, [*"abcd", "target", *"uvw"], "soul")
    listen(home, [*"efghijk", *"wxyz"], "rock")


def taste(home, period="all", now=None):
    with audience.studying(home, "jazz", period, now) as study:
        found = [audience.report(study, n) for n in ("tags", "gap", "segments", "shared", "trend")]
        found += [audience.report(study, n).drop(TOTALS) for n in ("hours", "dayparts", "shows")]
    return [rows.to_dicts() for rows in found]


@pytest.mark.both_engines
def test_erasures_show_only_once_five_have_changed(home):
    before = taste(home)
    erasure.erase(home, "target")
    assert "target" not in repr(filling.contents(home))
    assert taste(home) == before
    assert taste(home, "7d")[0] == before[0]
    with audience.studying(home, "jazz") as study:
        assert audience.summary(study)["listeners"] == 11
        assert audience.report(study, "hours")["listeners"][0] == 11
    listen(home, "efg", "rock", MONDAY + DAY)
    assert taste(home) == before
    erasure.erase(home, "a")
    assert taste(home)[0] != before[0]


@pytest.mark.parametrize("who", ["target", "u"])
def test_one_active_listener_shows_neither_in_shares_nor_in_lift(home, who):
    before = taste(home)
    for day in range(1, 9):
        listen(home, [who], "rock", MONDAY + day * DAY)
    assert taste(home) == before


def test_four_browsers_do_not_make_up_a_newcomers_five_until_they_have_a_history(home):
    now, browsers = clock.now(), [f"web-{n:024}" for n in range(4)]
    before = taste(home, now=now + 5 * DAY)[0]
    listen(home, ["new"], "soul")
    for time in MONDAY, MONDAY - DAY, now:
        listen(home, ["new", *browsers], "jazz", time)
    assert taste(home, now=now + 5 * DAY)[0] == before
    for day in 1, 2:
        listen(home, browsers, "jazz", now + day * DAY)
    assert taste(home, now=now + 5 * DAY)[0] != before
