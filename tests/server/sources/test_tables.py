"""Tables as people save them."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from babel.dates import format_date
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graph.errors import SkywaveError
from graph.records import COLUMNS
from graph.store.tables import metadata
from server.commands import skywave
from server.core import spreadsheet
from server.data import importing
from server.data.exporting import export
from server.data.importing import add_rows
from server.sources import date_names, files, numbers, times

CLEAN = (
    "station,time,artist,title,seconds\n"
    "fm,2024-03-13T20:05:00Z,Björk,Jóga,305.5\n"
    'fm,2024-03-02T09:10:00Z,Beyoncé,"Yes, I said ""no""",60\n'
)
PLAYS = [
    '2024-03-02T09:10:00Z|Beyoncé|Yes, I said "no"|60',
    "2024-03-13T20:05:00Z|Björk|Jóga|305.5",
]
CELLS = "time artist title seconds"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(stray=None):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        day, clock = (book.add_format({"num_format": form}) for form in ("dd/mm/yy", "hh:mm"))
        sheet.write_row(0, 0, ["Airplay in March"])
        sheet.write_row(2, 0, ["Station", "Date", "Time", "Artist", "Title", "Seconds"])
        if stray:
            sheet.write(stray, "x")
        rows = [
            (date(2024, 3, 13), time(20, 5), "Björk", "Jóga", 305.5),
            (date(2024, 3, 2), time(9, 10), "Beyoncé", 'Yes, I said "no"', 60),
        ]
        for at, (aired_on, aired_at, *rest) in enumerate(rows, 3):
            sheet.write(at, 0, "fm")
            sheet.write(at, 1, aired_on, day)
            sheet.write(at, 2, aired_at, clock)
            sheet.write_row(at, 3, rest)
    return content.getvalue()


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"read me.txt": "stream\nof words", "__MACOSX/._p.csv": "\0", "p.csv": CLEAN}),
    "xlsx": workbook(),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "bom, crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title and empty rows": "Plays by artist\n\n" + CLEAN.replace("\nfm", "\n,,,,\n\nfm"),
    "joined": CLEAN + CLEAN,
    "european": "Station;Date;Time;Artist Name;Track;Duration\n"
    "fm;13.03.2024;20:05;Björk;Jóga;305,5\n"
    'fm;2.3.24;9:10;Beyoncé;"Yes, I said ""no""";60\n',
    "american": "STATION\tPlayed At\tARTIST\tSONG\tLength\nfm\t3/2/2024 9:10 AM\tBeyoncé\t"
    'Yes, I said "no"\t1:00\nfm\t3/13/2024 8:05 PM\tBjörk\tJóga\t5:05.5\n',
    "spaces": CLEAN.replace(",Bj", " ,  Bj").replace(',"Yes', ', "Yes').replace('""",', '""" ,'),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_plays(load, stored, way):
    assert not load(SAVED[way]).rejected
    assert stored("plays", CELLS) == PLAYS


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-13T20:05:00Z",
        "2024-03-13 21:05+01:00",
        "2024-03-13T15:05:00.000-0500",
        "2024/3/13 20:05",
        "20240313T200500Z",
        "202403132005",
        "20240313 2005",
        "13 Mar 2024, 20:05",
        "13-Mar-24 20:05",
        "March 13th, 2024 at 8:05 p.m.",
        "Wed, 13 Mar 2024 21:05:00 +0100",
        "Wed Mar 13 20:05:00 2024",
        "13/Mar/2024:20:05:00 +0000",
        "13.3.2024, 22.05.00 EET",
        "3/13/24 1:05:00 PM PDT",
        "13/03/2024 21:05 GMT+1",
        "Mar 13 24 20:05",
        "Thurs., Mar. 13, 2024 20:05",
        "Mi., 13. März 2024 20:05",
        "13. Mrz 24 20:05",
        "mar. 13 mars 2024 20:05",
        "quarta-feira, 13 de março de 2024 20:05",
        "2024. márc. 13. 20:05",
        "1710360300",
        "1710360300000",
        "45364.836805556",
    ],
)
def test_spellings_of_one_moment(text):
    read = times.Clock().read(pl.Series([text]), pl.Series([1]))
    assert read["time"].to_list() == [1_710_360_300_000]


