import gzip
import io
import re
import threading
import time
from datetime import timedelta

import pytest

from graph.errors import SkywaveError
from graph.store import provenance
from server import jobs
from server.admin import erasure
from server.core import clock
from server.data import exporting, importing
from server.lab import retraining
from server.live import quotas
from server.studio import audience
from server.uploads import steps, storage
from server.uploads.storage import uploads

ADMIN, OWN, STUDIO = "/admin/uploads", "/taste/upload", "/studio/jazz/upload"
SCRIPTED = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def no_training(home):
    retraining.set_hours(home, 0)


def stored(home, kind):
    return "".join(exporting.export(home, kind)).splitlines()[1:]


def files(home):
    return list(storage._local_files(home))


@pytest.fixture
def confirm(home):
    def confirm_(client, address):
        path, _, upload_id = address.rpartition("/")
        preview = f"{upload_id}:{storage.get(home, upload_id).turn}"
        answer = client.post(f"{path}/confirm", data={"preview": preview}, headers=SCRIPTED)
        jobs.run_pending(home)
        return answer

    return confirm_


def test_a_preview_stores_nothing_and_an_import_deletes_the_file(home, client_as, send, confirm):
    admin = client_as("admin")
    text = "listener,station,time\nann,jazz,2024-01-01T10:00Z\nann,jazz,never\nbob,,\n"
    address = send(admin, ADMIN, gzip.compress(text.encode()), "../../<b>.csv.gz")
    page = admin.get(address).text
    assert "Import 1 row" in page and "&lt;b&gt;.csv.gz" in page and "../" not in page
    assert stored(home, "listens") == []
    with storage.opened(home, *storage.listed(home)) as file:
        assert not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077

    confirm(admin, address)
    confirm(admin, address)
    assert len(stored(home, "listens")) == 1 and files(home) == []
    assert admin.get(f"{address}/rejected.csv").text.splitlines() == [
        "line,reason,member",
        "3,unreadable time,",
        "4,no station or artist,",
    ]


def test_an_ambiguous_file_is_settled_by_options(home, client_as, send, confirm):
    admin = client_as("admin")
    address = send(admin, ADMIN, "Wer;Wo;Wann\nann;jazz;01/02/2024 10:00\n")
    assert confirm(admin, address).status_code == 400
    options = {"column_listener": "Wer", "column_station": "Wo", "column_time": "Wann"}
    assert "under Columns." in (page := admin.get(address).text) and "--column" not in page
    admin.post(f"{address}/options", data=options)
    jobs.run_pending(home)
    page = admin.get(address).text
    assert "Say which under Date order" in page and "--date-order" not in page

    admin.post(
        f"{address}/options", data=options | {"date_order": "dmy", "timezone": "Europe/Brussels"}
    )
    jobs.run_pending(home)
    outdated = {"preview": f"{address.rpartition('/')[2]}:2"}
    assert admin.post(f"{ADMIN}/confirm", data=outdated).status_code == 400
    confirm(admin, address)
    assert "2024-02-01T09:00:00" in stored(home, "listens")[0]


def test_a_listener_writes_only_their_own_listens(radio, client_as, send, confirm):
    cat = client_as("listener", listener="cat")
    before = {kind: stored(radio, kind) for kind in ("listens", "tags", "stations", "plays")}
    address = send(cat, OWN, "listener,artist,genres\nann,Björk,polka\n,Miles Davis,polka\n")
    cat.post(f"{address}/options", data={"listener": "ann", "station": "rock"})
    jobs.run_pending(radio)
    confirm(cat, address)
    added = set(stored(radio, "listens")) - set(before.pop("listens"))
    assert [row.split(",")[:3] for row in added] == [["cat", "", "Miles Davis"]]
    page = cat.get(address).text
    assert "belongs to another listener" in page
    assert page.index("Jazz FM") < page.index("<strong>Rock")

    for text in (
        "name,url\nMine,http://127.0.0.1/x\n",
        "station,tag\njazz,polka\n",
        "station,time\nmade-up,2024-01-01T10:00Z\n",
    ):
        assert confirm(cat, send(cat, OWN, text)).status_code == 400
    assert {kind: stored(radio, kind) for kind in before} == before


