import csv
import io

import pytest

from graph.store.writer import write
from server.studio.audience import REPORTS

STATION = "/api/v1/stations/late%2Fjazz"


@pytest.fixture
def dj(database, bearer):
    write(database, "stations", [{"station": "late/jazz", "tags": ["=jazz"]}])
    listens = [
        {"listener": key, "station": "late/jazz", "time": 1_700_000_000_000} for key in "abcde"
    ]
    write(database, "listens", listens)
    return bearer(station="late/jazz")


def test_the_audience_is_for_the_stations_own_staff(client, bearer, dj):
    found = client.get(f"{STATION}/audience", headers=dj).json
    assert found["listeners"] == 5
    assert [(each["tag"], each["share"]) for each in found["tags"]] == [("=jazz", 1)]
    assert found["taste_until"] == "2023-11-14"
    for path in "audience", "audience/tags?format=csv", "details":
        assert client.get(f"{STATION}/{path}").status_code == 401
        for stranger in bearer(listener="a"), bearer("owner", station="other"):
            assert client.get(f"{STATION}/{path}", headers=stranger).status_code == 403


def test_every_report_comes_as_json_and_as_csv(client, dj):
    tables = {}
    for name in REPORTS:
        items = client.get(f"{STATION}/audience/{name}", headers=dj).json["items"]
        text = client.get(f"{STATION}/audience/{name}?format=csv", headers=dj).text
        tables[name] = list(csv.DictReader(io.StringIO(text)))
        assert len(tables[name]) == len(items)
    assert tables["tags"][0]["tag"] == "'=jazz"
    [busy] = (row for row in tables["hours"] if row["listeners"] == "5")
    assert (busy["weekday"], busy["hour"], busy["share"]) == ("Tuesday", "22", "1.0")


@pytest.mark.parametrize(
    ("path", "status"),
    [("late%2Fjazz/audience?period=6d", 400), ("late%2Fjazz/audience/x", 404), ("x/audience", 404)],
)
def test_only_the_fixed_periods_and_reports_exist(client, bearer, dj, path, status):
    assert client.get(f"/api/v1/stations/{path}", headers=bearer()).status_code == status


def test_only_an_owner_edits_the_station(client, bearer, dj):
    change = {"tags": ["soul"], "timezone": "Asia/Tokyo"}
    assert client.patch(f"{STATION}/details", json=change, headers=dj).status_code == 403
    owner = bearer("owner", station="late/jazz")
    assert (
        client.patch(f"{STATION}/details", json=change, headers=owner).json.items()
        >= change.items()
    )


def test_a_dj_schedules_shows_that_anybody_can_see(client, dj):
    plan = {"title": "Late", "start": "2090-01-06T23:00", "minutes": 90}
    assert (
        client.post(
            f"{STATION}/shows", json=plan, headers={"Authorization": "Bearer x"}
        ).status_code
        == 401
    )
    number = client.post(f"{STATION}/shows", json=plan, headers=dj).json["id"]
    client.put(f"{STATION}/shows/{number}", json={**plan, "minutes": 120}, headers=dj)
    [show] = client.get(f"{STATION}/shows").json["items"]
    assert (show["id"], show["title"], show["end"]) == (number, "Late", "2090-01-07T01:00:00+00:00")
    assert client.delete(f"{STATION}/shows/{number}", headers=dj).status_code == 204
    assert client.get(f"{STATION}/shows").json["items"] == []
