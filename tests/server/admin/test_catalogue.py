"""Adding, editing, merging and deleting stations."""

import csv
import random
from datetime import datetime
from itertools import count

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from sqlalchemy import text

from graph.store import lookup, rebuild, station_removal
from server.accounts import users
from server.admin import catalogue
from server.autodj import rules
from server.commands import skywave
from server.data import imports
from server.data.exporting import export
from server.data.importing import Options, add_batches, import_file
from server.experiments import lifecycle
from server.lab import training
from server.live import mounts, sources
from server.sources.batch import from_records
from server.studio import details, shows
from tests import filling, networks

KINDS = "stations", "listens", "plays", "tags", "library"
PLAY = {"artist": "Ana", "title": "Blue", "time": "2024-01-01 12:00"}
SET = 'FILE "a.wav" WAVE\n' + "".join(
    f'TRACK 0{n} AUDIO\nTITLE "T{n}"\nPERFORMER "Cy"\nINDEX 01 {n - 1}0:00:00\n' for n in (1, 2)
)


@pytest.fixture
def file(tmp_path):
    names = count()

    def write(*rows):
        with (path := tmp_path / f"{next(names)}.csv").open("w", encoding="utf-8") as out:
            table = csv.DictWriter(out, dict.fromkeys(name for row in rows for name in row))
            table.writeheader()
            table.writerows(rows)
        return path

    return write


def run(*words, **options):
    return CliRunner().invoke(skywave, ["station", *words], **options)


def query(home, sql):
    with home.database.reading() as connection:
        return sorted(map(tuple, connection.execute(text(sql))))


def lines(home, kind):
    return sorted("".join(export(home, kind)).splitlines()[1:])


def keys(home):
    return [key for (key,) in query(home, "SELECT key FROM stations")]


def graph(home):
    with home.database.reading() as connection:
        assert not any(finding.wrong for finding in rebuild.compare(connection))
    others = "key FROM listeners", "key FROM tags", "key FROM artists", "time FROM replaced_plays"
    return [lines(home, kind) for kind in KINDS] + [query(home, f"SELECT {q}") for q in others]


def poll(home, kind, *rows):
    add_batches(home, [from_records("service", kind, list(rows))])


def random_files(chance):
    """The rows of each. A station's details and files differ only where the other has none."""

    def row(kind):
        station = chance.choice(["old", "new", "other"])
        track = {"artist": chance.choice(["Ana", "ANA"]), "title": chance.choice("XY")}
        time = f"2024-01-01 12:0{chance.choice('05')}{chance.choice(['', '', 'Z'])}"
        timed = {"time": time, "seconds": chance.choice(["", 100, 200])}
        own = {"country": "PT"} if station == "old" else {"timezone": "Asia/Tokyo"}
        return {"station": station} | {
            "stations": own | {"name": "Same", "tags": chance.choice(["jazz", "Jazz;folk"])},
            "listens": {"listener": chance.choice("uvw"), **timed}
            | chance.choice([{}, track, {"event": "like"}]),
            "plays": track | timed,
            "tags": {"tag": "jazz", "weight": chance.choice([2, 3])},
            "library": track | {"path": f"/{track['artist']}-{track['title']}.mp3"},
        }[kind]

    return [[row(kind) for _ in range(9)] for kind in [*KINDS, "listens", "plays", "tags"]]


@pytest.mark.both_engines
def test_a_merge_equals_importing_under_one_key_and_so_does_each_undo(
    home, new_home, file, tmp_path, monkeypatch
):
    monkeypatch.setattr(station_removal, "ROWS_PER_COMMIT", 3)
    (cue := tmp_path / "set.cue").write_text(SET)
    chance, united, numbers = random.Random(1), new_home("sqlite"), []
    for rows in random_files(chance):
        same = [row | {"station": row["station"].replace("old", "new")} for row in rows]
        numbers.append(import_file(home, file(*rows)).id)
        assert import_file(united, file(*same)).id == numbers[-1]
    for where, key in (home, "old"), (united, "new"):
        import_file(where, cue, Options(station=key, start="2024-01-01 11:58"))
    assert run("merge", "old", "new").output.endswith("Merged 'old' into 'new'.\n")
    assert graph(home) == graph(united)
    assert graph(home)[-1]
    for number in numbers[1], numbers[-1] + 1, numbers[6], numbers[0], numbers[3], numbers[4]:
        for where in home, united:
            imports.undo(where, number)
        assert graph(home) == graph(united)