def test_the_stations_after_an_upload_are_those_of_home(radio, client_as, send, confirm):
    cat = client_as("listener", listener="cat")
    cat.post("/radio/react", json={"station": "jazz", "event": "favourite"})
    confirm(cat, address := send(cat, OWN, "artist,title\nMiles Davis,Not Aired Yet\n"))
    for dial, order in (0, ["Jazz FM", "Rock"]), (4, ["Rock", "Jazz FM"]):
        home = re.findall(r'href="/stations/\w+">([^<]+)', cat.get(f"/?dial={dial}").text)
        now = cat.get(address).text.partition("upload-stations")[2]
        assert re.findall("<strong>([^<]+)", now) == home[:2] == order


def test_a_dj_writes_only_their_stations_plays(radio, client_as, send, confirm):
    dj, before = client_as("dj", stations=["jazz"]), set(stored(radio, "plays"))
    log = "station,time,artist,title\nrock,2024-01-01T10:00Z,A,B\n,2024-01-01T11:00Z,C,D\n"
    confirm(dj, send(dj, STUDIO, log))
    assert [row[:18] for row in set(stored(radio, "plays")) - before] == ["jazz,2024-01-01T11"]
    for text in "listener,station\nann,jazz\n", "artist,title,path\nA,B,/music/a.mp3\n":
        assert confirm(dj, send(dj, STUDIO, text)).status_code == 403
    assert stored(radio, "library") == []
    assert dj.get("/studio/rock/upload").status_code == 403


def access_log(people, mount="/jazz.mp3", seconds=600):
    """Each comes on three days, and begins at 20:00 UTC."""
    return "".join(
        f"192.0.2.{n} - - [1{day}/Mar/2024:20:{seconds // 60}:00 +0000] "
        f'"GET {mount} HTTP/1.1" 200 9600000 "-" "VLC/3" {seconds}\n'
        for day in range(3)
        for n in people
    )


def heard(home):
    """The ids of those whom others recorded at the station, and how many it only claims."""
    with audience.studying(home, "jazz", "all") as study:
        ids = set(study.all_visits["listener_id"])
    return {each for each in ids if each > 0}, sum(each < 0 for each in ids)


@pytest.mark.both_engines
def test_an_owners_listeners_stay_the_stations_own_word(radio, client_as, send, confirm):
    owner, admin = client_as("owner", stations=["jazz"]), client_as("admin")
    confirm(admin, send(admin, ADMIN, access_log([1], "/jazz")))
    confirm(admin, send(admin, ADMIN, access_log([2], "/rock")))
    before, (known, _) = set(stored(radio, "listens")), heard(radio)
    # The second log repeats the first, and both give a known visit a greater length.
    for people in range(1, 5), range(1, 6):
        confirm(owner, send(owner, STUDIO, access_log(people, seconds=1200)))
    table = "listener,station,artist,event\nann,,Polka Band,like\nbob,jazz,,\nbob,rock,,\n"
    confirm(owner, send(owner, STUDIO, table))
    after = set(stored(radio, "listens"))
    assert before < after and len(after - before) == 4 * 3 + 2
    assert all(re.match(r"(anon|claimed)-\w+,jazz,", row) for row in after - before)
    assert heard(radio) == (known, 5)
    with radio.database.reading() as connection:
        assert len(provenance.contested(connection)) == 1  # who also hears the other station
    for undo in re.findall(r'action="(\S+/undo)"', owner.get(STUDIO).text):
        owner.post(undo)
    assert set(stored(radio, "listens")) == before


