"""What `skywave backup` and `skywave restore` refuse. `test_moving` has the round trips."""

import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from signal import SIGKILL, SIGTERM

import orjson
import pytest
from click.testing import CliRunner

from graph.store import writer
from server.commands import skywave
from server.core import scratch
from server.core.home import Home
from server.settings import Settings
from tests import networks

pytestmark = pytest.mark.only_on("sqlite")


def run(folder, *arguments, **environment):
    environment |= {"SKYWAVE_HOME": str(folder)}
    return CliRunner().invoke(skywave, list(map(str, arguments)), env=environment)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def backup(home, tmp_path):
    networks.hear(home, "ann", "jazz")
    file = tmp_path / "backup.zip"
    assert run(home.folder, "backup", file).exit_code == 0
    return file


@pytest.fixture
def other(tmp_path):
    """The folder of a stopped installation that has data."""
    home = Home(Settings(home=tmp_path / "other"))
    writer.write(home.database, "stations", [{"station": "rock"}])
    (home.models / "stations").mkdir(parents=True)
    (home.models / "stations" / "current").write_text("1")
    assert home.secret
    home.database.engine.dispose()
    return home.folder


def test_a_home_with_data_is_replaced_only_by_force(backup, other):
    before = contents(other)
    assert "--force" in run(other, "restore", backup).stderr
    assert contents(other) == before
    assert run(other, "restore", backup, "--force").exit_code == 0
    assert not (other / "models").exists()
    assert [line[:4] for line in run(other, "export", "stations").stdout.split()[1:]] == ["jazz"]


def test_force_replaces_a_ruined_database(backup, other):
    (other / "skywave.db").write_bytes(b"ruined" * 1000)
    assert "--force" in run(other, "restore", backup).stderr
    assert run(other, "restore", backup, "--force").exit_code == 0
    assert "ann" in run(other, "export", "listens").stdout


def test_a_home_in_use_is_never_replaced(home, backup):
    assert "Stop the server" in run(home.folder, "restore", backup, "--force").stderr


def test_the_database_goes_where_the_settings_say(backup, tmp_path):
    elsewhere = {"SKYWAVE_DATABASE_URL": f"sqlite:///{tmp_path}/elsewhere.db"}
    assert run(tmp_path / "new", "restore", backup, **elsewhere).exit_code == 0
    assert "ann" in run(tmp_path / "new", "export", "listens", **elsewhere).stdout


def rewrite(file, name, change):
    with zipfile.ZipFile(file) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(file, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def with_newer_tables(content):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.deserialize(content[:18] + b"\1\1" + content[20:])  # WAL needs a real file
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        return connection.serialize()


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)


HARMS = {
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:-100]), "damaged"),
    "a byte changed": (flip_a_byte, "damaged"),
    "another file": (lambda file: file.write_text("station\njazz\n"), "not a Skywave backup"),
    "no secret": (lambda file: rewrite(file, "secret", lambda _: b""), "damaged"),
    "torn database": (
        lambda file: rewrite(file, "skywave.db", lambda content: content[:-8192] + b"x" * 8192),
        "backup.zip",
    ),
    "newer tables": (lambda file: rewrite(file, "skywave.db", with_newer_tables), "newer"),
    "newer format": (
        lambda file: rewrite(file, "skywave-backup.json", lambda _: orjson.dumps({"format": 2})),
        "newer",
    ),
}


@pytest.mark.parametrize(("harm", "said"), HARMS.values(), ids=HARMS)
def test_a_bad_backup_changes_nothing_even_by_force(backup, other, harm, said):
    harm(backup)
    before = contents(other)
    result = run(other, "restore", backup, "--force")
    assert result.exit_code == 1
    assert said in result.stderr
    assert contents(other) == before


def test_a_backup_overwrites_only_a_backup(home, backup):
    assert run(home.folder, "backup", backup).exit_code == 0
    assert "not a backup" in run(home.folder, "backup", home.folder / "skywave.db").stderr


def test_a_backup_gives_way_neither_to_an_empty_home_nor_to_another(home, backup, other, tmp_path):
    before = backup.read_bytes()
    home.database.close()
    (home.folder / "skywave.db").unlink()
    for folder, why in (tmp_path / "new", "empty"), (home.folder, "empty"), (other, "not of the"):
        result = run(folder, "backup", backup)
        assert (result.exit_code, why in result.stderr) == (1, True)
    assert backup.read_bytes() == before


def test_a_backup_says_what_it_holds_and_an_empty_one_gives_way(other, tmp_path):
    file = tmp_path / "nightly.zip"
    assert "0 stations, 0 listeners" in run(tmp_path / "new", "backup", file).stdout
    assert "1 station, 0 listeners" in run(other, "backup", file).stdout


STOPPED = """
import os, sys, manage
from graph.store import copies
copies.flush = lambda path: path.name in ("draft", "skywave.db") and os.kill(os.getpid(), {})
manage.main()"""


@pytest.mark.parametrize(("command", "number"), [("backup", SIGKILL), ("restore", SIGTERM)])
def test_an_interruption_leaves_no_hidden_folder(backup, tmp_path, command, number):
    folder = tmp_path / ("home" if command == "backup" else "new")
    line = [sys.executable, "-c", STOPPED.format(int(number)), command, backup]
    # The output ends once the process that cleans up has ended too.
    done = subprocess.run(line, env=os.environ | {"SKYWAVE_HOME": str(folder)}, capture_output=True)
    assert done.returncode in (-number, 128 + number)
    assert not list(tmp_path.rglob(".*"))


def test_folders_that_were_left_are_swept_and_no_others(home, backup, tmp_path):
    left = tmp_path / ".skywave-a1b2c3d4", home.folder / ".restoring-a1b2c3d4"
    for folder in left:
        folder.mkdir()
        (folder / "skywave.db").touch()
    (own := tmp_path / ".skywave-settings").mkdir()
    (own / "notes").touch()
    with scratch.folder_in(home.folder, scratch.RESTORING) as in_use:
        (in_use / "skywave.db").touch()
        assert run(home.folder, "backup", backup).exit_code == 0
        assert set(tmp_path.rglob(".*")) == {own, in_use}