@pytest.mark.both_engines
def test_the_survivor_keeps_its_details_and_clock_whatever_arrives_for_the_old_key(home, file):
    old = {"station": "old", "name": "Old", "timezone": "America/Lima", "country": "PE"}
    catalogue.add(home, "new", {"name": "New", "timezone": "Asia/Tokyo"}, None)
    poll(home, "stations", old)
    played = file({"station": "old", **PLAY})
    import_file(home, played)
    corrected = import_file(home, played, Options(timezone="UTC")).id
    catalogue.merge(home, "old", "new")
    imports.undo(home, corrected)
    poll(home, "stations", old | {"name": "Renamed", "language": "es"})
    found = details.details(home, "new")
    assert [found[name] for name in ("name", "country", "language")] == ["New", "PE", "es"]
    catalogue.add(home, "newest", {}, None)
    catalogue.merge(home, "new", "newest")
    poll(home, "plays", *({"station": key, **PLAY} for key in ("old", "new", "newest")))
    assert keys(home) == ["newest"]
    assert [line[:23] for line in lines(home, "plays")] == ["newest,2024-01-01T03:00"]


@pytest.mark.both_engines
def test_tokens_staff_shows_rules_mounts_and_claims_follow_a_merge(
    home, client, bearer, make_user, file
):
    token, owner = bearer(station="old"), make_user("owner", stations=["old"])
    catalogue.add(home, "new", {}, None)
    users.set_station_role(home, owner.id, "new", "dj")
    import_file(home, file({"station": "old", "artist": "Ana", "title": "Blue", "path": "/1.mp3"}))
    shows.schedule(home, "old", shows.ShowPlan("Late", datetime(2024, 1, 1, 22), 60, True, "", ""))
    for key in "old", "new":
        rules.change(home, key, {"artist": {"minutes": 10, "tracks": 1}})
    sources.save(home, "icecast", filling.NOWHERE, "studio", mounts={"/a": "old"})
    mounts.assign_stations(home, sources.named(home, "studio"), ["/a", "/old"])
    claim = [{"listener": "guest", "station": "old", "time": PLAY["time"]}]
    assert client.post("/api/v1/listens", json=claim, headers=token).status_code == 200

    merged = client.post("/api/v1/stations/old/merge", json={"into": "new"}, headers=bearer())
    assert "keeps its own rotation rules" in merged.json["message"]
    assert client.post("/api/v1/stations/old/next", headers=token).json["path"] == "/1.mp3"
    assert client.post("/api/v1/listens", json=claim, headers=token).status_code == 200
    assert query(home, "SELECT origin_id FROM listens") == [(-2,)]
    assert users.get(home, owner.id).stations == {"new": "owner"}
    assert query(home, "SELECT key FROM stations s JOIN shows ON station_id = s.id") == [("new",)]
    found = mounts.assign_stations(home, sources.named(home, "studio"), ["/a", "/old"])
    assert found == {"/a": "new", "/old": "new"}
    assert client.delete("/api/v1/stations/old", headers=bearer()).status_code == 404
    assert keys(home) == ["new"]


@pytest.mark.both_engines
def test_a_deleted_station_comes_back_only_when_somebody_brings_it(home, file):
    kept = {"station": "kept", "listener": "ann", **PLAY}
    import_file(home, file(kept))
    before = graph(home)
    heard = file(kept, kept | {"station": "gone"}, kept | {"station": "gone", "listener": "bo"})
    import_file(home, heard)
    corrected = import_file(home, heard, Options(timezone="Asia/Tokyo")).id
    poll(home, "stations", listed := {"station": "gone", "name": "Gone", "tags": "polka"})
    poll(home, "plays", PLAY | {"station": "gone", "artist": "Cy"})
    refused = run("delete", "gone", input="n\n")
    assert "listens and feedback (2), plays (1), tags (1)?" in refused.output
    assert (refused.exit_code, keys(home)) == (1, ["gone", "kept"])
    assert run("delete", "gone", "--yes").exit_code == 0
    imports.undo(home, corrected)
    poll(home, "stations", listed)
    assert graph(home) == before
    import_file(home, heard)
    poll(home, "stations", listed)
    assert details.details(home, "gone")["name"] == "Gone"


def test_a_file_read_again_under_a_merged_key_replaces_its_earlier_reading(home, file):
    log = file(PLAY)
    import_file(home, log, Options(station="old", timezone="UTC"))
    import_file(home, file({"station": "new"}))
    assert run("merge", "old", "new").exit_code == 0
    import_file(home, log, Options(station="old", timezone="Europe/Brussels"))
    assert [line[:17] for line in lines(home, "plays")] == ["new,2024-01-01T11"]


