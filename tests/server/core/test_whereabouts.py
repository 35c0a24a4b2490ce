"""A home whose data is elsewhere refuses a command that lacks the setting."""

import pytest
from sqlalchemy import make_url

from server.core.home import Home
from tests import networks
from tests.killing import attempt, succeeds

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def shared(home, postgres):
    """The same folder, with the setting."""
    return Home(home.settings.model_copy(update={"database_url": postgres.fresh()}))


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "before records"])
@pytest.mark.parametrize("way", ["moved", "restored", "always"])
def test_without_the_setting_nothing_is_done(home, shared, tmp_path, way, recorded):
    file = tmp_path / "backup.zip"
    networks.hear(shared if way == "always" else home, "ann", "jazz")
    if way != "always":
        succeeds(home, "backup", file)
        home.database.close()
        succeeds(shared, *(["move"] if way == "moved" else ["restore", file]))
    succeeds(shared, "backup", file)
    password = make_url(shared.settings.database_url).password
    assert password not in (home.folder / "database.json").read_text()
    if not recorded:
        (home.folder / "database.json").unlink()
    before = file.read_bytes()
    for command in ["backup", file], ["erase", "ann"], ["token", "list"], ["restore", file]:
        result = attempt(home, *command)
        assert (result.exit_code, "PostgreSQL database" in result.stderr) == (1, True), command
    assert file.read_bytes() == before
    assert (home.folder / "skywave.db").exists() == (way != "always")
    succeeds(home, "restore", file, "--force")
    assert "ann" in succeeds(home, "export", "listens")


def test_a_look_at_another_database_is_no_move(home, shared):
    networks.hear(home, "ann", "jazz")
    succeeds(shared, "models", "list")
    assert "ann" in succeeds(home, "export", "listens")


def test_a_stale_file_is_not_moved_over_newer_data(home, shared):
    networks.hear(home, "ann", "jazz")
    home.database.close()
    succeeds(shared, "move")
    assert "out of date" in attempt(shared, "move", "--force").stderr


def test_a_file_elsewhere_is_remembered_too(home, tmp_path):
    address = f"sqlite:///{tmp_path}/elsewhere.db"
    networks.hear(Home(home.settings.model_copy(update={"database_url": address})), "ann", "jazz")
    assert "elsewhere.db" in attempt(home, "erase", "ann").stderr
