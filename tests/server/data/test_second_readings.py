"""A file that comes again replaces only what it gave as the same kind of rows."""

from server.data import imports
from server.data.importing import Options, import_file
from tests import filling

SET = "#EXTM3U\n#EXTINF:200,Ana - Blue\n/m/1.mp3\n#EXTINF:100,Bo - Red\n/m/2.mp3\n"


def test_airing_a_list_keeps_its_library_and_another_start_says_what_goes(home, tmp_path):
    def load(text=SET, **options):
        (file := tmp_path / "set.m3u").write_text(text)
        return import_file(home, file, Options(station="jazz", **options))

    def counts():
        held = filling.contents(home)
        return len(held["library"]), len(held["plays"])

    load()
    assert not load(start="2024-03-01T20:00Z").replaced
    assert counts() == (2, 2)
    moved = load(start="2024-03-08T20:00Z")
    assert "began at 2024-03-01T20:00Z gives way" in str(moved.notes)
    assert counts() == (2, 2)
    imports.undo(home, moved.id)
    load(SET + "\n", start="2024-03-08T20:00Z")
    assert counts() == (2, 4)
