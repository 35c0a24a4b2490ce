import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import example, given
from hypothesis import strategies as st

from graph.explore import graphml
from graph.store import links, writer
from profiles.identity import Name
from server.admin import explorer, explorer_layout
from server.commands import skywave
from server.data import merging


def neighbours(home, kind, name, n=8):
    around = explorer.around(home, explorer.find_node(home, kind, name), n)
    return {
        kind: [(edge.target.title or edge.target.name, round(edge.weight, 2)) for edge in edges]
        for kind, edges in around.spokes.items()
    }


def test_each_edge_is_seen_from_both_ends_strongest_first(radio):
    station, listener = neighbours(radio, "station", "jazz"), neighbours(radio, "listener", "ann")
    track, tag = neighbours(radio, "track", "so what"), neighbours(radio, "tag", "jazz")
    assert station["listener"] == [("ann", 3), ("bob", 1)]
    assert station["track"] == [("So What", 3), ("Jóga", 1)]
    assert (listener["station"], listener["track"]) == ([("Jazz FM", 3)], [("So What", 3)])
    assert track == {
        "station": [("Jazz FM", 3)],
        "tag": [("jazz", 1)],
        "artist": [("Miles Davis", 1)],
        "listener": [("ann", 3), ("bob", 1)],
    }
    assert [name for name, _ in station["tag"]] == ["jazz", "pop"]
    assert tag["station"] == [("Jazz FM", station["tag"][0][1])]
    assert tag["listener"][0] == ("ann", listener["tag"][0][1]) and tag["listener"][1][0] == "bob"
    assert (tag["artist"], tag["track"]) == ([("Miles Davis", 1)], [("So What", 1)])
    assert neighbours(radio, "artist", "bjork") == {
        "station": [("Rock", 2), ("Jazz FM", 1)],
        "tag": [("pop", 1)],
        "track": [("Jóga", 3)],
        "listener": [("bob", 1)],
    }
    assert neighbours(radio, "station", "jazz", 1)["listener"] == [("ann", 3)]


def test_listens_to_an_artist_do_not_crowd_out_tracks(radio):
    rows = [{"listener": "ann", "artist": f"Band {n}", "count": 10 + n} for n in range(5)]
    writer.write(radio.database, "listens", rows)
    found = neighbours(radio, "listener", "ann", 1)
    assert (found["artist"], found["track"]) == ([("Band 4", 14)], [("So What", 3)])


def test_who_heard_what_agrees_with_the_edge_view(home):
    random, start, minute = np.random.default_rng(1), 1_700_000_000_000, 60_000

    def events(count, **more):
        return [
            {
                "station": f"s{random.integers(2)}",
                "time": start + int(random.integers(600)) * minute,
            }
            | {name: choices[random.integers(len(choices))] for name, choices in more.items()}
            for _ in range(count)
        ]

    writer.write(home.database, "plays", events(80, artist="ABC", title="xy"))
    writer.write(home.database, "listens", events(40, listener="pqr", seconds=[None, 60.0, 3e3]))
    writer.write(home.database, "listens", events(5, listener="pqr", artist="AB", title="x"))
    with home.database.reading() as connection:
        view = set(connection.exec_driver_sql("SELECT * FROM edge_listener_track").all())
        assert len(view) > 12
        assert view == {(u, t, n) for u in (1, 2, 3) for t, n in links.tracks_heard(connection, u)}
        assert view == {
            (u, t, n) for t in range(1, 7) for u, n in links.hearers(connection, [t], 9)
        }


def test_search_ignores_accents_and_takes_wildcards_as_text(radio):
    assert [n.label for n in explorer.search(radio, "BJORK joga")["track"]] == ["Björk – Jóga"]
    assert set(explorer.search(radio, "jazz")) == {"station", "tag"}
    assert explorer.search(radio, "%") == explorer.search(radio, "_") == {}
    writer.write(radio.database, "stations", [{"station": "rec", "name": "Радио Рекорд"}])
    assert [n.label for n in explorer.search(radio, "радио")["station"]] == ["Радио Рекорд"]
    assert explorer.station_names(radio, "рекорд", 5) == {"rec": "Радио Рекорд"}


