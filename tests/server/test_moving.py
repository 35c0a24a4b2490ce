"""A home with every table filled, backed up, restored and moved, on and across both engines."""

import shutil
import threading
from functools import cache

import httpx
import pytest
from click.testing import CliRunner

from graph.store import writer
from server.accounts import users
from server.commands import skywave
from server.home import Home
from server.settings import Settings
from server.sharing.tables import TRANSIENT
from tests import filling

ENGINES = "sqlite", "postgres"


def run(home, *arguments):
    environment = {
        "SKYWAVE_HOME": str(home.folder),
        "SKYWAVE_DATABASE_URL": home.settings.database_url,
    }
    return CliRunner().invoke(skywave, list(map(str, arguments)), env=environment)


def output(home, *arguments):
    result = run(home, *arguments)
    assert result.exit_code == 0, result.output or result.exception
    return result.stdout


def everything(home):
    home = Home(home.settings)
    rows = {name: rows for name, rows in filling.contents(home).items() if name not in TRANSIENT}
    lists = output(home, "recommend", "--all", "--format=csv")
    assert len(lists.splitlines()) > 200
    return rows, lists, home.secret, output(home, "models", "list")


@pytest.fixture(scope="module")
def filled(new_home):
    @cache
    def on(engine):
        home = new_home(engine)
        filling.fill(home)
        return home, everything(home)

    return on


@pytest.mark.parametrize("on", ENGINES)
def test_the_script_fills_every_table(filled, on):
    empty = {name for name, rows in filling.contents(filled(on)[0]).items() if not rows}
    assert empty == (filling.ONLY_WHEN_SHARED if on == "sqlite" else set())


@pytest.mark.parametrize("target", ENGINES)
@pytest.mark.parametrize("source", ENGINES)
def test_a_backup_taken_during_a_write_restores_all(filled, new_home, tmp_path, source, target):
    (home, before), file, other = filled(source), tmp_path / "backup.zip", new_home(target)
    with home.database.writing(keep=False) as connection:
        connection.exec_driver_sql("DELETE FROM listener_stations")
        output(home, "backup", file)
    output(other, "restore", file)
    assert everything(other) == before
    assert not filling.contents(other)["uploads"]
    assert users.create(other, "next", None).id == 4  # the third was removed
    writer.write(other.database, "listens", [{"listener": "new", "station": "new", "artist": "N"}])
    output(other, "check")
    private = [file, *other.folder.glob("secret"), *other.folder.glob("skywave.db")]
    assert not any(path.stat().st_mode & 0o077 for path in private)


@pytest.mark.both_engines
def test_a_backup_is_of_one_moment_while_a_server_writes(home, server, bearer, new_home, tmp_path):
    headers, acknowledged, done = bearer(), [], threading.Event()

    def post():
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
            while not done.is_set():
                rows = [{"listener": f"u{len(acknowledged)}", "station": s} for s in "abc"]
                client.post("/api/v1/listens", json=rows, timeout=60).raise_for_status()
                acknowledged.append(rows)

    (poster := threading.Thread(target=post)).start()
    try:
        while len(acknowledged) < 3:
            assert poster.is_alive()
            done.wait(0.02)
        before = len(acknowledged)
        output(home, "backup", tmp_path / "backup.zip")
        assert poster.is_alive()
    finally:
        done.set()
        poster.join()
    other = new_home("sqlite")
    output(other, "restore", tmp_path / "backup.zip")
    output(other, "check")
    rows = filling.contents(other)
    assert len(rows["listens"]) == 3 * len(rows["listeners"]) >= 3 * before


@pytest.fixture
def moving(filled, postgres, tmp_path):
    """A stopped home on SQLite, whose settings name an empty PostgreSQL database."""
    home = filled("sqlite")[0]
    shutil.copytree(home.folder, tmp_path / "home")
    return Home(Settings(home=tmp_path / "home", database_url=postgres.fresh(migrated=False)))


def test_a_move_takes_everything_along(filled, moving, tmp_path):
    assert "rows of" in output(moving, "move")
    elsewhere = Home(moving.settings.model_copy(update={"home": tmp_path / "second machine"}))
    assert everything(elsewhere) == filled("sqlite")[1]
    assert users.create(elsewhere, "next", None).id == 4


def test_a_move_refuses_a_target_with_data_or_in_use(filled, moving):
    writer.write(moving.database, "stations", [{"station": "there"}])
    assert "Stop the server" in run(moving, "move", "--force").stderr
    moving.database.close()
    assert "--force" in run(moving, "move").stderr
    assert [row[1] for row in filling.contents(moving)["stations"]] == ["there"]
    moving.database.close()
    output(moving, "move", "--force")
    assert everything(moving) == filled("sqlite")[1]


def test_a_move_refuses_a_source_that_is_in_use_or_absent(moving):
    source = Home(Settings(home=moving.folder, database_url=None))
    assert "Set SKYWAVE_DATABASE_URL" in run(source, "move").stderr
    assert "no database" in run(moving, "move", moving.folder / "other.db").stderr
    with source.database.reading() as connection:
        connection.exec_driver_sql("SELECT * FROM stations").all()
        assert "Stop the server" in run(moving, "move").stderr