@pytest.mark.parametrize(
    "text",
    ["2024-02-30", "2024-03-13 25:00", "20:05", "soon", "1.71E+09", "2024-03-13 20:05 IST", "nan"],
)
def test_times_that_cannot_be_read(text):
    assert times.Clock().read(pl.Series([text]), pl.Series([1]))["time"].to_list() == [None]


def months_of(*texts):
    read = times.Clock().read(pl.Series(texts), pl.Series(range(len(texts))))
    return read["time"].cast(pl.Datetime("ms")).dt.month().to_list()


@pytest.mark.parametrize(
    ("month", "names"),
    [
        (1, "Jänner janv. gennaio styczeń stycznia января ΙΑΝΟΥΑΡΙΟΥ"),
        (2, "février fevrier fe\u0301vr. FÉV Şubat února"),
        (3, "mar Mär mrt maart"),
        (5, "mai mei maj MAYIS Mayıs"),
        (6, "juin giugno červen"),
        (7, "juillet juil. červenec"),
        (8, "août aout ago"),
        (9, "Sept set"),
        (11, "marraskuuta"),
        (None, "marble soon"),
    ],
)
def test_months_in_other_languages(month, names):
    assert {months_of(f"1 {name} 2024")[0] for name in names.split()} == {month}


@pytest.mark.parametrize("language", date_names.LANGUAGES)
def test_a_year_in_each_language(language):
    layouts = "d MMM y", "d MMMM y", "LLL d, y", "EEE d LLLL y", "EEEE, d MMM y"
    days = [date(2024, month, 13) for month in range(1, 13)]
    texts = [format_date(day, layout, language) for layout in layouts for day in days]
    expected = [day.month for day in days] * len(layouts)
    assert dict(zip(texts, months_of(*texts), strict=True)) == dict(
        zip(texts, expected, strict=True)
    )


def test_a_word_before_the_date_must_be_a_weekday():
    assert months_of("before 13 May 2024", "lundi 13 mai 2024") == [None, 5]
    assert months_of("wo 13-06-2024", "mar 13-06-15", "Wed Mar 13 24") == [6, 6, 3]


def test_a_name_of_two_months_is_settled_by_the_other_rows_or_not_at_all(load, stored, monkeypatch):
    assert months_of("1 lis 2024", "1 paź 2024") == [11, 10]  # Polish
    assert months_of("1 lis 2024", "1 ožu 2024") == [10, 3]  # Croatian
    assert months_of("1 mar 2024", "1 jou 2024") == [11, 12]  # Finnish
    with pytest.raises(SkywaveError, match="more than one month"):
        months_of("1 jui 2024")
    monkeypatch.setattr(files, "BLOCK", 2000)
    unsure = "listener,station,time\n" + "u,s,1 listopada 2024\n" * 500
    with pytest.raises(SkywaveError, match="Line 2: the date '1 listopada 2024' is ambiguous"):
        load(unsure)
    assert not load(unsure + "u,s,1 grudnia 2024\n").rejected
    assert stored("listens", "time") == ["2024-11-01T00:00:00Z", "2024-12-01T00:00:00Z"]


