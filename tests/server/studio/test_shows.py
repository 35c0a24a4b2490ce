from datetime import UTC, datetime

import pytest

from graph.errors import NotFoundError, SkywaveError
from graph.store.writer import write
from server.core import clock
from server.studio.shows import ShowPlan, cancel, live_now, of_station, schedule, upcoming


def at(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def plan(start, minutes=60, weekly=True, title="Drive"):
    return ShowPlan(title, datetime.fromisoformat(start), minutes, weekly)


@pytest.fixture(autouse=True)
def stations(database):
    write(database, "stations", [{"station": "a", "timezone": "Europe/Prague"}, {"station": "b"}])


@pytest.mark.parametrize(
    ("first", "now", "expected"),
    [
        ("2024-03-17T20:00", "2024-03-24T00:00Z", "2024-03-24T19:00Z"),
        ("2024-03-17T20:00", "2024-03-25T00:00Z", "2024-03-31T18:00Z"),
        ("2024-03-17T02:30", "2024-03-30T00:00Z", "2024-03-31T01:30Z"),  # a skipped hour
        ("2024-03-17T02:30", "2024-10-26T00:00Z", "2024-10-27T00:30Z"),  # a repeated hour
        ("2025-06-01T20:00", "2024-01-01T00:00Z", "2025-06-01T18:00Z"),
        ("2024-03-17T19:00Z", "2024-04-01T00:00Z", "2024-04-07T18:00Z"),
    ],
)
def test_a_weekly_show_keeps_its_place_on_the_stations_clock(home, first, now, expected):
    schedule(home, "a", plan(first))
    [broadcast] = upcoming(home, "a", now=at(now))
    assert broadcast.start.astimezone(UTC) == datetime.fromisoformat(expected)


def test_live_now_runs_past_midnight_and_a_one_off_does_not_return(home):
    schedule(home, "a", plan("2024-01-05T23:00", 120, title="Late"))
    schedule(home, "b", plan("2024-01-05T23:00", 120, weekly=False, title="Once"))

    def live(moment):
        return [broadcast.show.title for broadcast in live_now(home, at(moment))]

    assert live("2024-01-05T21:59Z") == []
    assert live("2024-01-05T23:30Z") == ["Once", "Late"]
    assert live("2024-01-06T00:00Z") == ["Once"]
    assert live("2024-01-12T23:30Z") == ["Late"]
    assert upcoming(home, "b", now=at("2024-01-07T00:00Z")) == []


@pytest.mark.parametrize(
    "refused",
    [
        plan("2024-02-02T20:30", weekly=False),
        plan("2024-02-02T19:30"),
        plan("2023-12-01T20:59"),
        plan("2024-01-06T10:00", minutes=0),
        plan("2024-01-06T10:00", title=" "),
        plan("0001-01-01T00:00"),
    ],
)
def test_clashes_and_nonsense_are_refused_and_change_nothing(home, refused):
    schedule(home, "a", plan("2024-01-05T20:00"))
    schedule(home, "a", plan("2024-01-05T21:00"))
    with pytest.raises(SkywaveError):
        schedule(home, "a", refused)
    assert len(of_station(home, "a")) == 2


def test_a_show_is_changed_and_cancelled_only_through_its_own_station(home):
    number = schedule(home, "a", plan("2024-01-05T20:00"))
    with pytest.raises(NotFoundError):
        cancel(home, "b", number)
    with pytest.raises(NotFoundError):
        schedule(home, "b", plan("2024-01-05T20:30"), replacing=number)
    schedule(home, "a", plan("2024-01-05T20:30", title="Later"), replacing=number)
    assert [show.title for show in of_station(home, "a")] == ["Later"]
    cancel(home, "a", number)
    assert of_station(home, "a") == []


@pytest.mark.both_engines
def test_a_weekly_show_that_moves_keeps_its_past(home, monkeypatch):
    def change(now, *changed, **more):
        monkeypatch.setattr(clock, "now", lambda: at(now))
        schedule(home, "b", plan(*changed, **more), replacing=number)
        spans = of_station(home, "b")[0].spans(0, at("2024-02-01T00:00Z"))
        return [f"{datetime.fromtimestamp(start / 1000, UTC):%d %H}" for start, _ in spans]

    number = schedule(home, "b", plan("2024-01-12T20:00"))
    assert change("2024-01-12T20:30Z", "2024-01-05T20:00") == ["05 20", "12 20", "19 20", "26 20"]
    assert change("2024-01-12T20:30Z", "2024-01-01T09:00")[:3] == ["05 20", "12 20", "15 09"]
    assert [each.end.hour for each in live_now(home, at("2024-01-12T20:45Z"))] == [21]
    assert change("2024-01-13T00:00Z", "2024-01-02T10:00")[:3] == ["05 20", "12 20", "16 10"]
    last = change("2024-01-20T00:00Z", "2024-01-31T11:00", weekly=False)
    assert last == ["05 20", "12 20", "16 10", "31 11"]


@pytest.mark.both_engines
@pytest.mark.parametrize(("zone", "east"), [("Pacific/Kiritimati", 14), ("Etc/GMT+12", -12)])
def test_the_longest_show_is_live_throughout_in_the_furthest_zones(home, zone, east):
    write(home.database, "stations", [{"station": "b", "timezone": zone}])
    schedule(home, "b", plan("2024-01-05T00:00", 24 * 60))
    start = at("2024-01-19T00:00Z") - east * 3_600_000
    live = [bool(live_now(home, start + after)) for after in (-1, 0, 86_399_999, 86_400_000)]
    assert live == [False, True, True, False]