def test_an_invented_crowd_takes_no_visit_from_a_real_listener(radio, client_as, send, confirm):
    owner, admin = client_as("owner", stations=["jazz"]), client_as("admin")
    confirm(admin, send(admin, ADMIN, access_log([1], "/jazz")))
    before = set(stored(radio, "listens"))
    lines = "".join(access_log([1], seconds=60 * n) for n in range(11, 30))
    crowd = re.sub(r":20:\d\d:00", ":20:12:30", lines)
    confirm(owner, send(owner, STUDIO, crowd))
    assert before < set(stored(radio, "listens"))


def test_an_owners_library_is_for_their_station_alone(radio, client_as, send, confirm):
    owner = client_as("owner", stations=["jazz"])
    confirm(owner, send(owner, STUDIO, "station,artist,title,path\n,A,B,/a.mp3\nrock,C,D,/c.mp3\n"))
    assert [row[:15] for row in stored(radio, "library")] == ["jazz,A,B,/a.mp3"]


PLAYED = "".join(
    f"13/Mar/2024:20:0{n}:00 +0000|{mount}|3|Band {n} - Tune {n}\n"
    for n, mount in enumerate(["/jazz.mp3", "/jazz.mp3", "/polka.mp3"])
)


def test_the_mounts_of_a_log_are_shown_and_chosen(radio, client_as, send, confirm):
    importing.add_rows(radio, "stations", [{"station": "jazz", "timezone": "Asia/Tokyo"}])
    dj, before = client_as("dj", stations=["jazz"]), set(stored(radio, "plays"))
    page = dj.get(address := send(dj, STUDIO, PLAYED)).text
    assert "/polka.mp3" in page and "Import 3" not in page and "2024-03-14T05:01:00+09:00" in page
    confirm(dj, address)
    assert set(stored(radio, "plays")) == before
    chosen = {"only": "mounts", "mount": ["/jazz.mp3", "/polka.mp3"], "station_0": "rock"}
    for form in chosen, {"encoding": "utf-8"}:
        dj.post(f"{address}/options", data=form)
        jobs.run_pending(radio)
    confirm(dj, address)
    added = sorted(row.split(",")[:3:2] for row in set(stored(radio, "plays")) - before)
    assert added == [["jazz", "Band 0"], ["jazz", "Band 1"]]


@pytest.mark.parametrize(
    ("second", "mounts", "stations"),
    [
        ("/polka.mp3", {}, None),
        ("/polka.mp3", {"/jazz.mp3": "jazz"}, None),
        ("/polka.mp3", {"/polka.mp3": ""}, ["jazz", ""]),
        ("/polka.mp3", {"/polka.mp3": "polka"}, ["jazz", "polka"]),
        ("/polka.mp3", {"*": "jazz"}, ["jazz", "jazz"]),
        ("/jazz-64.aac?x=1", {}, ["jazz", "jazz"]),
    ],
)
def test_two_programmes_become_one_station_only_by_choice(home, tmp_path, second, mounts, stations):
    (log := tmp_path / "log").write_text(access_log([1, 2]) + access_log([3], second))
    options = importing.Options(station="jazz", mounts=mounts)
    if stations is None:
        with pytest.raises(SkywaveError, match=r"'/jazz.mp3' \(6\), '/polka.mp3' \(3\)"):
            importing.import_file(home, log, options)
    else:
        report = importing.import_file(home, log, options)
        assert [each["station"] for each in report.mounts] == stations
        assert report.added == (9 if all(stations) else 6)


def test_an_upload_is_private(radio, client, client_as, send):
    ann, bob = (client_as("listener", listener=key) for key in ("ann", "bob"))
    address = send(ann, OWN, "artist\nBjörk\n", "secret.csv")
    upload_id = address.rpartition("/")[2]
    assert "secret.csv" in ann.get(OWN).text and "secret.csv" not in bob.get(OWN).text
    assert bob.get(address).status_code == bob.post(f"{address}/discard").status_code == 404
    assert bob.post(f"{OWN}/confirm", data={"preview": f"{upload_id}:1"}).status_code == 404
    assert client_as("admin").get(f"{ADMIN}/{upload_id}").status_code == 404
    assert bob.get(ADMIN).status_code == 403 and client.get(address).status_code == 302
    assert "secret" not in repr(jobs.recent(radio))
    ann.post(f"{address}/discard")
    assert list(radio.folder.glob("uploads/*")) == []