@given(st.datetimes(datetime(1980, 1, 1), datetime(2040, 1, 1)))
def test_mixed_spellings_agree_with_the_standard_library(moment):
    layouts = [
        "%Y-%m-%d %H:%M:%S",
        "%d %B %Y %I:%M:%S %p",
        "%b %d, %y %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
    ]
    texts = pl.Series([moment.strftime(layout) for layout in layouts])
    seconds = (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds()
    assert times.Clock().read(texts, pl.Series(range(4))).rows() == [(seconds * 1000, True)] * 4


@pytest.mark.parametrize(
    ("texts", "whole", "values"),
    [
        (["1,234", "5"], True, [1234, 5]),
        (["1.234", "1.000", "5"], True, [1234, 1000, 5]),
        (["1.000", "5"], True, [1000, 5]),
        (["1.000", "2.000"], True, [1, 2]),
        (["1.234", "2,5"], False, [1234, 2.5]),
        (["1,234", "2.5"], False, [1234, 2.5]),
        (["1,234", "2,5"], False, [1.234, 2.5]),
        (["1 234 567,5", "1.234,5", "1,234.5"], False, [1234567.5, 1234.5, 1234.5]),
        (["1,234"], False, [None]),
    ],
)
def test_numbers(texts, whole, values):
    assert numbers.numbers(pl.Series(texts), whole=whole).to_list() == values


def test_day_and_month_are_settled_by_a_much_later_row_or_not_at_all(load, stored, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 2000)
    unsure = "listener,station,time\n" + "u,s,01/02/2024\n" * 500
    with pytest.raises(SkywaveError, match="Line 2: the date '01/02/2024' is ambiguous"):
        load(unsure)
    with pytest.raises(SkywaveError, match="other way round"):
        load(unsure + "u,s,13/02/2024\nu,s,02/13/2024\n")
    assert stored("listens", "time") == []
    load(unsure + "u,s,01/13/2024\n")
    assert stored("listens", "time") == ["2024-01-02T00:00:00Z", "2024-01-13T00:00:00Z"]
    assert load(unsure, date_order="dmy").sample[0]["time"] == "2024-02-01T00:00:00"


@pytest.mark.parametrize(
    ("encoding", "artist"),
    [("cp1251", "Машина времени"), ("cp932", "サカナクション"), ("utf-8", "Кино")],
)
def test_other_scripts_far_into_a_file(load, stored, encoding, artist):
    load(("listener,artist\n" + "u,Ana\n" * 20_000 + f"u,{artist}\n").encode(encoding))
    assert stored("listens", "artist") == ["Ana", artist]


def test_an_encoding_can_be_named_and_a_wrong_one_garbles_nothing(load, stored):
    content = "listener,artist\nu,Łzy\n".encode("cp1250")
    assert load(content, encoding="utf-8").rejected == {"unreadable characters": 1}
    assert load(content, encoding="cp1250").encoding == "cp1250"
    assert stored("listens", "artist") == ["Łzy"]


def test_zones_and_clock_changes(load, stored):
    local = "time,artist,title\n2024-03-31 01:30,A,a\n2024-03-31 02:30,A,b\n2024-07-01 12:00,A,c\n"
    assert load(local, station="given", timezone="europe/brussels").zone == "Europe/Brussels"
    assert load(local, station="late").zone == "UTC"
    load("station,timezone\nlate,Europe/Brussels\n")
    assert load(local, station="late").zone == "Europe/Brussels (the station's)"
    moments = ["2024-03-31T00:30:00Z", "2024-03-31T01:30:00Z", "2024-07-01T10:00:00Z"]
    assert stored("plays", "time") == moments * 2


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("zone", ["Europe/Brussels", None])
def test_the_hour_that_happens_twice_is_told_apart_by_order(load, stored, newest_first, zone):
    readings = enumerate(["01:50", "02:10", "02:40", "02:10", "02:50", "03:10"])
    rows = sorted(
        (f"{at},2024-10-27 {clock},Ana\n" for at, clock in readings), reverse=newest_first
    )
    load("title,time,artist\n" + "".join(rows), station="fm", timezone=zone)
    load("station,timezone\nfm,Europe/Brussels\n")
    assert [row[11:] for row in stored("plays", "time title")] == [
        f"{clock}:00Z|{at}"
        for at, clock in enumerate(["23:50", "00:10", "00:40", "01:10", "01:50", "02:10"])
    ]


def test_each_bad_row_has_its_line_and_reason(load, stored):
    report = load(
        "listener,station,artist,title,count,event\n"
        'u,,Ana,"two\nlines",2,\n'
        "\n"
        ",s\n"
        "u,s,,,-1\n"
        "u,s,,,1.5\n"
        "u,s,,,inf\n"
        "u,s,,,,adore\n"
        "u,s\0\n"
        'u,,"Ana,Blue\n'
        "u,s,,,1,listen,extra\n"
        "u,s,,Blue\n"
        'u,,Bo,12" mix\n'
    )
    assert sorted(problem[:2] for problem in report.problems) == [
        (5, "no listener"),
        (6, "negative count"),
        (7, "count is not a whole number"),
        (8, "count too large"),
        (9, "unknown event"),
        (10, "unreadable characters"),
        (11, "broken quoting"),
        (12, "more cells than columns"),
        (13, "title without an artist"),
    ]
    assert stored("listens", "title") == ["two\nlines", '12" mix']


def test_a_long_file_is_read_in_blocks_and_stored_in_parts(load, stored, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 3000)
    monkeypatch.setattr(importing, "ROWS_AT_ONCE", 300)
    rows = "".join(f'u{at % 50},Ana,"line\n{at}"\n' for at in range(500))
    text = f"listener,artist,title\n{rows}{rows},Ana\n"
    for dry_run in True, False:
        report = load(text, dry_run=dry_run)
        assert (report.added, report.duplicate, report.problems[0].line) == (500, 500, 2002)
        assert len(stored("listens", "title")) == 500 * (not dry_run)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n1,2\n", {}, "no format"),
        (bytes(range(256)) * 4, {}, "no format"),
        ("station,time\nfm,2024-01-01\n", {}, "needs a listener"),
        ("listener,station,Station\nu,a,b\n", {}, "Two columns"),
        ('[{"listener": "u",\n"station"', {}, "JSON is broken at line 2"),
        (gzip.compress(CLEAN.encode() * 99)[:-20], {}, "cut short"),
        (gzip.compress(b"\n" * (3 << 20)), {"max_bytes": 1 << 20}, "limit of 1 MiB"),
        (zipped({"a": "\n" * (3 << 20)}), {"max_bytes": 1 << 20}, "limit of 1 MiB"),
        (zipped({"a.csv": CLEAN, "b.csv": "station,time\n"}), {}, "In b.csv"),
        ('<!DOCTYPE p [<!ENTITY a "b">]><playlist >&a;</playlist>', {}, "DOCTYPE"),
        (workbook("XFD1000000"), {}, "reaches too far"),
        (CLEAN, {"timezone": "Mars/Base"}, "no time zone"),
        (CLEAN, {"encoding": "zip"}, "no encoding"),
        (CLEAN, {"columns": {"artist": "Band"}}, "no column 'Band'"),
        (CLEAN, {"listener": "u", "station": "fm", "confined": True}, "you may add listens"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_file_that_cannot_be_understood_changes_nothing(load, stored, content, options, message):
    with pytest.raises(SkywaveError, match=message):
        load(content, **options)
    assert stored("stations", "station") == []


def test_a_column_mapping_and_genres(load, stored):
    columns = {"artist": "Band", "title": "Tune", "count": "Times heard"}
    load("Band,Tune,Times heard,Genre\nAna,Blue,3,Folk; Unknown\n", listener="u", columns=columns)
    assert stored("listens", "listener artist title count") == ["u|Ana|Blue|3"]
    assert stored("tags", "artist title tag") == ["Ana|Blue|Folk"]


def test_a_confined_upload_touches_only_its_own(load, stored):
    report = load("listener,artist,genre\nu,Ana,spam\n,Bo,\nv,Cy,\n", listener="u", confined=True)
    assert report.rejected == {"belongs to another listener": 1}
    assert (stored("listens", "listener artist"), stored("tags", "tag")) == (["u|Ana", "u|Bo"], [])


def test_a_station_without_a_key_gets_one_from_its_name_and_address(load, stored):
    text = "name,url\nRádio Um,http://a.example/\nRádio Um,http://b.example/\nラジオ,\n"
    assert (load(text).added, load(text).duplicate) == (3, 3)
    assert [key[:-11] for key in stored("stations", "station")] == [
        "radio-um",
        "radio-um",
        "station",
    ]


def test_songs_that_sound_like_filler_are_kept(load, stored):
    names = [
        "Jingle,Top of hour",
        "FM,Sweeper 3",
        ",",
        "Ana,Jingle Bells",
        "Adverts,Bored",
        "Blur,Commercial Break",
    ]
    report = load("time,artist,title\n" + "".join(f"2024-01-01,{n}\n" for n in names), station="s")
    assert report.rejected == {"jingle, advert or blank title": 3}
    assert stored("plays", "artist") == ["Adverts", "Ana", "Blur"]


def test_the_command_goes_on_after_a_failure_and_exits_non_zero(home, tmp_path):
    (good := tmp_path / "good.csv").write_text(CLEAN + "fm,never,A,b\n", encoding="utf-8")
    (useless := tmp_path / "useless.csv").write_text("listener,station\nu,\n")
    run = CliRunner().invoke
    result = run(skywave, ["import", "--json", str(tmp_path / "absent"), str(good)])
    assert (result.exit_code, "No such file" in result.stderr) == (1, True)
    counts = {"format": "plays", "read": 3, "added": 2, "rejected": {"unreadable time": 1}}
    assert json.loads(result.stdout).items() >= counts.items()
    result = run(skywave, ["import", str(good)])
    assert (result.exit_code, "unreadable time (1): line 4" in result.stdout) == (0, True)
    assert run(skywave, ["import", str(useless)]).exit_code == 1
    assert run(skywave, ["export", "plays"]).stdout.splitlines()[2] == CLEAN.splitlines()[1]


def test_cells_that_would_be_formulas_are_guarded():
    cells = pl.DataFrame({"text": ["=1+1", "-M-", "'@x", "'Til", "a=b"], "number": -1})
    assert (
        spreadsheet.to_csv(cells, header=False) == "'=1+1,-1\n'-M-,-1\n''@x,-1\n'Til,-1\na=b,-1\n"
    )


_text = st.lists(st.sampled_from([*"=+-@'\",;|\n\r\t é#", "NA", "time"]), max_size=4).map(
    lambda marks: "".join(marks).strip() + "x"
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=6)
@given(_text, _text, st.integers(10**12, 17 * 10**11), st.floats(0.001, 5000))
def test_export_then_import_loses_nothing(home, load, one, other, moment, amount):
    def empty():
        with home.database.writing() as connection:
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete())

    row = dict.fromkeys(("listener", "station", "artist", "name", "album", "tags"), one)
    row |= dict.fromkeys(("title", "tag", "path", "description", "url"), other)
    row |= {"time": moment, "seconds": amount, "weight": amount, "count": 1234, "votes": 0}
    empty()
    for kind in COLUMNS:
        assert add_rows(home, kind, [row]).added == 1
    add_rows(home, "tags", [{"station": one, "tag": other, "weight": 0.5}])
    add_rows(home, "listens", [{"listener": one, "artist": other}])
    exported = {kind: "".join(export(home, kind)) for kind in COLUMNS}
    with home.database.reading() as connection:
        before = connection.exec_driver_sql("SELECT time, seconds, key FROM plays, stations").all()
    empty()
    for text in exported.values():
        assert not load(text).rejected
    assert {kind: "".join(export(home, kind)) for kind in COLUMNS} == exported
    with home.database.reading() as connection:
        after = connection.exec_driver_sql("SELECT time, seconds, key FROM plays, stations").all()
    assert before == after == [(moment, pytest.approx(amount, abs=1e-4), one)]
