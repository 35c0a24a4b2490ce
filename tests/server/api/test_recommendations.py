import json

import pytest
from click.testing import CliRunner

from graph.store.writer import write
from server.commands import skywave
from server.lab import training
from server.stations import dead_streams
from tests.killing import attempt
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


def test_the_command_says_when_there_are_no_stations(home, client, new_home):
    assert "no stations" not in attempt(home, "recommend", "ann").stderr
    assert "There are no stations yet" in attempt(new_home(), "recommend", "ann").stderr


def test_a_dead_stream_sinks(home, client, bearer):
    write(home.database, "stations", [{"station": "j1", "url": "http://j1.test/live"}])
    for witness in "abc":
        dead_streams.report(home, "j1", witness, witness)
    assert keys(client.get(ANN, headers=bearer()))[-1] == "j1"
    table = CliRunner().invoke(skywave, ["recommend", "--all", "--format", "csv"]).stdout
    assert table.splitlines()[-1].startswith("ann,4,j1,")


def test_pages_join_up_to_the_list(client, bearer):
    def page(query):
        return client.get(f"{ANN}?at=2024-01-01&{query}", headers=bearer())

    pages = [page(f"n=3&offset={offset}").json for offset in (0, 3, 6)]
    assert [len(each["items"]) for each in pages] == [3, 1, 0]
    assert pages[0]["items"] + pages[1]["items"] == page("n=10").json["items"]
    assert "1,000" in page("n=10&offset=991").json["message"]


def test_a_given_set_is_ranked_whole(home, client, bearer):
    many = [f"m{n}" for n in range(3, 15)]
    add_stations(home, **{key: ["metal"] for key in many})
    query = "&".join(f"only={key}" for key in [*many, "j2", "unknown"])
    ranked = keys(client.get(f"{ANN}?{query}", headers=bearer()))
    assert (ranked[0], set(ranked[1:])) == ("j2", set(many))
    assert keys(client.get(f"{ANN}?only=", headers=bearer())) == []


def test_many_listeners_each_get_their_own_list(home, client, bearer):
    hear(home, "bob", "m1")
    headers, query, asked = bearer(), "?mode=new&n=2&at=2024-01-01", ["bob", "nobody", "ann"]

    def lists(query, **body):
        return client.post(f"/api/v1/listeners/recommendations{query}", json=body, headers=headers)

    alone = [
        client.get(f"/api/v1/listeners/{key}/recommendations{query}", headers=headers).json
        | {"listener": key}
        for key in asked
    ]
    assert lists(query, listeners=asked).json["lists"] == alone
    among = lists("", listeners=["ann", "bob"], only=["j2", "m2"]).json["lists"]
    assert [[item["station"] for item in own["items"]] for own in among] == [
        ["j2", "m2"],
        ["m2", "j2"],
    ]
    assert "20,000" in lists("?n=1000", listeners=["ann"] * 21).json["message"]


def test_items_give_the_addresses_of_streams_only(home, client, bearer):
    urls = {"j1": "http://radio.invalid/j1", "j2": "file:///etc/passwd"}
    write(home.database, "stations", [{"station": key, "url": url} for key, url in urls.items()])
    for path in f"{ANN}?tag=jazz", "/api/v1/search?q=jazz":
        items = client.get(path, headers=bearer()).json["items"]
        assert {item["station"]: item["url"] for item in items} == urls | {"j2": None}
    assert client.get("/api/v1/stations/j2/similar").json["items"][0]["url"] == urls["j1"]


@pytest.mark.parametrize(
    ("path", "sentence"),
    [
        (f"{ANN}?n=2&format=m3u", "format: No such parameter. This route takes n, offset, mode,"),
        (f"{ANN}?n=2&n=3", "n: Give it only once."),
        ("/api/v1/search?tags=jazz", "tags: No such parameter."),
        ("/api/v1/models?page=", "page: No such parameter. This route takes none."),
    ],
)
def test_no_parameter_is_passed_over(client, bearer, path, sentence):
    response = client.get(path, headers=bearer())
    assert (response.status_code, response.json["message"][: len(sentence)]) == (400, sentence)