def test_limits_are_enforced(home, client_as, send):
    ann = client_as("listener", listener="ann")
    huge = {"CONTENT_LENGTH": str(129 << 20), "CONTENT_TYPE": "multipart/form-data; boundary=x"}
    answer = ann.post(OWN, environ_overrides=huge, headers=SCRIPTED)
    assert answer.status_code == 413 and "128.0 MiB" in answer.json["message"]
    many = {"file": [(io.BytesIO(b"artist\nA\n"), "a.csv") for _ in range(31)]}
    assert "At most 30" in ann.post(OWN, data=many, headers=SCRIPTED).json["message"]
    assert files(home) == []
    bomb = gzip.compress(b"a" * (32 << 20)) * 17
    assert "limit of 512 MiB" in ann.get(send(ann, OWN, bomb)).text


def test_abandoned_files_go_after_a_day_and_reports_after_a_week(home, client_as, send, confirm):
    admin = client_as("admin")
    confirm(admin, send(admin, ADMIN, "station\njazz\n", "done.csv"))
    send(admin, ADMIN, "station\nrock\n", "left.csv")
    for days, kept in (0.9, ["left.csv", "done.csv"]), (1.1, ["done.csv"]), (7.1, []):
        with home.database.writing() as connection:
            connection.execute(uploads.update().values(touched=clock.now(timedelta(-days))))
        jobs.enqueue(home, "upload_sweep")
        jobs.run_pending(home)
        assert [upload.name for upload in storage.listed(home)] == kept
    assert storage.is_empty(home)


def test_erasing_a_listener_removes_their_uploads(radio, client_as, send):
    ann, bob = (client_as("listener", listener=key) for key in ("ann", "bob"))
    send(ann, OWN, "artist\nBjörk\n", "ann.csv")
    send(bob, OWN, "artist\nBjörk\n", "bob.csv")
    erasure.erase(radio, "ann")
    assert [upload.name for upload in storage.listed(radio)] == ["bob.csv"]
    assert len(files(radio)) == 1


def test_forgetting_stops_an_import_that_is_under_way(radio, client_as, send, monkeypatch):
    cat = client_as("listener", listener="cat")
    address = send(cat, OWN, "artist\nBjörk\n")
    preview = re.search(r'name="preview" value="(.*?)"', cat.get(address).text)[1]
    cat.post(f"{OWN}/confirm", data={"preview": preview})
    forgetting = threading.Thread(target=storage.forget_listener, args=(radio, "cat"))
    import_file = importing.import_file

    def interrupted(*arguments, **options):
        forgetting.start()
        while storage.listed(radio):
            time.sleep(0.01)
        return import_file(*arguments, **options)

    monkeypatch.setattr(importing, "import_file", interrupted)
    jobs.run_pending(radio)
    forgetting.join()
    assert storage.is_empty(radio)
    assert not [row for row in stored(radio, "listens") if row.startswith("cat")]


def test_whoever_uploaded_can_undo_and_nobody_else(radio, client_as, send, confirm):
    cat, dog = (client_as("listener", listener=key) for key in ("cat", "dog"))
    before = stored(radio, "listens")
    confirm(cat, address := send(cat, OWN, "artist,count\nBjörk,3\n", "mine.csv"))
    [undo] = re.findall(r'action="(\S+/undo)"', cat.get(OWN).text)
    assert undo in cat.get(address).text and "mine.csv" not in dog.get(OWN).text
    assert dog.post(undo, headers=SCRIPTED).status_code == 404
    assert stored(radio, "listens") != before
    assert "is undone" in cat.post(undo, follow_redirects=True).text
    assert stored(radio, "listens") == before and "Undone" in cat.get(address).text


