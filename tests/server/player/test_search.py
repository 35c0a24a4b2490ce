"""Search, through the API, the page and the command."""

import csv
import io

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graph.store import writer
from server.commands import skywave
from server.stations import searching

MORE = [
    {"station": "p1", "name": "Radio Paradise (128k)", "url": "http://p.test/128", "votes": 10},
    {"station": "p2", "name": "Radio Paradise 320k AAC", "url": "http://p.test/320", "votes": 900},
    {"station": "lodz", "name": "Łódź Jedynka 1", "tags": ["hip-hop"], "description": "Talk too"},
    {"station": "jazz", "name": "Jazz"},
    {"station": "tokyo", "name": "東京ラジオ"},
    {"station": "odd", "name": "=Odd <b>bold</b>"},
]


@pytest.fixture
def find(client, home, stations):
    writer.write(home.database, "stations", MORE)

    def keys(q, **filters):
        answer = client.get("/api/v1/search", query_string={"q": q, **filters})
        return [item["station"] for item in answer.json["items"]]

    return keys


def test_words_match_however_they_are_typed(find):
    wanted = {
        "blue": ["CAFE", "café blue", "bluenote", "blu no", "bebop", "france", "nina simone"],
        "lodz": ["lodz", "jedynka1", "hip hop", "hiphop", "talk", "jedynak"],
        "tokyo": ["ラジオ"],
    }
    for key, queries in wanted.items():
        assert {q: find(q) for q in queries} == {q: [key] for q in queries}
    assert find("blue metal") == find("zzzz") == find("%") == []


def test_a_name_outranks_a_tag_and_listings_are_one(find, client):
    assert find("jazz")[0] == "jazz"
    assert sorted(find("jazz")) == ["blue", "cool", "jazz", "swing"]
    found = client.get("/api/v1/search?q=paradise").json
    assert [(hit["station"], hit["listings"]) for hit in found["items"]] == [("p2", 2)]
    assert found["total"] == 1
    assert find("paradise 128k") == ["p1"]


def test_filters_combine_and_count(find, home):
    assert sorted(find("", tag="rock")) == ["garage", "iron"]
    assert find("", tag=["rock", "metal"]) == find("", tag="rock", country="us") == ["iron"]
    assert find("jazz", language="Deutsch") == ["cool"]
    assert find("", tag="polka") == []
    assert find("", n=3, offset=2) == find("")[2:5]
    countries = searching.search(home, "rock").countries()
    assert countries == [("GB", "United Kingdom", 1), ("US", "United States", 1)]


def test_the_page_and_the_command_keep_names_as_text(find, client):
    page = client.get("/search?q=odd").text
    assert "&lt;b&gt;bold" in page
    assert "<b>bold" not in page
    printed = CliRunner().invoke(skywave, ["search", "odd", "--format=csv"]).stdout
    assert [row["name"] for row in csv.DictReader(io.StringIO(printed))] == ["'=Odd <b>bold</b>"]
    assert "Iron Works" in CliRunner().invoke(skywave, ["search", "--tag=metal"]).stdout


def test_an_empty_home_and_a_long_query(client):
    nothing = {"items": [], "total": 0, "by_meaning": False}
    assert client.get("/api/v1/search?q=jazz").json == nothing
    for path in "/", "/search?q=a&page=99", "/taste", "/picks", "/picks/suggestions?q=a":
        assert client.get(path).status_code == 200
    assert "200 characters" in client.get("/api/v1/search?q=" + "a" * 201).json["message"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(max_size=40))
def test_any_text_gives_each_station_at_most_once(find, client, text):
    assert len(keys := find(text)) == len(set(keys))
    assert client.get("/picks/suggestions", query_string={"q": text}).status_code == 200
