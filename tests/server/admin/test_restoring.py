"""What was revoked or erased stays so: through a restore, and in the copies beside a database."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from graph.errors import SkywaveError
from graph.store import writer
from server.accounts import authentication, invitations, tokens, users
from server.admin import outside
from server.core.home import Home
from server.live import hook, sources
from tests import networks
from tests.killing import succeeds

OLD, NEW = "the old password", "the new password"


def restore(home, file, *options):
    home.database.close()
    return succeeds(home, "restore", file, "--force", *options)


def listeners(home):
    return {line.split(",")[0] for line in succeeds(home, "export", "listens").split()[1:]}


@pytest.mark.both_engines
def test_what_has_ended_since_the_backup_stays_ended(home, tmp_path):
    for key in "ann", "bob":
        networks.hear(home, key, "jazz")
    dee, gone = (users.create(home, name, None, "owner", stations=["jazz"]) for name in "dg")
    authentication.change_password(home, dee.id, OLD)
    revoked = tokens.create(home, "admin", label="Lost")
    playout = tokens.create(home, "dj", station="jazz", by=gone.viewer)
    session = authentication.start_session(home, dee.id)
    invitations.create(home, "jazz")
    succeeds(home, "backup", file := tmp_path / "backup.zip")
    tokens.revoke(home, 1)
    users.remove(home, gone.id)
    users.set_station_role(home, dee.id, "jazz", "dj")
    authentication.change_password(home, dee.id, NEW)
    invitations.withdraw(home, "jazz", 1)
    succeeds(home, "erase", "ann")

    for _ in range(2):
        said = restore(home, file)
        assert "revoked tokens: 1 - token 1 “Lost”" in said
        assert "Brought back" not in said
        assert (tokens.bearer(home, revoked), tokens.bearer(home, playout).role) == (None, "dj")
        assert [(u.name, u.role) for u in users.search(home)[0]] == [("d", "dj")]
        assert authentication.session_user(home, session) is None
        assert invitations.pending(home, "jazz") == []
        assert listeners(home) == {"bob"}
    assert authentication.authenticate(home, "d", NEW)

    said = restore(home, file, "--revive")
    assert "Brought back:\n  tokens: 1 - token 1 “Lost”" in said
    assert tokens.bearer(home, revoked)
    assert listeners(home) == {"ann", "bob"}


def test_a_newer_backup_loses_nothing_to_an_older_database(home, new_home, tmp_path):
    standby, file = new_home(), tmp_path / "backup.zip"
    dee = users.create(home, "dee", OLD)
    networks.hear(home, "ann", "jazz")
    succeeds(home, "erase", "ann")
    succeeds(home, "backup", file)
    assert "Whatever was revoked after the backup works again" in restore(standby, file)
    authentication.change_password(home, dee.id, NEW)
    users.set_admin(home, dee.id, True)
    token = tokens.create(home, "admin")
    networks.hear(home, "ann", "jazz")
    succeeds(home, "backup", file)
    restore(standby, file)
    assert authentication.authenticate(standby, "dee", NEW).admin
    assert tokens.bearer(standby, token)
    assert listeners(standby) == {"ann"}


@pytest.mark.both_engines
def test_a_live_source_keeps_its_newer_secrets(home, tmp_path):
    def set_up(key, port):
        sources.save(home, "azuracast", "http://127.0.0.1:1", "same", api_key=key)
        sources.save(home, "azuracast", f"http://127.0.0.1:{port}", "moved", api_key=key)
        sources.save(home, "icecast", "http://127.0.0.1:4", "ice")
        hook.set_up(home, "ice", "http://127.0.0.1:5", "on-air")
        succeeds(home, "backup", tmp_path / f"{key}.zip")
        return sources.named(home, "ice").hook_digest

    def held():
        ice, moved, same = sources.listed(home)
        return ice.hook_digest, moved.api_key, same.api_key

    old, new = set_up("old", 2), set_up("new", 3)
    ended, back = restore(home, tmp_path / "old.zip").split("Brought back")
    assert held() == (new, "old", "new")
    assert "key of same" in ended
    assert "hook password of ice" in ended
    assert "key of moved" in back
    restore(home, tmp_path / "old.zip", "--revive")
    assert held() == (old, "old", "old")
    restore(home, tmp_path / "new.zip")
    assert held() == (new, "new", "new")


def test_another_installation_revokes_nothing(home, new_home, tmp_path):
    other, token = new_home(), tokens.create(home, "admin")
    succeeds(home, "backup", file := tmp_path / "backup.zip")
    tokens.create(other, "admin"), tokens.revoke(other, 1), networks.hear(other, "bob", "jazz")
    restore(other, file)
    assert tokens.bearer(other, token)


@pytest.fixture
def released(home):
    """`home` is as the released version left it. Returns that version's backup of it."""
    with tarfile.open(Path(__file__).parents[2] / "released" / "765cf50.tar.xz") as archive:
        archive.extractall(home.folder.parent, filter="data")
    return home.folder.parent / "backup.zip"


