"""Other programs' files, each written here after its format."""

import io
import json
import zipfile
from pathlib import Path

import pytest

from graph.errors import SkywaveError
from server.data.importing import Options, add_batches
from server.sources import access_logs, icecast, listenbrainz
from server.sources.batch import Noise

TRACK = "time artist title"
ADDRESS = "203.0.113.9"


def access(request, agent="VLC/3.0", seconds=600, status=200):
    when = "[13/Mar/2024:21:10:00 +0100]"
    return f'{ADDRESS} - - {when} "{request} HTTP/1.1" {status} 99 "-" "{agent}" {seconds}\n'


def test_icecast_access_log(load, stored, home):
    lines = [
        access("GET /jazz.mp3"),
        access("GET /rock/hi.ogg", agent="Dalvik (CUBOT X30)"),
        access("GET /jazz.mp3", seconds=3),
        access("GET /jazz.mp3", agent="Icecast 2.4.4"),
        access("GET /jazz.mp3", agent="Googlebot/2.1"),
        access("SOURCE /jazz.mp3"),
        access("GET /admin/stats"),
        access("GET /jazz.mp3.m3u"),
        access("GET /gone", status=404),
        "cut sho",
    ]
    report = load("".join(lines), mounts={"/jazz.mp3": "jazz"})
    assert report.rejected == {
        Noise.TOO_SHORT: 1,
        Noise.ROBOT: 2,
        Noise.NOT_A_STREAM: 4,
        "not a log line": 1,
    }
    assert sorted(stored("listens", "station time seconds")) == [
        "jazz|2024-03-13T20:00:00Z|600",
        "rock-hi.ogg|2024-03-13T20:00:00Z|600",
    ]
    assert {key[:5] for key in stored("listens", "listener")} == {"anon-"}
    assert ADDRESS not in repr(report)
    files = filter(Path.is_file, home.folder.rglob("*"))
    assert not any(ADDRESS.encode() in path.read_bytes() for path in files)


def test_one_visit_has_one_key_in_log_and_hook_but_another_in_another_home(load, home):
    load(access("GET /jazz.mp3", agent="R..dio .1."))
    form = {"ip": ADDRESS, "agent": 'Rádio "1"', "mount": "/jazz.mp3?a=b", "duration": "600"}
    batches = [
        access_logs.listener_remove(form, Options(secret=secret), 1_710_360_600_000)
        for secret in (home.secret, b"another")
    ]
    report = add_batches(home, batches)
    assert (report.duplicate, report.added) == (1, 1)


def test_icecast_playlist_log(load, stored):
    labels = [
        "Björk - Jóga".encode("latin-1"),
        "Björk - A | B - C".encode(),
        b"&#1050;ino - X",
        b"&#1050;ino - X",
        b" - ",
    ]
    lines = (b"13/Mar/2024:20:%02d:00 +0000|/a|2|%s\n" % each for each in enumerate(labels))
    report = load(b"".join(lines))
    assert (report.duplicate, report.rejected) == (1, {Noise.NOT_A_TRACK: 1})
    assert stored("plays", "station artist title") == [
        "a|Björk|Jóga",
        "a|Björk|A | B - C",
        "a|Кino|X",
    ]


def test_icecast_status_with_its_quirks(load, stored, home):
    text = """{"icestats":{"source":[
        {"listenurl":"http://localhost:8000/a","server_name":"A","genre":"jazz","title": - ,"x":1},
        {"listenurl":"http://radio.example/b","artist":"Ana","title":1979}]}}"""
    load(text)
    assert stored("stations", "station name url tags") == [
        "a|A||jazz",
        "b||http://radio.example/b|",
    ]
    add_batches(home, icecast.status(icecast.parse_status(text), Options(), 1_710_360_300_000))
    assert stored("plays", TRACK) == ["2024-03-13T20:05:00Z|Ana|1979"]


def aired(at, title, **more):
    song = {"artist": "Ana", "title": title, "genre": "Folk"}
    return {"sh_id": at, "played_at": 1_710_360_300 + at, "duration": 0, "song": song, **more}


def test_azuracast_plays(load, stored):
    station = {"shortcode": "fm", "name": "FM", "timezone": "Europe/Paris"}
    past = [aired(-200, "Red", duration=199.5), aired(-210, "Buy", playlist="Adverts")]
    reply = {"station": station, "now_playing": aired(0, "Blue"), "song_history": past}
    assert load([reply | {"playing_next": aired(99, "Next")}]).read == 3
    page = {"rows": [aired(0, "Blue"), aired(300, "Id", is_visible=False)]}
    assert load(page, station="fm").duplicate == 1
    text = "Date,Time,Listeners,Delta,Track,Artist\n2024-03-13,9:30pm,1,0,Bo - Green,\n"
    assert load(text, station="fm").format == "azuracast-history"
    assert stored("plays", f"{TRACK} seconds") == [
        "2024-03-13T20:01:40Z|Ana|Red|199.5",
        "2024-03-13T20:05:00Z|Ana|Blue|",
        "2024-03-13T20:30:00Z|Bo|Green|",
    ]
    assert stored("tags", "title tag") == ["Blue|Folk", "Red|Folk"]


