"""Earlier readings of an account's listens follow it out of a link."""

import polars as pl
import pytest

from graph.store import export
from server.accounts import users
from server.admin import linking
from server.data import imports
from server.data.importing import Options, import_file


@pytest.mark.both_engines
def test_an_undo_after_unlinking_gives_each_their_own_listens(home, tmp_path):
    eve = users.create(home, "eve", None)
    rows = f"{eve.listener},jazz,2024-01-01 10:00\nann,folk,2024-01-01 10:00\n"
    (file := tmp_path / "log.csv").write_text(f"listener,station,time\n{rows}")
    import_file(home, file)
    second = import_file(home, file, Options(timezone="Asia/Tokyo")).id
    linking.link(home, eve.id, "ann")
    linking.unlink(home, eve.id)
    imports.undo(home, second)
    with home.database.reading() as connection:
        heard = pl.concat(export.dump(connection, "listens")).select("station", "listener")
    assert sorted(heard.rows()) == [("folk", "ann"), ("jazz", eve.listener)]
