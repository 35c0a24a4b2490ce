import csv
import io
import time

import pytest
from click.testing import CliRunner

from graph.store import bulk, tables, writer
from server.commands import skywave
from server.data.exporting import export

LISTENS, PLAYS = "/api/v1/listens", "/api/v1/plays"
PLAY = {
    "station": "jazz",
    "time": "2024-03-01T10:00:00.250+01:00",
    "artist": "Ana",
    "title": "Blue",
}


def stored(home, kind):
    return list(csv.DictReader(io.StringIO("".join(export(home, kind)))))


def test_a_backlog_sent_twice_is_stored_once(client, bearer, home):
    headers = bearer()
    rows = [PLAY, PLAY | {"time": 1709287500, "title": 1979, "seconds": 200.5}]
    receipts = [client.post(PLAYS, json=rows, headers=headers).json for _ in range(2)]
    assert [(each["added"], each["duplicate"]) for each in receipts] == [(2, 0), (0, 2)]
    assert [(row["time"], row["title"], row["seconds"]) for row in stored(home, "plays")] == [
        ("2024-03-01T09:00:00.250Z", "Blue", ""),
        ("2024-03-01T10:05:00Z", "1979", "200.5"),
    ]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"seconds": -1}, "negative seconds"),
        ({"seconds": "NaN"}, "seconds is not a number"),
        ({"seconds": 1e300}, "seconds too large"),
        ({"time": 0}, "time in or before 1970"),
        ({"time": "2999-01-01"}, "time in the future"),
        ({"time": None}, "no time"),
        ({"artist": "A\0"}, "unreadable artist"),
        ({"title": {"a": 1}}, "unreadable title"),
        ({"title": True}, "unreadable title"),
        ({"title": "x" * 1001}, "title longer than 1,000 characters"),
    ],
)
def test_one_faulty_row_stores_none(client, bearer, home, fault, reason):
    reply = client.post(PLAYS, json=[PLAY, PLAY | fault], headers=bearer())
    assert (reply.status_code, reply.json["message"]) == (
        400,
        f"Row 2: {reason}, so nothing was stored.",
    )
    assert stored(home, "plays") == []


@pytest.mark.parametrize(
    "body", ["", "{}", "[", "[1]", "[{}]", '[{"listener": "\\ud800"}]', "[" * 5000]
)
def test_a_body_that_is_not_rows(client, bearer, body):
    assert client.post(LISTENS, data=body, headers=bearer()).status_code == 400


def test_a_jingle_is_left_out_but_is_no_fault(client, bearer):
    reply = client.post(PLAYS, json=[PLAY, PLAY | {"artist": "Jingle"}], headers=bearer())
    assert (reply.json["added"], reply.json["rejected"]) == (
        1,
        {"jingle, advert or blank title": 1},
    )


def test_feedback_is_stamped_in_order_even_when_stamps_run_ahead(client, bearer, home):
    headers = bearer(listener="ann")
    writer.write(home.database, "stations", [{"station": "jazz"}, {"station": "rock"}])
    flood = [{"station": "jazz", "event": event} for event in ("unlike", "like") * 1500]
    assert client.post(LISTENS, json=flood, headers=headers).json["added"] == 3000
    client.post(
        LISTENS, json=[{"station": "jazz", "event": "unlike"}, {"station": "rock"}], headers=headers
    )
    with home.database.reading() as connection:
        assert not bulk.read(connection, tables.listener_stations)["liked"].any()
        times = bulk.read(connection, tables.listens)["time"].sort()
    assert times[0] == 0  # a plain listen stays undated
    assert times.n_unique() == 3002
    assert times[1] / 1000 == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize(
    ("token", "route", "row", "status"),
    [
        (None, LISTENS, {"listener": "ann", "station": "jazz"}, 401),
        ({"listener": "ann"}, LISTENS, {"listener": "ann", "station": "jazz"}, 200),
        ({"listener": "ann"}, LISTENS, {"listener": "bob", "station": "jazz"}, 403),
        ({"listener": "ann"}, LISTENS, {"station": "buy-cheap-pills"}, 403),
        ({"listener": "ann"}, PLAYS, PLAY, 403),
        ({"station": "jazz"}, PLAYS, PLAY, 200),
        ({"station": "jazz"}, PLAYS, PLAY | {"station": None}, 200),
        ({"station": "rock"}, PLAYS, PLAY, 403),
        ({"station": "jazz"}, LISTENS, {"listener": "bob", "station": "jazz"}, 200),
        ({"station": "rock"}, LISTENS, {"listener": "bob", "station": "jazz"}, 403),
    ],
)
def test_who_may_post_what(client, bearer, home, token, route, row, status):
    writer.write(home.database, "stations", [{"station": "jazz"}])
    headers = bearer(**token) if token else {"Authorization": "Bearer wrong"}
    assert client.post(route, json=[row], headers=headers).status_code == status
    rows = stored(home, route.rpartition("/")[2])
    assert [row["station"] for row in rows] == ["jazz"] * (status == 200)


@pytest.mark.parametrize("event", ["listen", "like", "favourite", "dislike", "nonsense"])
def test_a_station_fares_alike_with_every_key_and_changes_no_account(
    client, bearer, make_user, home, event
):
    station = bearer(station="jazz")
    make_user(listener="fan"), make_user(listener="stranger")
    heard = [{"listener": key, "station": "jazz", "time": 1_700_000_000} for key in ("fan", "old")]
    client.post(LISTENS, json=heard, headers=bearer())

    def audience():
        return client.get("/api/v1/stations/jazz/audience", headers=station).json["listeners"]

    def seen(key):
        before, row = audience(), {"listener": f" {key}\x1c", "event": event}
        rows = [row | {"time": time} for time in (1_700_000_000, 1_700_100_000)]
        reply = client.post(LISTENS, json=rows, headers=station)
        return reply.status_code, reply.json, audience() - before

    assert seen("fan") == seen("stranger") == seen("old") == (nobody := seen("nobody"))
    assert nobody[0] == (400 if event == "nonsense" else 200)
    theirs = [row for row in stored(home, "listens") if row["listener"] in ("fan", "stranger")]
    assert [row["listener"] for row in theirs] == ["fan"]


def test_a_trusted_station_adds_listens_to_an_account_but_no_feedback(
    client, bearer, make_user, home
):
    station = bearer(station="jazz")
    make_user(listener="ann")
    CliRunner().invoke(skywave, ["trust", "jazz"])
    rows = [{"listener": "ann", "event": event} for event in ("listen", "favourite")]
    assert client.post(LISTENS, json=rows, headers=station).json["added"] == 2
    [own] = [row for row in stored(home, "listens") if row["listener"] == "ann"]
    assert own["event"] in ("", "listen")


def test_the_bodies_are_described(client):
    paths = client.get("/api/v1/openapi.json").json["paths"]
    schema = paths[PLAYS]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert (schema["type"], schema["items"]["$ref"]) == ("array", "#/components/schemas/PlayRow")