def test_azuracast_listeners_as_json_and_as_csv_are_the_same(load, stored):
    row = {"ip": ADDRESS, "user_agent": "VLC", "connected_on": 1_710_360_300, "connected_time": 90}
    assert load([row, row | {"device": {"is_bot": True}}], station="fm").rejected == {
        Noise.ROBOT: 1
    }
    header = "IP,Start Time,End Time,Seconds Connected,User Agent,Device: Is Bot\n"
    line = f"{ADDRESS},2024-03-13T21:05:00+01:00,2024-03-13T21:06:30+01:00,90,VLC,False\n"
    assert load(header + line, station="fm").duplicate == 1
    assert stored("listens", "station time seconds") == ["fm|2024-03-13T20:05:00Z|90"]


def test_an_azuracast_report_is_one_stations_whatever_its_mounts_are_called(load):
    row = {"ip": ADDRESS, "connected_on": 1_710_360_300, "connected_time": 90}
    mounts = {"VLC": "128kbps MP3", "mpv": "64kbps AAC"}
    rows = [row | {"user_agent": agent, "mount_name": name} for agent, name in mounts.items()]
    assert load(rows, station="fm").added == 2


def test_radio_browser_stations_behind_one_redirect_stay_two(load, stored):
    shared = {"url_resolved": "http://cdn.example/", "countrycode": "BE", "tags": "pop,hip hop"}
    load(
        [
            {"stationuuid": key, "name": f" {key} ", "url": f"http://{key}.example/", **shared}
            for key in "ab"
        ]
    )
    load(
        'stationuuid,name,url,url_resolved,country,countrycode,tags\nc,c,http://c.example/,,Peru,PE,"a,b"'
    )
    assert stored("stations", "station name url country tags") == [
        "a|a|http://cdn.example/|BE|hip hop;pop",
        "b|b|http://cdn.example/|BE|hip hop;pop",
        "c|c|http://c.example/|PE|a;b",
    ]


def streamed(end, title="Blue", played=200_000, **more):
    names = {"master_metadata_track_name": title, "master_metadata_album_artist_name": "Ana"}
    return {
        "ts": f"2021-05-01T{end}Z",
        "ms_played": played,
        "offline_timestamp": 0,
        **names,
        **more,
    }


def test_spotify_extended_history(load, stored):
    rows = [
        streamed("10:03:20"),
        streamed("10:03:22"),
        streamed("10:06:40"),
        streamed("10:06:45", "Red", 5000, reason_end="fwdbtn"),
        streamed("11:00:00", None),
        streamed("12:00:00", incognito_mode=True),
        None,
    ]
    with pytest.raises(SkywaveError, match="--listener"):
        load(rows)
    report = load(rows, listener="u")
    assert (report.duplicate, report.rejected[Noise.NOT_MUSIC], report.rejected[Noise.PRIVATE]) == (
        1,
        1,
        1,
    )
    assert stored("listens", "time title event") == [
        "2021-05-01T10:00:00Z|Blue|listen",
        "2021-05-01T10:03:20Z|Blue|listen",
        "2021-05-01T10:06:40Z|Red|skip",
    ]


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as written:
        for name, value in members.items():
            written.writestr(name, json.dumps(value))
    return content.getvalue()


def test_spotify_account_data_among_other_files(load, stored):
    row = {
        "endTime": "2024-01-05 14:23",
        "artistName": "Ana",
        "trackName": "Blue",
        "msPlayed": 60_000,
    }
    members = {
        "MyData/StreamingHistory_music_0.json": [row, row | {"artistName": "Unknown Artist"}],
        "MyData/Userdata.json": {"username": "x", "country": "BE", "name": "y"},
    }
    report = load(archive(members), listener="u", timezone="Asia/Tokyo")
    assert report.notes == ["Files not used: MyData/Userdata.json."]
    assert stored("listens", TRACK) == ["2024-01-05T14:22:00Z|Ana|Blue"]


_SCROBBLE = {"artist": {"#text": "Ana"}, "name": "Blue", "date": {"uts": "1600000000"}}
_LISTEN = {
    "listened_at": 1600000000,
    "track_metadata": {"artist_name": "Ana", "track_name": "Blue"},
}


