"""Other programs' files, as a spreadsheet or another exporter leaves them."""

import json
import re

import pytest

from graph.errors import SkywaveError
from tests.server.sources.specimens import DOCUMENTS, TEXTS


def numbers_as_text(text):
    return re.sub(r": (\d+)(?=[,}])", r': "\1"', text)


def replacing(old, new):
    return lambda text: text.replace(old, new)


CHANGES = [
    *((name, numbers_as_text) for name in DOCUMENTS),
    ("azuracast-history.csv", replacing("2024-03-13", "45364")),
    ("azuracast-history.csv", replacing("9:30pm", "0.895833333")),
    ("azuracast-listeners.csv", replacing(",", ", ")),
    ("azuracast-listeners.csv", replacing("1290", '"1,290"')),
    ("azuracast-listeners.csv", lambda text: text.replace(",", ";").replace("1290", "1.290")),
    ("lastfm-csv.csv", replacing("\n", ",\n")),
    ("lastfm-csv.csv", lambda text: f"sep=,\nMy scrobbles,,,\n\n{text}"),
    ("rekordbox.tsv", lambda text: re.sub(r"[^\t\n]+", r'"\g<0>"', text)),
    ("spinitron.log.csv", replacing("Time,Artist", "Late show,,\n,,\nTime,Artist")),
    ("spinitron.log.csv", replacing("2024-03-14", "45365")),
    ("cue.cue", replacing(" ", "\xa0")),
    ("serato.txt", replacing("start time", "start\xa0time")),
]


@pytest.mark.parametrize(("name", "change"), CHANGES)
def test_the_same_rows_are_read(load, name, change):
    content, options = (DOCUMENTS | TEXTS)[name]
    text = json.dumps(content) if name in DOCUMENTS else content
    clean, saved = (load(each, dry_run=True, **options) for each in (text, change(text)))
    assert (saved.sample, saved.rejected) == (clean.sample, clean.rejected)


@pytest.mark.parametrize("above", ["// exported today\n", "```json\n"])
def test_json_under_a_comment_is_not_taken_for_a_table(load, above):
    with pytest.raises(SkywaveError, match="above the JSON"):
        load(above + json.dumps(DOCUMENTS["azuracast-nowplaying.json"][0], indent=1))


def test_a_path_from_a_mac_is_the_librarys(load, stored):
    load("station,artist,title,path\nfm,Ána,Blue,m/Ána.mp3\n")
    assert load("m/A\u0301na.mp3\n", station="fm").duplicate == 1
