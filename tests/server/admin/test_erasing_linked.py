"""Erasing a linked account reaches the key that it had before."""

import pytest

from server.accounts import users
from server.admin import erasure, linking
from server.live import events
from tests import networks
from tests.killing import succeeds
from tests.server.admin.test_restoring import listeners, restore


@pytest.fixture
def ann(home):
    networks.hear(home, "bob", "jazz")
    networks.hear(home, "imported", "jazz")
    user = users.create(home, "ann", None)
    networks.hear(home, user.listener, "rock")
    return user


def test_a_backup_from_before_the_link_revives_nothing(home, ann, tmp_path):
    succeeds(home, "backup", file := tmp_path / "backup.zip")
    linking.link(home, ann.id, "imported")
    erasure.erase(home, "imported")
    restore(home, file)
    assert listeners(home) == {"bob"}


def test_claims_from_before_the_link_go_too(home, ann):
    networks.hear(home, events.stand_in(home, ann.listener), "rock")
    linking.link(home, ann.id, "imported")
    erasure.erase(home, "imported")
    assert listeners(home) == {"bob"}
