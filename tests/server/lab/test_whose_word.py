"""What a listener brings is theirs alone, and a station's genres shape only that station."""

import polars as pl
import pytest

from graph.catalogue import Catalogue
from graph.errors import SkywaveError
from graph.store import export, library, lookup, reader, writer
from server import jobs
from server.admin import erasure
from server.core.home import Home
from server.data import favourites, importing, imports
from server.data.importing import Options
from server.sources.batch import from_records
from server.uploads import storage
from tests import filling, killing
from tests.graph.store.test_migrations import again

PUBLIC = {"station": "jazz", "name": "Jazz FM", "url": "http://jazz.example/live", "tags": ["jazz"]}
SECRET = "http://ann:hunter2@den.example/live?listen_key=k3y"
M3U = f"#EXTM3U\n#EXTINF:-1,Hideout Jazz\n{SECRET}\n#EXTINF:-1,Renamed\n{PUBLIC['url']}\n"


@pytest.fixture
def load(home, tmp_path):
    def load_(text, **options):
        (path := tmp_path / "file").write_text(text)
        return importing.import_file(home, path, Options(**options))

    return load_


def stations(home):
    with home.database.reading() as connection:
        rows = pl.concat(export.dump(connection, "stations"))
    return {key: (name, url) for key, name, url in rows.select("station", "name", "url").rows()}


@pytest.mark.parametrize("door", ["upload", "command", "table"])
def test_a_listeners_stations_are_theirs_alone(
    home,
    client,
    client_as,
    bearer,
    send,
    load,
    door,
):
    writer.write(home.database, "stations", [PUBLIC])
    ann, bob = (client_as("listener", listener=name) for name in ("ann", "bob"))
    if door == "upload":
        upload = send(ann, "/taste/upload", M3U, "favourites.m3u").rpartition("/")[2]
        preview = f"{upload}:{storage.get(home, upload).turn}"
        ann.post("/taste/upload/confirm", data={"preview": preview}, headers={"HX-Request": "true"})
        jobs.run_pending(home)
    else:
        table = f"name,url\nHideout Jazz,{SECRET}\nRenamed,{PUBLIC['url']}\n"
        assert load(M3U if door == "command" else table, listener="ann").added == 2
    bob.post("/radio/react", json={"station": "jazz", "event": "like"})
    [key] = set(stations(home)) - {"jazz"}
    assert stations(home) == {"jazz": ("Jazz FM", PUBLIC["url"]), key: ("Hideout Jazz", SECRET)}

    own = [f"/stations/{key}{end}" for end in ("", "/stream.m3u", "/share")]
    own += [f"/radio/playing?station={key}"]
    shared = ["/", "/search", "/search?q=jazz", "/stations/jazz", "/stations/jazz/widget", "/taste"]
    shared += ["/api/v1/search", "/api/v1/search?q=hideot", "/api/v1/stations/jazz/similar"]
    for other in client, bob:
        assert {other.get(path).status_code for path in [*own, f"/stations/{key}/widget"]} == {404}
        for action in "tune", "trouble", "react":
            sent = {"station": key, "event": "favourite"}
            assert other.post(f"/radio/{action}", json=sent).status_code == 404
        for path in shared:
            answer = other.get(path)
            assert answer.status_code == 200
            assert not any(word in answer.text for word in (key, "Hideout", "hunter2")), path
    as_bob, row = bearer(listener="bob"), {"station": key, "event": "favourite"}
    assert client.post("/api/v1/listens", json=[row], headers=as_bob).status_code == 404
    for mode in "mixed", "new", "cold":
        path = f"/api/v1/listeners/bob/recommendations?mode={mode}"
        assert key not in str(client.get(path, headers=as_bob).json["items"])

    assert {ann.get(path).status_code for path in own} == {200}
    assert "Hideout Jazz" in ann.get("/").text
    assert SECRET in ann.get(own[1]).text
    assert SECRET in ann.get("/taste/favourites.m3u").text
    assert ann.post("/radio/tune", json={"station": key}).json["sources"][0]["url"] == SECRET


@pytest.mark.both_engines
def test_private_stations_go_with_an_undo_or_an_erasure(home, load):
    imports.undo(home, load(M3U, listener="ann").id)
    assert stations(home) == {}
    load(M3U, listener="ann")
    load(M3U, listener="ann")  # shelves the first reading
    load("#EXTM3U\n#EXTINF:-1,Renamed\nhttp://jazz.example/live\n", listener="bob")
    assert len(stations(home)) == 3
    erasure.erase(home, "ann")
    assert list(stations(home).values()) == [("Renamed", PUBLIC["url"])]
    assert "hunter2" not in str(filling.contents(home))


