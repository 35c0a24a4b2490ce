"""A restore takes back a merge or a deletion, which revoked and erased nobody."""

import pytest

from server.accounts import users
from server.admin import catalogue
from tests import networks
from tests.killing import succeeds
from tests.server.admin.test_restoring import listeners, released, restore  # noqa: F401


@pytest.mark.both_engines
def test_a_merge_takes_no_role_away(home, tmp_path):
    networks.hear(home, "ann", "old", "new")
    dee = users.create(home, "dee", None, "owner", stations=["old"])
    succeeds(home, "backup", file := tmp_path / "backup.zip")
    catalogue.merge(home, "old", "new")
    restore(home, file)
    assert users.get(home, dee.id).stations == {"old": "owner"}


@pytest.mark.only_on("sqlite")
def test_a_deletion_erases_nobody_in_a_released_backup(home, released):  # noqa: F811
    before = listeners(home)
    with home.database.reading() as connection:
        heard = connection.exec_driver_sql(
            "SELECT DISTINCT s.key FROM stations s JOIN listens ON station_id = s.id"
        )
        keys = heard.scalars().all()
    for key in keys:
        catalogue.delete(home, key)
    assert listeners(home) < before
    restore(home, released)
    assert listeners(home) == before
