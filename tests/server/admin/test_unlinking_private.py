"""A link that was a mistake leaves the account none of the other's private stations."""

import pytest

from graph.store import origins
from server.accounts import users
from server.admin import erasure, linking
from server.data.importing import Options, add_rows, import_file
from tests import filling
from tests.server.lab.test_whose_word import SECRET, stations


@pytest.mark.both_engines
def test_playing_it_while_linked_does_not_make_it_theirs(home, client, bearer, tmp_path):
    (file := tmp_path / "own.m3u").write_text(f"#EXTM3U\n#EXTINF:-1,Den\n{SECRET}\n")
    import_file(home, file, Options(listener="ann"))
    [key], eve = stations(home), users.create(home, "eve", None)
    linking.link(home, eve.id, "ann")
    heard = {"listener": "ann", "station": key, "time": "2024-01-01T10:00Z"}
    add_rows(home, "listens", [heard], origin=origins.LISTENER)
    linking.unlink(home, eve.id)
    as_eve = bearer(listener=users.get(home, eve.id).listener)
    assert client.get(f"/stations/{key}/stream.m3u", headers=as_eve).status_code == 404
    erasure.erase(home, "ann")
    assert "hunter2" not in str(filling.contents(home))
