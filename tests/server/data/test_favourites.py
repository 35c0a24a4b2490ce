"""Which of a listener's stations are private, and when they go."""

import pytest

from graph.store import origins
from server.data import imports
from server.data.importing import Options, add_rows, import_file
from tests import filling
from tests.server.lab.test_whose_word import SECRET, stations


def test_a_catalogue_is_private_only_in_the_rows_that_may_hold_a_secret(home, tmp_path):
    rows = f"jazz,Jazz,http://jazz.example/a,bebop\nden,Den,{SECRET},polka\nfolk,Folk,,\n"
    (file := tmp_path / "all.csv").write_text(f"station,name,url,tags\n{rows}")
    assert import_file(home, file, Options(listener="ann")).added == 3
    found = stations(home)
    assert (found.pop("jazz"), found.pop("folk")[0]) == (("Jazz", "http://jazz.example/a"), "Folk")
    assert [(key[:8], *rest) for key, rest in found.items()] == [("private~", "Den", SECRET)]
    tags = str(filling.contents(home)["tags"])
    assert "bebop" in tags and "polka" not in tags


@pytest.mark.both_engines
def test_one_that_was_played_goes_with_the_last_import_of_it(home, tmp_path):
    (file := tmp_path / "own.m3u").write_text(f"#EXTM3U\n#EXTINF:-1,Den\n{SECRET}\n")
    first, second = (import_file(home, file, Options(listener="ann")).id for _ in range(2))
    [key] = stations(home)
    heard = [{"listener": "ann", "station": at, "time": "2024-01-01T10:00Z"} for at in (key, "fm")]
    add_rows(home, "listens", heard, origin=origins.LISTENER)
    imports.undo(home, second)
    assert stations(home)[key] == ("Den", SECRET)
    imports.undo(home, first)
    held = filling.contents(home)
    assert "private~" not in str(held) and len(held["listens"]) == 1