@pytest.mark.parametrize(
    ("format", "content"),
    [
        (
            "lastfm-csv",
            "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
            '"1600000000","13 Sep 2020, 12:26","Ana","","","","Blue",""',
        ),
        ("lastfm-csv", 'Artist;Album;AlbumId;Track;Date#me\n"Ana";"";"";"Blue";"1600000000000"'),
        ("lastfm-json", [{"track": [_SCROBBLE, {"artist": {"name": "Bo"}, "name": "Playing"}]}]),
        ("lastfm-json", {"recenttracks": {"track": _SCROBBLE}}),
        ("listenbrainz", f"{json.dumps(_LISTEN)}\n{json.dumps(_LISTEN)}\n{{cut"),
        ("listenbrainz", {"listen_type": "single", "payload": [_LISTEN]}),
        ("listenbrainz", {"payload": {"listens": [_LISTEN]}}),
        ("listens", [{"Artist": "Ana", "Song": "Blue", "played_at": 1600000000}]),
    ],
)
def test_scrobbles(load, stored, format, content):
    assert load(content, listener="u").format == format
    assert stored("listens", f"listener {TRACK}") == ["u|2020-09-13T12:26:40Z|Ana|Blue"]


def test_lastfm_without_a_header_is_in_utc(load, stored):
    load("Bo,,Playing,\nAna,Album,Blue,13 Sep 2020 12:26\n", listener="u", timezone="Asia/Tokyo")
    assert stored("listens", TRACK) == ["2020-09-13T12:26:00Z|Ana|Blue"]


def test_listenbrainz_names_its_user_and_may_name_a_station(load, stored, home):
    load(archive({"user.json": {"username": "me"}, "listens/2020/9.jsonl": _LISTEN}))
    extra = {"additional_info": {"music_service_name": "fm", "tags": ["folk"]}}
    entry = _LISTEN | {"track_metadata": _LISTEN["track_metadata"] | extra}
    add_batches(home, [listenbrainz.listens([entry], "u", lambda info: info["music_service_name"])])
    assert stored("listens", "listener station") == ["me|", "u|fm"]
    assert stored("tags", "tag") == []


_SERATO_TEXT = """\
name            artist    start time                deck
--------------------------------------------------------
Set                       13.3.2024, 23.50.00 UTC
--------------------------------------------------------
Blue            Ana       23.58.00 UTC              1
Red             Bo        0.02.00 UTC               2
"""
_TRAKTOR = """<?xml version="1.0" encoding="UTF-8"?><NML VERSION="19"><COLLECTION>
<ENTRY ARTIST="Ana" TITLE="Blue"><LOCATION VOLUME="C:" DIR="/:m/:" FILE="a.mp3"/></ENTRY>
<ENTRY ARTIST="Bo" TITLE="Red"><LOCATION VOLUME="C:" DIR="/:m/:" FILE="b.mp3"/></ENTRY>
</COLLECTION><PLAYLISTS><NODE><PLAYLIST>{}</PLAYLIST></NODE></PLAYLISTS></NML>""".format(
    "".join(
        f'<ENTRY><PRIMARYKEY KEY="C:/:m/:{file}.mp3"/><EXTENDEDDATA PLAYEDPUBLIC="{public}" '
        f'STARTDATE="{2024 * 65536 + 3 * 256 + day}" STARTTIME="{second}"/></ENTRY>'
        for file, public, day, second in [
            ("a", 1, 13, 86280),
            ("b", 0, 13, 86300),
            ("b", 1, 14, 120),
        ]
    )
)
SETS = [
    ("serato", _SERATO_TEXT),
    (
        "serato",
        'name,artist,start time\nSet,,"3/13/24, 4:50:00 PM PDT"\n'
        "Blue,Ana,4:58:00 PM PDT\nBo - Red,,5:02:00 PM PDT",
    ),
    ("traktor", _TRAKTOR),
    (
        "rekordbox",
        "#\tTrack Title\tArtist\tTime\n1\tBlue\tAna\t04:00\n2\tBo - Red\t\t03:00\n".encode(
            "utf-16"
        ),
    ),
    (
        "mixxx",
        "#,Zeitstempel,Interpret,Titel,BPM\n1,2024-03-13 23:58,Ana,Blue,99\n"
        "2,2024-03-14 00:02,Bo,Red,99",
    ),
    ("mixxx", "01. 0:00:00 Ana - Blue\n02. 0:04:00 Bo - Red\n"),
    (
        "cue",
        'FILE "a.wav" WAVE\nTRACK 01 AUDIO\nTITLE "Blue"\nPERFORMER "Ana"\nINDEX 01 00:00:10\n'
        'TRACK 02 AUDIO\nTITLE "Bo — Red"\nINDEX 01 04:00:70',
    ),
    ("m3u", "#EXTM3U\n#EXTINF:240,Ana - Blue\na.mp3\n#EXTINF\nC:\\m\\02 - Bo - Red.mp3\n"),
    (
        "spinitron",
        "DJ Name,X\n\nDate-time,Artist,Song\n2024-03-13T19:02:00-0500,Bo,Red\n"
        "2024-03-13T18:58:00-0500,Ana,Blue",
    ),
    (
        "spinitron",
        "Playlist Date,On Air\n2024-03-14,00:00:00\nTime,Artist,Song\n"
        "23:58:00,Ana,Blue\n00:02:00,Bo,Red",
    ),
]