def test_a_merge_that_was_stopped_can_be_finished(home, file, monkeypatch):
    monkeypatch.setattr(station_removal, "ROWS_PER_COMMIT", 1)
    import_file(home, file({"station": "old", "name": "Old"}, {"station": "new", "name": ""}))
    import_file(home, file(*({"station": "old", "listener": who, **PLAY} for who in "uvw")))

    def stop(step, share):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        catalogue.merge(home, "old", "new", stop)
    assert [line.split(",")[1] for line in graph(home)[1]] == ["new", "old", "old"]
    assert "Finish merging" in run("merge", "new", "old").output
    catalogue.merge(home, "old", "new")
    assert [line.split(",")[1] for line in graph(home)[1]] == ["new"] * 3
    assert details.details(home, "new")["name"] == "Old"


@pytest.mark.both_engines
def test_no_table_keeps_a_station_and_the_models_serve_on(home, client, bearer):
    filling.fill(home)
    lifecycle.stop(home, 1)
    admin, gone = bearer(), {filling.STATION, "jazz-2", ""}
    version = training.models.STATIONS.version(home)
    asked = "listeners/jazz-3/recommendations?n=50", "search?q=jazz", "stations/jazz-3/similar"
    for path in asked:
        assert client.get(f"/api/v1/{path}", headers=admin).json["items"]
    with home.database.reading() as connection:
        stations = [lookup.station(connection, key) for key in (filling.STATION, "jazz-2")]
    catalogue.merge(home, filling.STATION, "jazz-2")
    assert client.post("/api/v1/stations/jazz-2/next", headers=admin).status_code == 200
    assert client.delete("/api/v1/stations/jazz-2", headers=admin).json["removed"]["shows"] == 1
    with home.database.reading() as connection:
        assert not any(station_removal.holdings(connection, each) for each in stations)
    graph(home)
    for path in asked:
        found = {i["station"] for i in client.get(f"/api/v1/{path}", headers=admin).json["items"]}
        assert found and not found & gone
    assert training.models.STATIONS.version(home) == version
    assert client.get("/api/v1/stations/jazz-3/playlist", headers=admin).status_code == 200


def test_adding_editing_and_listing(home, client, bearer):
    assert run("add", "a/b", "--name", "Ёлка FM", "--tags", "jazz, soul").exit_code == 0
    assert run("edit", "a/b", "--timezone", "asia/tokyo", "--tags", "soul").exit_code == 0
    found, admin = details.details(home, "a/b"), bearer()
    assert (found["name"], found["timezone"], found["tags"]) == ("Ёлка FM", "Asia/Tokyo", ["soul"])
    networks.hear(home, "ann", "private~1")
    for words, complaint in {
        ("add", "a/b"): "already",
        ("add", " "): "printable",
        ("add", "c", "--url", "nowhere"): "http",
        ("edit", "c", "--name", "C"): "no station",
        ("merge", "a/b", "a/b"): "itself",
        ("merge", "a/b", "c"): "no station",
        ("merge", "private~1", "a/b"): "listeners' own",
        ("add", "private~2"): "listeners' own",
    }.items():
        assert complaint in run(*words).output
    assert client.post("/api/v1/stations", json={"station": "c"}, headers=admin).status_code == 201
    for asked, expected in {"": ["c", "a/b"], "q=ёлка": ["a/b"], "q=%25": []}.items():
        page = client.get(f"/api/v1/stations?{asked}", headers=admin).json
        assert ([each["station"] for each in page["items"]], page["total"]) == (
            expected,
            len(expected),
        )
    assert client.delete("/api/v1/stations/c?dry_run=true", headers=admin).status_code == 200
    catalogue.merge(home, "c", "a/b")
    assert run("add", "c").exit_code == 0
    assert details.current_key(home, "c") == "c"


def test_an_admin_adds_merges_and_deletes_in_the_browser(home, page_as, check_accessibility):
    networks.hear(home, "ann", "harbour")
    page = page_as("admin")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/admin/stations")
    page.get_by_label("Key").fill("quay")
    page.get_by_label("Name", exact=True).fill("Harbour")
    page.get_by_role("button", name="Add station").click()
    expect(page.get_by_text("The station is added.")).to_be_visible()
    check_accessibility(page)
    page.get_by_role("link", name="Merge or delete").click()
    page.get_by_role("button", name="Merge into this").click()
    expect(page.get_by_text("Merged 'quay' into 'harbour'.")).to_be_visible()
    page.get_by_role("link", name="Merge or delete").click()
    expect(page.get_by_text("Listens and feedback")).to_be_visible()
    page.get_by_role("button", name="Delete station").click()
    expect(page.get_by_text("No station found")).to_be_visible()
    assert keys(home) == []
