"""Runs the commands that the manual shows: each tutorial from an empty home, and then the other
pages one after another on one small network."""

import gzip
import json
import re
import shlex
import subprocess
import zipfile
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from uuid import UUID

import click
import polars as pl
import pytest
from click.testing import CliRunner

from server.commands import skywave
from tests import synthesis
from tests.killing import environment
from tests.server.sources import specimens

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: page.read_text() for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
TUTORIALS = {page.name: page.read_text() for page in ROOT.glob("docs/tutorials/*.md")}
ADDRESS = "http://127.0.0.1:8000"

ONLY_PARSED = {
    "never ends; the tests of the server and the demo run it": ("serve*", "demo*"),
    "would call another host; its own tests use a stand-in": (
        *("source add *", "source hook *", "autodj azuracast *"),
    ),
    "takes long; its own tests run it": ("words embed", "sound analyse *", "compile"),
    "needs another server; its own tests start one": ("move*",),
    "would take away what later pages use; its own tests run it": ("imports undo *",),
}
NOT_OURS = (
    *("make", "pip", "*/pip", "python", "python3", "pytest", "liquidsoap", "dask", "*/dask"),
    *("useradd", "cp", "systemctl", "systemd-run", "sudo", "docker", "echo", "export", "*/skywave"),
    ".",
)