def test_too_many_private_stations_are_refused(home, load, monkeypatch):
    monkeypatch.setattr(favourites, "MOST_PRIVATE", 1)
    with pytest.raises(SkywaveError, match="up to 1 stations"):
        load(M3U, listener="ann")
    assert stations(home) == {}


def test_an_upgrade_withdraws_published_credentials(home, database):
    listed = {"den-0123456789": SECRET, "own-key": SECRET + "2", "open-0123456789": PUBLIC["url"]}
    rows = [{"station": key, "name": key[:3], "url": url} for key, url in listed.items()]
    writer.write(database, "stations", rows)
    starred = [{"listener": "ann", "station": key, "event": "favourite"} for key in listed]
    heard = {"listener": "bob", "station": "den-0123456789", "time": 10**12}
    writer.write(database, "listens", [*starred, heard])
    killing.take_back(database)
    with again(home) as upgraded, upgraded.reading() as connection:
        found = pl.concat(export.dump(connection, "listens")).join(
            pl.concat(export.dump(connection, "stations")), "station"
        )
    private = pl.col("station").str.starts_with("private~")
    assert set(found.select("listener", private, "url").rows()) == {
        ("ann", True, SECRET),
        ("ann", False, SECRET + "2"),
        ("ann", False, PUBLIC["url"]),
        ("bob", True, None),
    }


@pytest.mark.only_on("sqlite")
def test_erasure_takes_a_tagged_private_station_out_of_the_upgrades_copy(home, database):
    key = "den-0123456789"
    writer.write(database, "stations", [{"station": key, "url": SECRET, "tags": ["polka"]}])
    writer.write(database, "listens", [{"listener": "ann", "station": key, "event": "favourite"}])
    killing.take_back(database)
    database.close()
    upgraded = Home(home.settings)
    _ = upgraded.database
    [copy] = home.folder.glob("skywave.db.version-????")
    assert SECRET.encode() in copy.read_bytes()
    erasure.erase(upgraded, "ann")
    assert SECRET.encode() not in copy.read_bytes()


def genres(home, station):
    """The tags in its profile, which its AutoDJ and the SQL view must agree with."""
    with home.database.reading() as connection:
        catalogue = Catalogue(reader.content(connection))
        tracks = pl.Series(library.find_tracks(connection, [("Ana", "Blue")]))
        playable = library.taggings(connection, lookup.station(connection, station).id, tracks)
        query = "SELECT tag_id FROM edge_station_tag JOIN stations ON id = station_id WHERE key = "
        viewed = set(connection.exec_driver_sql(f"{query} '{station}'").scalars())
    at = catalogue.position(station)
    assert {*catalogue.tag_vectors[[at]].nonzero()[1]} == {*playable["tag_id"]} == viewed
    return {tag for tag, _ in catalogue.top_tags(catalogue.known_tags, at, 9)}


@pytest.mark.parametrize("door", ["upload", "scan", "service"])
def test_a_stations_genres_shape_only_that_station(home, load, door):
    play = {"artist": "Ana", "title": "Blue", "time": "2024-01-01T10:00Z"}
    importing.add_rows(home, "plays", [play | {"station": key} for key in ("jazz", "rival")])
    if door == "upload":
        log = "time,artist,title,genre\n2024-01-02T10:00Z,Ana,Blue,polka;ana\n"
        load(log, station="rival", confined=True)
    elif door == "scan":
        file = play | {"path": "/a.mp3", "tags": "polka;ana"}
        batch = from_records("library", "library", [file])
        importing.add_batches(home, [batch], Options(station="rival"))
    else:
        row = play | {"station": "rival", "genres": "polka;ana"}
        importing.add_batches(home, [from_records("azuracast", "plays", [row])])
    assert (genres(home, "rival"), genres(home, "jazz")) == ({"polka", "ana"}, set())
    agreed = load("artist,title,tag\nAna,Blue,polka\n")
    assert (genres(home, "rival"), genres(home, "jazz")) == ({"polka", "ana"}, {"polka"})
    imports.undo(home, agreed.id)
    assert (genres(home, "rival"), genres(home, "jazz")) == ({"polka", "ana"}, set())