@pytest.mark.parametrize(("format", "content"), SETS, ids=[format for format, _ in SETS])
def test_a_set_across_midnight(load, stored, format, content):
    assert load(content, station="fm", start="2024-03-13 23:58").format == format
    assert stored("plays", TRACK) == [
        "2024-03-13T23:58:00Z|Ana|Blue",
        "2024-03-14T00:02:00Z|Bo|Red",
    ]


def test_an_uploaded_set_replaces_the_shows_title(load, stored):
    load("14/Mar/2024:00:00:00 +0000|/fm|1|DJ - Live show\n")
    load(_SERATO_TEXT, station="fm")
    assert stored("plays", "title") == ["Blue", "Red"]


def test_a_cue_sheet_may_know_its_start(load, stored):
    head = 'REM DATE 2024-03-13 08:05 PM\nREM RECORDED_BY "rekordbox-dj"\nPERFORMER "The DJ"\n'
    load(head + 'TRACK 01 AUDIO\nTITLE "Ana - Blue"\nINDEX 01 01:00:30\n', station="fm")
    assert stored("plays", TRACK) == ["2024-03-13T21:05:30Z|Ana|Blue"]


def test_a_list_without_times_needs_a_start_or_a_listener(load, stored):
    text = '#\tTrack Title\tArtist\tGenre\n1\t"Blue" dub\tAna\tHouse\n2\tRed\tBo\tAlbum\tDisco\n'
    with pytest.raises(SkywaveError, match="--start"):
        load(text, station="fm")
    load(text, listener="u")
    assert stored("listens", TRACK) == ['|Ana|"Blue" dub', "|Bo|Red"]
    assert stored("tags", "tag") == ["House"]


@pytest.mark.parametrize(
    "content",
    [
        "#EXTM3U\n#EXTINF:200,Ana - One + One\nfile:///m/a%20b.mp3\n",
        "[Playlist]\nTitle1=Ana - One + One\nlength1=200\nFile1=/m/a b.mp3\nNumberOfEntries=9",
        '<playlist xmlns="http://xspf.org/ns/0/"><trackList><track><location>file:///m/a%20b.mp3'
        "</location><creator>Ana</creator><title>One + One</title><duration>200000</duration>"
        "</track></trackList></playlist>",
        {
            "playlist": {
                "track": [
                    {
                        "location": ["/m/a b.mp3"],
                        "creator": "Ana",
                        "title": "One + One",
                        "duration": 200000,
                    }
                ]
            }
        },
    ],
    ids=["m3u", "pls", "xspf", "jspf"],
)
def test_a_playlist_of_files_is_a_library(load, stored, content):
    load(content, station="fm")
    assert stored("library", "artist title path seconds") == ["Ana|One + One|/m/a b.mp3|200"]


def test_paths_are_matched_to_the_library(load, stored):
    library = (
        "station,artist,title,path\nfm,Ána,1+1,music/Ana - One + One.mp3\nfm,Bo,Red,/srv/b/2.mp3\n"
    )
    load(library)
    report = load("music/Ana - One + One.mp3\nb\\2.mp3\nother/2.mp3\n", station="fm")
    assert (report.duplicate, report.rejected) == (2, {Noise.UNNAMED: 1})
    assert stored("library", "artist title") == ["Bo|Red", "Ána|1+1"]


def test_a_playlist_of_streams_is_stations_and_a_listeners_favourites(load, stored):
    load("station,name,url\nabc,FM - Jazz,http://fm.example/moved.mp3\n")
    load(
        '#EXTM3U\n#RADIOBROWSERUUID:abc\n#EXTINF:-1 group="a,b",FM - Jazz\nhttp://fm.example/jazz.mp3\n',
        listener="u",
    )
    mirrors = "".join(f"File{n}=http://{n}.example/\nTitle{n}=Rock (#{n} 128k)\n" for n in (1, 2))
    assert load("[playlist]\n" + mirrors).duplicate == 1
    assert stored("stations", "name") == ["FM - Jazz", "Rock (#1 128k)"]
    assert stored("listens", "listener station event") == ["u|abc|favourite"]
    with pytest.raises(SkywaveError, match="HLS"):
        load("#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:9,\na.ts\n")
