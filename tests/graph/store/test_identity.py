"""Tracks, artists and credits follow the evidence, whatever order it comes and goes in."""

import itertools
import random

import pytest

from graph.catalogue import Catalogue
from graph.store import (
    credits,
    facts,
    library,
    linked_listens,
    lookup,
    merges,
    origins,
    personal,
    reader,
    rebuild,
    station_removal,
    tables,
    undo,
    writer,
)
from graph.store.origins import Word
from profiles.identity import Name
from server.core.home import Home

_times = itertools.count(1_700_000_000_000, 900_000)


def write(home, who, *named, word=None):
    """Those whose key begins with "u" are listeners, and the others stations."""
    kind, owner = ("listens", "listener") if who[0] == "u" else ("plays", "station")
    pairs = (name.split(" - ") for name in named)
    rows = [{owner: who, "artist": a, "title": t, "time": next(_times)} for a, t in pairs]
    writer.write(home.database, kind, rows, word)


def query(home, sql):
    with home.database.reading() as connection:
        return sorted(map(tuple, connection.exec_driver_sql(sql)))


def tracks(home):
    sql = "SELECT name || ' - ' || title FROM tracks JOIN artists ON artists.id = artist_id"
    return [name for (name,) in query(home, sql)]


def credited(home, artist, title="Blue"):
    with home.database.reading() as connection:
        [track] = library.find_tracks(connection, [(artist, title)])
        return set(credits.of_tracks(connection, [track], credits.known_artists(connection))[track])


@pytest.mark.both_engines
def test_a_shared_title_joins_two_spellings_of_an_artist_until_an_admin_parts_them(home):
    write(home, "a", "Vale Ana - Boats", "Vale Ana - Tide")
    write(home, "b", "Ana Vale - Bus", "Ana Vale - Rain")
    write(home, "u1", "Ana Vale - Boats")
    assert query(home, "SELECT name FROM artists") == [("Ana Vale",), ("Vale Ana",)]
    write(home, "u2", "Ana Vale - Boats")
    assert tracks(home) == [f"Ana Vale - {title}" for title in ("Boats", "Bus", "Rain", "Tide")]
    assert query(home, "SELECT name FROM artists") == [("Ana Vale",)]
    assert credited(home, "Vale Ana", "Rain") == {"anavale"}
    with home.database.writing() as connection:
        merges.unmerge(connection, "artist", Name("Vale Ana"))
    assert tracks(home)[3:] == ["Vale Ana - Boats", "Vale Ana - Tide"]


def test_two_listeners_who_turn_out_to_be_one_are_no_evidence(home):
    write(home, "a", "Vale Ana - Boats")
    for listener in "u1", "u2":
        write(home, listener, "Ana Vale - Boats")
    with home.database.writing() as connection:
        personal.merge_listeners(connection, "u1", "u2")
    assert query(home, "SELECT name FROM artists") == [("Ana Vale",), ("Vale Ana",)]


def test_parted_accounts_and_removed_files_are_counted_again(home):
    write(home, "a", "Vale Ana - Boats")
    file = {"station": "b", "artist": "Ana Vale", "title": "Boats", "path": "1.mp3"}
    writer.write(home.database, "library", [file])
    for listener in "u1", "u2":
        write(home, listener, "Ana Vale - Boats")
    [(own,), (linked,)] = query(home, "SELECT id FROM listeners")
    with home.database.writing() as connection:
        linked_listens.note(connection, own, linked)
        facts.move_listens(connection, own, linked)
    assert len(query(home, "SELECT name FROM artists")) == 1
    with home.database.writing() as connection:
        library.remove(connection, lookup.station(connection, "b").id, ["1.mp3"])
    assert len(query(home, "SELECT name FROM artists")) == 2
    with home.database.writing() as connection:
        linked_listens.give_back(connection, linked, own, [])
    assert len(query(home, "SELECT name FROM artists")) == 1


@pytest.mark.both_engines
def test_a_duet_is_a_track_of_its_own_while_one_station_plays_both(home):
    solo, duet = "Ana Vale - Boats", "Ana Vale & Bo Ek - Boats"
    write(home, "a", solo)
    write(home, "b", duet)
    write(home, "u1", solo, duet)
    assert tracks(home) == [solo]
    origin = origins.ensure_service(home.database, "file", None)
    write(home, "b", solo, word=Word(origin._replace(uploader="admin")))
    assert tracks(home) == [duet, solo]
    assert credited(home, "Ana Vale", "Boats") == {"anavale"}
    undo.withdraw(home.database, origin)
    assert tracks(home) == [solo]
    with home.database.reading() as connection:
        a, b = (lookup.station(connection, key) for key in "ab")
    station_removal.remove(home.database, a, b, lambda _: None)
    assert tracks(home) == [duet, solo]


