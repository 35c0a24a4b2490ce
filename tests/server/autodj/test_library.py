import csv
import io
import shutil

import pytest
from click.testing import CliRunner

from graph.errors import SkywaveError
from server import jobs
from server.autodj import library, liquidsoap, picking
from server.commands import skywave
from server.data.exporting import export


def stored(home):
    rows = csv.DictReader(io.StringIO("".join(export(home, "library"))))
    return {row.pop("path"): list(row.values())[1:] for row in rows}


@pytest.fixture
def music(tmp_path, write_audio):
    folder = tmp_path / "music"
    write_audio(
        folder / "a/1.wav", 2.5, artist="Björk", title="Jóga", album="Homogenic", genre="Pop"
    )
    write_audio(folder / "03 - Bo - Untagged.WAV")
    return folder


def test_a_scan_reads_tags_and_accounts_for_every_file(home, music, write_audio):
    write_audio(music / "nameless.wav")
    write_audio(music / "id.wav", artist="Jingle", title="Top of the hour")
    write_audio(music / "line\nbreak.wav", artist="Cy", title="Cut")
    write_audio(music / ".trash/old.wav", artist="Cy", title="Hidden")
    (music / "broken.mp3").write_bytes(b"not audio")
    (music / "cover.jpg").write_bytes(b"")
    (music / "a/loop").symlink_to(music)
    result = CliRunner().invoke(skywave, ["autodj", "scan", "jazz", str(music)])
    assert result.stdout.startswith("The library holds 2: 2 new or changed, 0 removed; ")
    assert result.stdout.count("1 left out") == 4
    assert stored(home) == {
        f"{music}/03 - Bo - Untagged.WAV": ["Bo", "Untagged", "1", "", ""],
        f"{music}/a/1.wav": ["Björk", "Jóga", "2.5", "Homogenic", "Pop"],
    }
    assert library.scan(home, "jazz")[:3] == (2, 0, 0)


def test_the_library_follows_the_folder_and_keeps_rows_from_elsewhere(
    home, music, add_tracks, write_audio
):
    library.scan(home, "jazz", str(music))
    add_tracks({"artist": "Cy", "title": "Imported", "path": f"{music}2/c.mp3"})
    assert len({pick.song.path for pick in picking.plan(home, "jazz", 9).picks}) == 3
    (music / "03 - Bo - Untagged.WAV").unlink()
    write_audio(music / "a/1.wav", artist="Björk", title="Bachelorette")
    jobs.enqueue(home, "library_scan")
    jobs.run_pending(home)
    assert stored(home)[f"{music}/a/1.wav"] == ["Björk", "Bachelorette", "1", "", ""]
    titles = {pick.song.title for pick in picking.plan(home, "jazz", 9).picks}
    assert titles == {"Bachelorette", "Imported"}


def test_a_disk_that_is_not_mounted_loses_nothing(home, music):
    library.scan(home, "jazz", str(music))
    shutil.rmtree(music)
    with pytest.raises(SkywaveError, match="There is no folder"):
        library.scan(home, "jazz")
    music.mkdir()
    with pytest.raises(SkywaveError, match="holds no audio files"):
        library.scan(home, "jazz")
    assert len(stored(home)) == 2


def test_playout_may_see_the_folder_elsewhere(home, music, add_tracks):
    library.scan(home, "jazz", str(music))
    library.scan(home, "jazz", str(music), "/mnt/radio/")
    assert set(stored(home)) == {"/mnt/radio/a/1.wav", "/mnt/radio/03 - Bo - Untagged.WAV"}
    add_tracks({"artist": "X", "title": "Y", "path": "/mnt/radio/../secret"})
    files = {file for _, file in library.local_files(home, "jazz")}
    assert files == {music / "a/1.wav", music / "03 - Bo - Untagged.WAV"}


def test_only_an_admin_names_a_folder_or_an_address(home, music, client_as):
    owner, form = client_as("owner", stations=["jazz"]), {"folder": str(music)}
    for path in "folder", "azuracast":
        assert owner.post(f"/studio/jazz/planner/{path}", data=form).status_code == 403
    assert client_as("admin").post("/studio/jazz/planner/folder", data=form).status_code == 303
    jobs.run_pending(home)
    assert len(stored(home)) == 2
    assert owner.post("/studio/jazz/planner/scan").status_code == 303


@pytest.mark.parametrize(
    ("version", "present", "absent"),
    [
        ("2.1", ["timeout_ms=15000", "!ask_at", "null()"], ["synchronous"]),
        ("2.2", ["timeout=15.", "ask_at()", "null()"], ["timeout_ms", "!ask_at", "synchronous"]),
        ("2.4", ["timeout=15.", "on_track(synchronous=false, note)"], ["null()", "!ask_at"]),
    ],
)
def test_each_version_of_liquidsoap_gets_its_own_syntax(home, sixty, version, present, absent):
    script = liquidsoap.script(home, "jazz", "http://127.0.0.1:1/", version, liquidsoap.Stream())
    assert all(text in script for text in present) and not any(text in script for text in absent)