@pytest.mark.parametrize("canvas", [explorer_layout.WIDE, explorer_layout.NARROW])
def test_names_in_the_picture_never_overlap(crowd, canvas):
    for kind, name in ("tag", "scene0"), ("listener", "fan1"):
        around = explorer.around(crowd, explorer.find_node(crowd, kind, name), 15)
        picture = explorer_layout.layout(around, canvas)
        assert len(picture.spots) == sum(map(len, around.spokes.values()))
        assert all(0 < s.x < canvas.width and 0 < s.y < picture.height for s in picture.spots)
        for one, other in itertools.combinations(picture.spots, 2):
            assert one.side != other.side or abs(one.y - other.y) > 20


def test_a_node_with_no_ties_and_an_empty_home_have_pages(home, client_as):
    admin = client_as("admin")
    for path in "graph", "lab/models", "lab/suspicious/findings", "lab/admirers?q=x", "names":
        assert admin.get(f"/admin/{path}").status_code == 200
    assert len(nx.parse_graphml(admin.get("/admin/graph/skywave.graphml").text)) == 0
    writer.write(home.database, "stations", [{"station": "new"}])
    assert "Nothing is tied" in admin.get("/admin/graph/station/1").text
    assert admin.get("/admin/graph/station/2").status_code == 404
    assert admin.get("/admin/graph/station/1?n=0").status_code == 400


def labelled(text):
    graph = nx.parse_graphml(text)
    label = graph.nodes(data="label")  # None for an edge's end that was never declared
    assert all(name for _, name in label)
    return {(*sorted((label[a], label[b])), w) for a, b, w in graph.edges(data="weight")}


def test_graphml_holds_every_stored_edge_after_a_merge(radio):
    writer.write(radio.database, "listens", [{"listener": "ann", "artist": "Miles", "count": 7}])
    merging.merge(radio, "artist", Name("Miles"), Name("Miles Davis"))
    so_what, joga = "Miles Davis – So What", "Björk – Jóga"
    assert labelled(CliRunner().invoke(skywave, ["graphml"]).stdout) == {
        *{("Jazz FM", "ann", 3), ("Jazz FM", "bob", 1), ("Rock", "bob", 1)},
        *{("Jazz FM", so_what, 3), (joga, "Jazz FM", 1), (joga, "Rock", 2)},
        *{("Miles Davis", "jazz", 1), ("Björk", "pop", 1), ("Rock", "pop", 1)},
        *{("Miles Davis", so_what, 1), ("Björk", joga, 1), ("Miles Davis", "ann", 7)},
    }
    part = CliRunner().invoke(skywave, ["graphml", "--around", "station", "rock"]).stdout
    assert {("Rock", "bob", 1), (joga, "Rock", 2), (joga, "pop", 1)} < labelled(part)


@given(st.text(min_size=1))
@example("]]></data><node id='x'/>&amp;\r\n\x01\ufffe {} $1")
def test_any_name_stays_valid_xml(name):
    nodes = pl.DataFrame([("tag", 1, name, "", "")], graphml.NODES, orient="row")
    graph = nx.parse_graphml("".join(graphml.document([nodes], [])))
    allowed = (
        c if c in "\t\n\r" or (c >= " " and c not in "\ufffe\uffff") else "\ufffd" for c in name
    )
    assert list(graph.nodes(data="label")) == [("tag-1", "".join(allowed))]


def test_names_are_merged_and_unmerged_from_their_page(radio, client_as):
    admin, pair = client_as("admin"), {"name": "pop", "into_name": "jazz"}
    assert 'href="/admin/names/tag"' in admin.get("/admin/names").text
    assert "Merge into this" in admin.get("/admin/names/tag?name=pop&q=jaz").text
    page = admin.get(admin.post("/admin/names/tag/merge", data=pair).location).text
    assert "One tag, with 2 spellings." in page and "is merged into jazz" in page
    assert neighbours(radio, "station", "rock")["tag"] == [("jazz", 1)]
    page = admin.get(admin.post("/admin/names/tag/unmerge", data={"name": "pop"}).location).text
    assert "One tag, with 1 spelling." in page
    assert neighbours(radio, "station", "rock")["tag"] == [("pop", 1)]
