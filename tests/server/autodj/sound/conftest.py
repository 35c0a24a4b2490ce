import shutil

import pytest

from graph.store import writer
from server.admin import backups
from server.autodj import library, sound_analysis
from server.tracks import forecasting
from tests.synthesis import music, write

HOUR = 3_600_000
START = 1_700_000_000_000 // (3 * HOUR) * 3 * HOUR
AIRED = range(12)


@pytest.fixture(scope="session")
def analysed_once(tmp_path_factory, new_home):
    """Station "jazz" airs drones and, half as often, beats, in separate shows. Numbers 12 to 14 of
    each have never aired and have no tags. There is a siren, and a file that went bad."""
    place = tmp_path_factory.mktemp("sound")
    folder, home = place / "music", new_home()
    for kind in "drone", "beats":
        for number in range(15):
            tags = {"artist": f"{kind} band {number}", "title": f"{kind} {number}"}
            tags |= {"genre": kind} if number in AIRED else {}
            write(folder / kind / f"{number}.flac", music(kind, number), **tags)
    write(folder / "siren.flac", music("siren", 0), artist="<b>Alarm</b>", title="=Siren")
    write(folder / "bad.flac", music("drone", 99), artist="Nobody", title="Broken")
    library.scan(home, "jazz", str(folder))
    (folder / "bad.flac").write_text("not audio")
    plays = [
        {"station": "jazz", "artist": f"{kind} band {number}", "title": f"{kind} {number}"}
        | {"time": START + 3 * HOUR * show + 240_000 * number}
        for show, kind in enumerate(["drone", "drone", "beats"] * 6)
        for number in AIRED
    ]
    writer.write(home.database, "plays", plays)
    forecasting.train(home)
    outcome = sound_analysis.analyse(home, "jazz")
    backups.back_up(home, place / "home.zip")
    shutil.copytree(home.folder / "spectrograms", place / "spectrograms")
    return place, outcome


@pytest.fixture
def home(home, analysed_once):
    backups.restore(home, analysed_once[0] / "home.zip")
    shutil.copytree(analysed_once[0] / "spectrograms", home.folder / "spectrograms")
    return home


@pytest.fixture
def folder(home, analysed_once, tmp_path):
    """A copy of the music to change, which the station now reads."""
    original = analysed_once[0] / "music"
    copy = shutil.copytree(original, tmp_path / "music")
    library.scan(home, "jazz", str(copy), str(original))
    return copy
