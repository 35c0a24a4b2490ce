import json

import pytest
from click.testing import CliRunner

from graph.store.writer import write
from server.commands import skywave
from server.lab import training
from server.stations import dead_streams
from tests.networks import add_stations, hear

ANN = "/api/v1/listeners/ann/recommendations"


@pytest.fixture(autouse=True)
def stations(home):
    add_stations(home, j1=["jazz"], j2=["jazz", "soul"], m1=["metal"], m2=["metal"])
    hear(home, "ann", "j1")


def keys(response):
    assert response.status_code == 200, response.json
    return [item["station"] for item in response.json["items"]]


def test_a_posted_like_changes_the_next_list(home, client, bearer):
    training.train(home)
    headers = bearer(listener="ann")
    assert keys(client.get(f"{ANN}?mode=new&n=1", headers=headers)) == ["j2"]
    client.post("/api/v1/listens", json=[{"station": "m1", "event": "like"}], headers=headers)
    (item,) = client.get(f"{ANN}?mode=new&n=1", headers=headers).json["items"]
    assert item["station"] == item["name"] == "m2"
    assert item["reason"] == "Matches your taste for metal."
    assert item["score"] == pytest.approx(sum(item["parts"].values()))


def test_a_list_is_for_its_listener_and_admins_only(client, bearer):
    assert client.get(ANN).status_code == 401
    assert client.get(ANN, headers=bearer(listener="bob")).status_code == 403
    assert (
        client.get("/api/v1/stations/j2/admirers", headers=bearer(station="j2")).status_code == 403
    )
    assert (
        client.get("/api/v1/stations/j2/admirers", headers=bearer()).json["items"][0]["listener"]
        == "ann"
    )


def test_filters_repeat_and_combine(client, bearer):
    assert keys(client.get(f"{ANN}?tag=jazz&tag=soul", headers=bearer())) == ["j2"]
    assert keys(client.get(f"{ANN}?exclude=j1&exclude=j2&exclude=m1", headers=bearer())) == ["m2"]


@pytest.mark.parametrize(
    "query", ["n=0", "n=x", "mode=old", "at=soon", "model=svd", "familiarity=nan"]
)
def test_a_bad_query_is_refused(client, bearer, query):
    response = client.get(f"{ANN}?{query}", headers=bearer())
    assert (response.status_code, bool(response.json["message"])) == (400, True)


def test_picks_need_no_account(client):
    assert keys(client.post("/api/v1/recommendations?n=2", json={"tags": ["metal"]})) == [
        "m1",
        "m2",
    ]
    assert client.post("/api/v1/recommendations", json={"stations": ["nope"]}).status_code == 404


def test_the_command_gives_the_same_list_in_each_format(client, bearer):
    def run(*arguments):
        return CliRunner().invoke(skywave, ["recommend", *arguments], catch_exceptions=False).stdout

    expected = keys(client.get(ANN, headers=bearer()))
    assert [
        item["station"] for item in json.loads(run("ann", "--format", "json"))["items"]
    ] == expected
    assert [line.split()[1] for line in run("ann").splitlines()[1:]] == expected
    for who in "ann", "--all":
        header, *rows = (line.split(",") for line in run(who, "--format", "csv").splitlines())
        assert header == ["listener", "rank", "station", "score"]
        assert [row[:3] for row in rows] == [
            ["ann", str(n), key] for n, key in enumerate(expected, 1)
        ]
    assert run("ann", "--model", "pagerank", "--mode", "new", "-n", "1").split()[6] == "j2"


def test_a_dead_stream_sinks(home, client, bearer):
    write(home.database, "stations", [{"station": "j1", "url": "http://j1.test/live"}])
    for witness in "abc":
        dead_streams.report(home, "j1", witness, witness)
    assert keys(client.get(ANN, headers=bearer()))[-1] == "j1"
    table = CliRunner().invoke(skywave, ["recommend", "--all", "--format", "csv"]).stdout
    assert table.splitlines()[-1].startswith("ann,4,j1,")