def test_a_dj_undoes_only_their_own_and_an_owner_all(radio, client_as, send, confirm):
    one, other, owner = (client_as(role, stations=["jazz"]) for role in ("dj", "dj", "owner"))
    before = stored(radio, "plays")
    for day in 1, 2:
        confirm(one, send(one, STUDIO, f"time,artist,title\n2024-01-0{day}T10:00Z,Ana,Blue\n"))
    first, second = re.findall(r'action="(\S+/undo)"', one.get(STUDIO).text)
    assert "/undo" not in other.get(STUDIO).text
    assert other.post(first, headers=SCRIPTED).status_code == 403
    assert len(stored(radio, "plays")) == len(before) + 2
    one.post(first)
    owner.post(second)
    assert stored(radio, "plays") == before


@pytest.mark.parametrize("quota", ["rows", "names"])
def test_uploads_count_towards_the_quotas(home, client_as, send, confirm, monkeypatch, quota):
    if quota == "rows":
        monkeypatch.setitem(quotas.MOST_ROWS, "listener", 3)
    else:
        monkeypatch.setattr(quotas, "MOST_NAME_BYTES", 9)
    cat = client_as("listener", listener="cat")
    files = "Ana,1\nBob,1", "Ana,1\nBob,1\n", "Cyd,1\nDee,1", "Cyd,1"
    answers = [confirm(cat, send(cat, OWN, f"artist,count\n{rows}")) for rows in files]
    assert [answer.status_code == 429 for answer in answers] == [False, False, True, False]
    assert len(stored(home, "listens")) == 3


def test_a_large_undo_is_one_job_that_its_page_follows(home, client_as, send, confirm, monkeypatch):
    monkeypatch.setattr(steps, "SMALL_IMPORT", 1)
    cat = client_as("listener", listener="cat")
    confirm(cat, send(cat, OWN, "artist,count\nBjörk,3\nLow,1\n", "mine.csv"))
    [undo] = re.findall(r'action="(\S+/undo)"', cat.get(OWN).text)
    for _ in range(2):
        page = cat.post(undo, follow_redirects=True).text
    assert "Being undone" in page and undo not in page and len(stored(home, "listens")) == 2
    [following] = re.findall(r'hx-get="(\S+)" hx-trigger="every', page)
    jobs.run_pending(home)
    assert "Done" in cat.get(following).text and len(jobs.recent(home, "undo_import")) == 1
    assert stored(home, "listens") == [] and "Being undone" not in cat.get(OWN).text


def test_a_wrong_encoding_keeps_the_columns_that_were_chosen(home, client_as, send):
    admin = client_as("admin")
    address = send(admin, ADMIN, "Hörer;Wo\nann;jazz\n")
    for encoding in "utf-16", "cp1251", "no such":
        options = {"column_listener": "Hörer", "column_station": "Wo", "encoding": encoding}
        admin.post(f"{address}/options", data=options)
        jobs.run_pending(home)
        assert re.search(r"selected[^>]*>Hörer<", admin.get(address).text), encoding


def test_every_rejected_row_is_listed(home, client_as, send):
    admin = client_as("admin")
    address = send(admin, ADMIN, "listener,station,time\n" + "ann,jazz,never\n" * 1500)
    assert admin.get(f"{address}/rejected.csv").text.splitlines()[-1] == "1501,unreadable time,"
    assert ">1501<" in admin.get(f"{address}?page=30").text


def test_an_erased_listeners_file_leaves_an_admins_page(home, client_as, send, confirm):
    admin = client_as("admin")
    confirm(admin, send(admin, ADMIN, "listener,station\nzed,jazz\n", "zed-history.csv"))
    assert "zed-history" in admin.get(ADMIN).text
    erasure.erase(home, "zed")
    assert "zed" not in re.findall(r"\w+", admin.get(ADMIN).text)