@pytest.mark.only_on("sqlite")
def test_what_the_released_version_ended_stays_ended(home, released):
    with closing(sqlite3.connect(home.folder / "skywave.db")) as then, then:
        then.execute("DELETE FROM tokens")
        then.execute("DELETE FROM listeners WHERE key = 'jazz-2'")
    succeeds(home, "restore", released, "--force")
    assert tokens.listed(home) == []
    assert {"jazz-2", "jazz-3"} & listeners(home) == {"jazz-3"}
    succeeds(home, "backup", released)


def test_restoring_an_old_backup_tells_of_no_copy_that_is_gone(released, new_home, caplog):
    succeeds(new := new_home(), "restore", released)
    assert "jazz-3" in listeners(new) and "is how it was" not in caplog.text


@pytest.mark.only_on("sqlite")
def test_erasure_reaches_the_copies_of_a_move_and_an_upgrade(home, postgres):
    rows = [{"listener": key, "station": "jazz"} for key in ("erased-key", "bob")]
    writer.write(home.database, "listens", rows)
    dee = users.create(home, "erased-name", None, "dj", stations=["jazz"], listener="erased-key")
    playout = tokens.create(home, "dj", station="jazz", by=dee.viewer)
    home.database.backend.safeguard("0002")
    (home.folder / "skywave.db.version-0001").write_bytes(b"ruined" * 1000)
    home.database.close()
    moved = Home(home.settings.model_copy(update={"database_url": postgres.fresh(migrated=False)}))
    succeeds(moved, "move")
    assert "skywave token replace 1" in succeeds(moved, "erase", "erased-key")
    for file in filter(Path.is_file, home.folder.rglob("*")):
        assert b"erased-" not in file.read_bytes(), file
    with closing(sqlite3.connect(home.folder / "skywave.db.version-0002")) as copy:
        assert copy.execute("SELECT key FROM listeners").fetchall() == [("bob",)]
    with pytest.raises(SkywaveError, match="SKYWAVE_DATABASE_URL"):
        tokens.listed(Home(home.settings))
    succeeds(home, "move", "--undo")
    assert listeners(home) == {"bob"}
    assert tokens.bearer(home, playout)


@pytest.mark.both_engines
def test_a_withdrawn_consent_stays_withdrawn(home, tmp_path):
    nowhere = dict.fromkeys(outside.SERVICES, "http://127.0.0.1:9")
    outside.agree(home, outside.SERVICES, nowhere, "ann@example.org")
    sources.save(home, "streams", "", private_hosts="radio.lan")
    succeeds(home, "backup", file := tmp_path / "backup.zip")
    outside.agree(home, ["radiobrowser", "streams"], nowhere, "")
    sources.save(home, "streams", "")
    said = restore(home, file)
    assert outside.agreed(home) == {"radiobrowser"}
    assert "consent to outside services: 3" in said
    sources.remove(home, "radiobrowser")
    restore(home, file)
    assert outside.agreed(home) == set()
    said = restore(home, file, "--revive")
    assert outside.agreed(home) == set(outside.SERVICES)
    assert "Brought back:\n  consent to outside services: 4" in said
