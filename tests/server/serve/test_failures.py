"""Crowds of writers, a full disk, a database that restarts and a damaged model."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from click.testing import CliRunner
from sqlalchemy import Engine, event

from graph import modelfiles
from server.commands import skywave
from server.core import models, serving
from server.core.cache import Cache
from server.core.home import Home
from server.lab import training
from tests import killing, networks
from tests.processes import until

pytestmark = pytest.mark.both_engines
LIST = "/api/v1/listeners/jazz-1/recommendations?at=2024-01-01T00:00:00Z"
MANY = killing.some_listens(random.Random(0), [f"u{n}" for n in range(100)], 20)


def run(*arguments):
    return CliRunner().invoke(skywave, arguments)


def refusal(*arguments):
    """The last line of a command that fails without a traceback."""
    result = run(*arguments)
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    return result.stderr.splitlines()[-1]


@pytest.fixture
def trained(home):
    networks.plant(home, listeners=24, size=7, plays=False)
    training.train(home)


def test_many_writers_get_through_an_import_a_training_and_a_backup(home, server, bearer, new_home):
    networks.plant(home, listeners=24, size=7, plays=False)
    before, chance = killing.logged(home), random.Random(0)
    rows = killing.some_listens(chance, [f"imported-{n}" for n in range(600)], 10)
    file = killing.listens_file(home.folder / "listens.csv", rows)
    backup, headers, posted = home.folder / "backup.zip", bearer(), []

    def post(number):
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
            turn = 0
            while not (turn and all(command.done() for command in commands)):
                some = killing.some_listens(chance, [f"posted-{number}-{(turn := turn + 1)}"], 2)
                reply = client.post("/api/v1/listens", json=some, timeout=120)
                assert reply.status_code == 200, reply.text
                posted.extend(some)

    def back_up():
        until(lambda: posted)
        answered = killing.tally(list(posted))
        killing.run(home, ["backup", str(backup)])
        return answered

    with ThreadPoolExecutor(11) as pool:
        commands = [pool.submit(killing.run, home, each) for each in (["import", file], ["train"])]
        commands.append(pool.submit(back_up))
        for work in commands + [pool.submit(post, number) for number in range(8)]:
            work.result()
    assert killing.logged(home) == before + killing.tally(rows + posted)
    killing.succeeds(home, "check")
    killing.succeeds(restored := new_home(), "restore", backup)
    killing.succeeds(restored, "check")
    assert before + commands[-1].result() <= killing.logged(restored) <= killing.logged(home)


@contextmanager
def no_room(database):
    """SQLite is told that its file cannot grow; PostgreSQL raises what it does on a full disk."""
    if not database.path:
        with database.writing() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql"
                " AS 'BEGIN RAISE disk_full; END';"
                "CREATE TRIGGER no_room BEFORE INSERT ON listener_stations"
                " EXECUTE FUNCTION no_room()"
            )
        yield
        with database.writing() as connection:
            connection.exec_driver_sql("DROP FUNCTION no_room CASCADE")
        return

    def limit(connection, *, pages=1):
        connection.connection.driver_connection.execute(f"PRAGMA max_page_count = {pages}")

    event.listen(Engine, "engine_connect", limit)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", limit)
    event.listen(
        database.engine, "engine_connect", lambda connection: limit(connection, pages=2**30)
    )


def test_a_full_disk_refuses_writes_until_there_is_room(home, trained, client, bearer):
    headers, before = bearer(), killing.logged(home)
    listed = client.get(LIST, headers=headers).json["items"]
    file = killing.listens_file(home.folder / "listens.csv", MANY)
    with no_room(home.database):
        reply = client.post("/api/v1/listens", json=MANY, headers=headers)
        assert (reply.status_code, "disk is full" in reply.json["message"]) == (507, True)
        assert "disk is full" in refusal("import", file)
        assert client.get(LIST, headers=headers).json["items"] == listed
    assert killing.logged(home) == before
    assert client.post("/api/v1/listens", json=MANY, headers=headers).json["added"] == len(MANY)
    assert run("check").exit_code == 0


def test_a_training_on_a_full_disk_leaves_the_last_model(home, trained, client, bearer):
    folder = models.STATIONS.folder(home)
    good, listed = modelfiles.current(folder), client.get(LIST, headers=bearer()).json["items"]
    (folder / "current.draft").symlink_to("/dev/full")
    assert "disk is full" in refusal("train")
    assert modelfiles.current(folder) == good
    assert client.get(LIST, headers=bearer()).json["items"] == listed
    (folder / "current.draft").unlink(missing_ok=True)
    assert run("train").exit_code == 0
    assert modelfiles.current(folder) > good


@pytest.mark.only_on("postgres")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["stopped", "crashed"])
def test_a_database_that_restarts_is_picked_up_again(home, trained, postgres, client, bearer, how):
    headers = bearer()

    def post(listener):
        rows = [{"listener": listener, "station": "folk-1"}]
        return client.post("/api/v1/listens", json=rows, headers=headers)

    assert post("before").status_code == 200
    listed = client.get(LIST, headers=headers).json["items"]
    postgres.stop(how)
    try:
        for reply in post("during"), client.get(LIST, headers=headers), client.get("/"):
            assert (reply.status_code, "database is not available" in reply.text) == (503, True)
            assert "127.0.0.1" not in reply.text
        assert client.get("/readyz").status_code == 503
        assert "database is not available" in refusal("check")
    finally:
        postgres.start()
    assert client.get(LIST, headers=headers).json["items"] == listed
    postgres.stop(how)  # and with no request between, not even the first one after it fails
    postgres.start()
    assert post("after").status_code == 200
    heard = {who for who, _ in killing.logged(home)}
    assert heard & {"before", "during", "after"} == {"before", "after"}


@pytest.mark.only_on("sqlite")
def test_a_damaged_model_gives_way_to_the_last_good_one(home, trained, client, bearer, caplog):
    folder, headers = models.STATIONS.folder(home), bearer()
    good, listed = modelfiles.current(folder), client.get(LIST, headers=headers).json["items"]
    training.train(Home(home.settings))
    largest = max(
        (folder / modelfiles.current(folder)).glob("*.npy"), key=lambda p: p.stat().st_size
    )
    (home.folder / "damaged").write_bytes(largest.read_bytes()[:-4] + b"oops")
    (home.folder / "damaged").replace(largest)

    assert client.get(LIST, headers=headers).json["items"] == listed
    assert serving.state(Home(home.settings)).model.version == good
    assert f"{largest.name} has changed" in caplog.text
    assert "An earlier one serves; run skywave train" in refusal("check")
    assert run("train").exit_code == run("check").exit_code == 0


def rewrite(home, family, change):
    """Saves the current model again, as code with other names would have."""
    _, facts, arrays = modelfiles.load(family.folder(home))
    change(facts)
    return modelfiles.save(family.folder(home), facts, arrays)


@pytest.mark.parametrize(
    "change",
    [
        lambda facts: facts["settings"].update(renamed={}),
        lambda facts: facts["settings"]["audience"].update(renamed=1),
        lambda facts: facts.update(served="renamed", names=[*facts["names"], "renamed"]),
    ],
    ids=["scorer", "setting", "served"],
)
def test_a_model_with_names_that_the_code_lacks_is_damaged(
    home, trained, client_as, bearer, change
):
    admin, headers = client_as("admin"), bearer()
    pages = "/", "/search?q=jazz", "/api/v1/search?q=jazz", "/admin", "/admin/lab/models", LIST
    good, listed = models.STATIONS.version(home), admin.get(LIST, headers=headers).json["items"]
    rewrite(home, models.STATIONS, change)
    training.SERVED.set(home, "renamed")

    assert admin.get(LIST, headers=headers).json["items"] == listed
    assert "An earlier one serves; run skywave train" in refusal("check")
    modelfiles.remove(models.STATIONS.folder(home), [good])
    home.cache = Cache()
    assert [admin.get(page).status_code for page in pages] == [200] * len(pages)
    assert "No earlier one is whole" in refusal("check")
    assert run("train").exit_code == run("check").exit_code == 0
    assert admin.get(LIST, headers=headers).json["items"] == listed


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("named", ["terms", "kernel"])
def test_a_track_model_with_names_that_the_code_lacks_is_damaged(home, named):
    networks.plant(home, listeners=24, size=7)
    training.train(home)
    good = models.TRACKS.load(home)
    rewrite(home, models.TRACKS, lambda facts: facts[named].update(renamed=[1, 1]))
    assert models.TRACKS.load(home).kernel == good.kernel
    assert models.TRACKS.load(home).fused.terms == good.fused.terms
    assert "tracks is damaged. An earlier one serves" in refusal("check")


@pytest.mark.only_on("postgres")
def test_a_damaged_copy_of_a_model_is_fetched_again(home, trained):
    folder = models.STATIONS.folder(home)
    file = folder / modelfiles.current(folder) / "0.npy"
    whole = file.read_bytes()
    file.unlink()
    assert serving.state(Home(home.settings)).model.version == modelfiles.current(folder)
    assert file.read_bytes() == whole


@pytest.mark.only_on("sqlite")
def test_a_damaged_database_gets_a_sentence(home):
    networks.hear(home, "ann", "jazz")
    home.database.close()
    content = home.database.path.read_bytes()
    home.database.path.write_bytes(content[: len(content) // 2].ljust(len(content), b"x"))
    assert "restore a backup" in refusal("check")
