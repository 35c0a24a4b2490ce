"""What rests on a station's word alone still does after an export and an import."""

import io
import zipfile

import pytest

from graph.store import library, provenance, writer
from graph.store.origins import STATION, Word, ensure_service
from server.data import importing
from server.data.exporting import export
from server.player.downloads import personal_data_zip

LISTENS = """\
listener,station,artist,title,time,seconds,count,event,claimed
ann,jazz,,,,,1,listen,true
ann,rock,,,,,1,listen,false
bob,jazz,,,,,1,listen,false
"""
TAGS = """\
tag,station,artist,title,weight,claimed
polka,jazz,Bonobo,Kerala,1,true
downtempo,,Bonobo,Kerala,1,false
"""


@pytest.mark.both_engines
def test_claims_are_marked_in_an_export(home):
    def heard(*pairs):
        return [{"listener": listener, "station": station} for listener, station in pairs]

    writer.write(home.database, "listens", heard(("ann", "rock"), ("bob", "jazz")))
    assert "claimed" not in "".join(export(home, "listens"))
    writer.write(home.database, "listens", heard(("ann", "jazz"), ("bob", "jazz")), Word(STATION))
    track = {"artist": "Bonobo", "title": "Kerala"}
    writer.write(home.database, "tags", [track | {"tag": "downtempo"}])
    own = Word(ensure_service(home.database, "library", "jazz"))
    writer.write(home.database, "tags", [track | {"tag": "polka"}], own)
    assert ["".join(export(home, kind)) for kind in ("listens", "tags")] == [LISTENS, TAGS]
    with zipfile.ZipFile(io.BytesIO(personal_data_zip(home, "ann"))) as download:
        assert {*download.read("listens.csv").decode().splitlines()} == {*LISTENS.splitlines()[:3]}


def test_imported_claims_stay_claims(home, tmp_path):
    faulty = "cy,,Bonobo,,,,1,listen,true\ncy,jazz,,,,,1,listen,maybe\n"
    for text in TAGS, LISTENS + faulty:
        (file := tmp_path / "export.csv").write_text(text)
        report = importing.import_file(home, file)
    assert report.rejected == {"claimed by no station": 1, "unknown claimed": 1}
    with home.database.reading() as connection:
        assert len(provenance.contested(connection)) == 1
        tagged = connection.execute(library.track_taggings()).all()
    assert {row.label: bool(row.station_id) for row in tagged} == {
        "polka": True,
        "downtempo": False,
    }
    assert ["".join(export(home, kind)) for kind in ("listens", "tags")] == [LISTENS, TAGS]
