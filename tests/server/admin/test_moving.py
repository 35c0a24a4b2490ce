"""A home with every table filled, backed up, restored and moved, on and across both engines."""

import io
import shutil
from functools import cache

import pytest

from graph.store import writer
from server.accounts import users
from server.admin import backups
from server.core.cluster import TRANSIENT
from server.core.home import Home
from server.settings import Settings
from server.uploads import storage
from tests import filling
from tests.killing import attempt, succeeds

ENGINES = "sqlite", "postgres"


def everything(home):
    home = Home(home.settings)
    rows = {name: rows for name, rows in filling.contents(home).items() if name not in TRANSIENT}
    lists = succeeds(home, "recommend", "--all", "--format=csv")
    assert len(lists.splitlines()) > 200
    [upload] = storage.listed(home)
    with storage.opened(home, upload) as path:
        assert path.read_bytes() == b"station\nlater\n"
    return rows, lists, home.secret, succeeds(home, "models", "list")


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
        succeeds(home, "backup", file)
    succeeds(other, "restore", file)
    assert everything(other) == before
    assert users.create(other, "next", None).id == 4  # the third was removed
    writer.write(other.database, "listens", [{"listener": "new", "station": "new", "artist": "N"}])
    succeeds(other, "check")
    private = [file, *other.folder.glob("secret"), *other.folder.glob("skywave.db")]
    private += other.folder.glob("uploads/*/file")
    assert not any(path.stat().st_mode & 0o077 for path in private)


@pytest.fixture
def moving(filled, postgres, tmp_path):
    """A stopped home on SQLite, whose settings name an empty PostgreSQL database."""
    home = filled("sqlite")[0]
    shutil.copytree(home.folder, tmp_path / "home")
    return Home(Settings(home=tmp_path / "home", database_url=postgres.fresh(migrated=False)))


def test_a_move_takes_everything_along(filled, moving, tmp_path):
    assert "rows of" in succeeds(moving, "move")
    elsewhere = Home(moving.settings.model_copy(update={"home": tmp_path / "second machine"}))
    assert everything(elsewhere) == filled("sqlite")[1]
    assert users.create(elsewhere, "next", None).id == 4


def test_going_back_keeps_the_uploads_that_still_wait(moving):
    former = Home(Settings(home=moving.folder, database_url=None))
    storage.add(former, storage.Scope("admin"), "done.csv", io.BytesIO(b"station\ndone\n"))
    former.close()
    backups.move(moving, file := moving.folder / "skywave.db")
    storage.discard(moving, next(u for u in storage.listed(moving) if u.name == "done.csv"))
    backups.undo_move(moving, file)
    assert [upload.name for upload in storage.listed(Home(former.settings))] == ["more.csv"]


def test_a_move_refuses_a_target_with_data_or_in_use(filled, moving):
    writer.write(moving.database, "stations", [{"station": "there"}])
    assert "Stop the server" in attempt(moving, "move", "--force").stderr
    moving.database.close()
    assert "--force" in attempt(moving, "move").stderr
    assert [row[1] for row in filling.contents(moving)["stations"]] == ["there"]
    moving.database.close()
    succeeds(moving, "move", "--force")
    assert everything(moving) == filled("sqlite")[1]


def test_a_move_refuses_a_source_that_is_in_use_or_absent(moving):
    source = Home(Settings(home=moving.folder, database_url=None))
    assert "Set SKYWAVE_DATABASE_URL" in attempt(source, "move").stderr
    assert "no database" in attempt(moving, "move", moving.folder / "other.db").stderr
    with source.database.reading() as connection:
        connection.exec_driver_sql("SELECT * FROM stations").all()
        assert "Stop the server" in attempt(moving, "move").stderr