def commands(text):
    """Each line of the shell blocks, as its settings and its words."""
    for block in re.findall(r"^ *```sh\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
        for line in block.replace("\\\n", " ").splitlines():
            words, settings = shlex.split(line, comments=True), {}
            while words and re.match(r"[A-Z_]+=", words[0]):
                settings |= [words.pop(0).split("=", 1)]
            if words:
                yield settings, words


def unknown_words(words):
    """The subcommands and options among `words` that the command line does not have."""
    command, unknown = skywave, []
    for word in (word.strip("[].") for word in words):
        context = click.Context(command)
        if word.startswith("-") and not word[1:].isdigit():
            known = (o for p in command.get_params(context) for o in (*p.opts, *p.secondary_opts))
            unknown += [] if word in known else [word]
        elif isinstance(command, click.Group):
            if (inner := command.get_command(context, word)) is None:
                return [*unknown, word]
            command = inner
    return unknown


@pytest.mark.parametrize("page", PAGES | TUTORIALS)
def test_every_command_and_option_that_is_named_exists(page):
    text = (PAGES | TUTORIALS)[page]
    named = [span.split() for span in re.findall(r"`skywave ([^`]+)`", text)]
    named += [words[1:] for _, words in commands(text) if words[0].endswith("skywave")]
    assert [(words, wrong) for words in named if (wrong := unknown_words(words))] == []


def test_a_misspelt_command_or_option_is_noticed():
    assert unknown_words(["token", "create", "--roll", "admin"]) == ["--roll"]
    assert unknown_words(["token", "make"]) == ["make"]


def write_files(folder):
    stations = "jazz", "rock", *(f"station-{n}" for n in range(6))
    artists = "Queen", "Cyndi Lauper", "Cindy Lauper", "ACDC", *(f"Band {n}" for n in range(8))
    listeners = "ann", *(f"listener-{n}" for n in range(12))
    titles = "Bohemian Rhapsody", "Bo Rhap", "Thunderstruck"
    streams = {
        "Rock One": "https://rock-one.invalid/live",
        "Jazz One": "https://jazz-one.invalid/live",
        "Jazz Two": "https://jazz-two.invalid/live",
    }
    songs = (n // 3 % 20 if n % 3 == 0 else 20 + n % 700 for n in range(3_000))  # 20 are hits
    tables = {
        "stations.csv": ["station,tags,country"]
        + [f"{key},{key};dnb;drum and bass;chillout;r&b,FR" for key in stations],
        "plays.csv": ["station,time,artist,title"]
        + [
            f"jazz,{1_700_000_000 + 240 * n},{artists[n % 12]},{titles[n // 12 % 3]}"
            for n in range(90)
        ],
        "listens.csv": ["listener,station,time"]
        + [
            f"{listeners[n % 13]},{stations[n * n % 7]},{1_700_000_000 + 9_000 * n}"
            for n in range(150)
        ]
        + [f"listener-2,station-{n},1700000000" for n in (3, 5)],
        "test.csv": ["listener,station", "ann,station-5", "listener-1,station-3"],
        "radio-browser.csv": ["stationuuid,name,url,url_resolved,tags,countrycode,votes"]
        + [
            f"{UUID(int=n)},{name},{url},{url},{name.split()[0]},FR,5"
            for n, (name, url) in enumerate(streams.items())
        ],
        "favourites.m3u": ["#EXTM3U", "#EXTINF:-1,Jazz One", streams["Jazz One"]],
        "playlist.log": [
            f"{datetime.fromtimestamp(1_710_000_000 + 240 * n, UTC):%d/%b/%Y:%H:%M:%S %z}"
            f"|/jazz.mp3|3|Band {song} - Song {song}"
            for n, song in enumerate(songs)
        ],
    }
    for name, rows in tables.items():
        (folder / name).write_text("\n".join(rows))
    pl.read_csv(folder / "test.csv").write_parquet(folder / "lists.parquet")
    (folder / "plays.csv.gz").write_bytes(gzip.compress((folder / "plays.csv").read_bytes()))
    (folder / "aired.txt").write_text("2024-03-13 20:05 Queen - Bicycle Race\n")
    (folder / "access.log").write_text(
        '192.0.2.7 - - [13/Mar/2024:20:05:00 +0000] "GET /jazz.mp3 HTTP/1.1"'
        ' 200 9600000 "-" "VLC" 600\n'
    )
    with zipfile.ZipFile(folder / "my_spotify_data.zip", "w") as archive:
        streamed = specimens.DOCUMENTS["spotify-extended.json"][0]
        archive.writestr("Streaming_History_Audio_2021.json", json.dumps(streamed))
    for n in range(4):
        song = synthesis.tone(220 + n, 120)
        synthesis.write(folder / f"music/jazz/{n}.flac", song, artist=f"Band {n}", title="Third")


@pytest.fixture
def follow(home, new_home, tmp_path, monkeypatch, password):
    """Runs a page's commands, and gives what the last of each kind printed."""
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(page, text, url="", token=""):
        ours = {"KEY": "jazz", "NAME": page.removesuffix(".md"), "$TOKEN": token}
        ours |= {"/srv": str(tmp_path), "/var/backups": str(tmp_path), ADDRESS: url}
        printed = {}
        for settings, words in commands(text):
            if any(fnmatch(words[0], pattern) for pattern in NOT_OURS):
                continue
            for theirs, own in ours.items():
                words = [word.replace(theirs, own) for word in words]
            if words[0] == "curl":
                assert all(word.startswith(url) for word in words if "://" in word), words
                subprocess.run(
                    [*words, "--fail-with-body", "--silent", "--noproxy", "*"], check=True
                )
                continue
            assert words[0] == "skywave", f"{page}: run or excuse {words}"
            arguments = words[1 : words.index(">") if ">" in words else None]
            excused = (pattern for own in ONLY_PARSED.values() for pattern in own)
            if any(fnmatch(" ".join(arguments), pattern) for pattern in excused):
                continue
            if arguments[0] == "restore":  # not over a server that is running
                settings |= environment(new_home())
            result = CliRunner().invoke(skywave, arguments, f"{password}\n", env=settings)
            assert result.exit_code == 0, f"{page}: {words}\n{result.output}"
            printed[arguments[0]] = result.output
        return printed

    return run


def test_the_manuals_commands_work(follow, bearer, start_server):
    url, token = start_server().url, bearer()["Authorization"].split()[1]
    ran = {command for page, text in PAGES.items() for command in follow(page, text, url, token)}
    assert {"import", "train", "recommend", "evaluate", "backup", "restore"} <= ran


def test_a_jazz_favourite_leads_to_the_other_jazz_station(follow):
    listed = follow("home.md", TUTORIALS["home.md"])["recommend"]
    assert listed.index("Jazz Two") < listed.index("Rock One")


def test_a_stations_logs_lead_to_a_whole_day_of_its_own_songs(follow):
    plan = pl.read_csv(follow("station.md", TUTORIALS["station.md"])["playlist"].encode())
    assert 350 <= len(plan) <= 420 and plan["artist"].str.starts_with("Band").all()


def test_lists_that_hold_the_test_listens_get_full_marks(follow, tmp_path):
    follow("comparing.md", TUTORIALS["comparing.md"])
    assert pl.read_csv(tmp_path / "figures.csv").filter(model="mine")["ndcg@10"].to_list() == [1, 1]