def test_a_comma_is_read_by_known_artists_and_by_habit(home):
    bands = "Earth, Wind & Fire", "Tyler, The Creator", "Crosby, Stills & Nash"
    write(home, "pop", *(f"{name} - Blue" for name in ("Eminem, Dido", *bands)))
    write(home, "u1", "Eminem - Stan", "Eminem - Rain")
    assert "eminem" not in credited(home, "Eminem, Dido")
    write(
        home,
        "rap",
        *(f"{a} - Red" for a in ("Eminem", "Earth", "Tyler", "Nash", "Jones", "George")),
    )
    assert {"eminem", "dido"} < credited(home, "Eminem, Dido")
    assert [len(credited(home, band)) for band in bands] == [1, 1, 1]

    people = (
        "JONES, GEORGE",
        "Tyler, Bonnie",
        "CASH, JOHNNY",
        "Cole, Nat King",
        "Lynn, Vera",
        "Gill, Vince",
    )
    write(home, "country", *(f"{name} - Blue" for name in people))
    assert [len(credited(home, name)) for name in people] == [1] * 6

    names = "Reso, Rusko", "Drake, Kendrick Lamar", "Nash, Kate"
    write(home, "dub", *(f"{name} - Blue" for name in names))
    assert {"drake", "kendricklamar"} < credited(home, names[1])
    assert len(credited(home, "Reso, Rusko")) == 1
    write(home, "dub", "Kate Nash - Red", *(f"Act {n} - Red" for n in range(12)))
    assert {"reso", "rusko"} < credited(home, "Reso, Rusko")
    assert credited(home, "Nash, Kate") == {"katenash"}


def test_every_credited_artist_has_a_share_of_the_airtime(home):
    write(home, "a", "Zola, Mira - Delta")
    write(home, "b", "Zola - Alpha", "Mira - Echo")
    with home.database.reading() as connection:
        catalogue = Catalogue(reader.content(connection))
    shares = catalogue.station_artists.toarray()[catalogue.position("a")]
    named = {name: shares[artist] for artist, name in catalogue.artist_names.items()}
    assert named == {"Zola, Mira": 0.5, "Zola": 0.25, "Mira": 0.25}


def test_an_upgraded_home_is_resolved_when_it_is_opened(home):
    write(home, "a", "Ana Vale - Boats")
    write(home, "b", "Vale Ana - Other")
    with home.database.writing() as connection:
        unresolved = {"artist_key": None, "title_block": None, "witness": 0, "title": "Boats"}
        connection.execute(tables.spellings.update().values(unresolved))
    Home(home.settings).database.close()
    assert tracks(home) == ["Ana Vale - Boats"]


ARTISTS = "Ana Vale", "Vale Ana", "Anna Vale", "Ana Vale & Bo Ek", "Bo Ek", "Bo Ek, Ana Vale"
TITLES = "Paper Boats", "Paper Boat", "Paper Boats (On the Sea)", "Tide"


@pytest.mark.parametrize("seed", range(2))
def test_the_graph_depends_only_on_what_stands(home, monkeypatch, seed):
    def graph():
        with home.database.reading() as connection:
            assert not any(finding.wrong for finding in rebuild.compare(connection))
        spelled = (
            "SELECT s.artist, s.title, s.credits, a.key, t.key, t.title FROM spellings s"
            " JOIN tracks t ON t.id = track_id JOIN artists a ON a.id = artist_id"
        )
        return query(home, spelled), tracks(home), query(home, "SELECT key, name FROM artists")

    chance, named = random.Random(seed), [f"{a} - {t}" for a in ARTISTS for t in TITLES]
    files = [
        (who, chance.sample(named, 4), origins.ensure_service(home.database, f"file {at}", None))
        for at, who in enumerate(["a", "b", "u1", "u2", "c"])
    ]
    for who, rows, origin in files:
        write(home, who, *rows, word=Word(origin._replace(uploader="admin")))
    undo.withdraw(home.database, files.pop(seed)[2])
    found = graph()
    for *_, origin in files:
        undo.withdraw(home.database, origin)
    assert not any(graph())
    monkeypatch.setattr(writer, "ROWS_PER_COMMIT", 3)  # as a large import is stored
    for who, rows, _ in chance.sample(files, len(files)):
        write(home, who, *rows)
    assert graph() == found


def test_the_newest_artist_may_have_no_track_of_their_own(database):
    for artist in "Ana Ft. Bo", "Ana & Bo":
        row = {"station": "fm", "artist": artist, "title": "Blue Morning", "time": next(_times)}
        writer.write(database, "plays", [row])
    with database.reading() as connection:
        catalogue = Catalogue(reader.content(connection))
    assert catalogue.content.tracks.height == 1 < catalogue.content.artists.height
    assert catalogue.station_artists.sum() == pytest.approx(1)
