"""Real Liquidsoap and Icecast play the picks of a real server, through an outage."""

import shutil
import socket
import subprocess
import threading
import time
from itertools import pairwise
from types import SimpleNamespace

import httpx
import pytest

from graph.store import writer
from graph.store.export import dump
from server.accounts import tokens
from server.autodj import library, liquidsoap, picking, rules
from tests.icecast import free_port, icecast, wait_for  # noqa: F401

STATION = "night/owl #{1}"
TRACK_SECONDS = 1.5


class Listener(threading.Thread):
    """Stays on one connection, and notes when audio arrives."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.url, self.arrivals, self.leaving = url, [], False

    def run(self):
        with httpx.stream("GET", self.url, trust_env=False, timeout=20) as stream:
            for _ in stream.iter_raw():
                self.arrivals.append(time.monotonic())
                if self.leaving:
                    return


@pytest.fixture
def run_liquidsoap(tmp_path):
    assert shutil.which("liquidsoap"), "The playout tests need liquidsoap on PATH."
    running, log = [], tmp_path / "liquidsoap.log"

    def run(script):
        for earlier in running:
            earlier.kill()
            earlier.wait()
        # Silence from mksafe would keep the stream up too, so any is logged.
        watch = 'output.dummy(blank.detect(max_blank=1., {print("DEAD AIR")}, mksafe(radio)))'
        (tmp_path / "station.liq").write_text(
            f"settings.init.allow_root.set(true)\n{script}{watch}"
        )
        with log.open("w") as output:
            command = ["liquidsoap", "station.liq"]
            running.append(subprocess.Popen(command, cwd=tmp_path, stdout=output, stderr=output))
        return log

    yield run
    for process in running:
        process.kill()
        process.wait()
    print(log.read_text()[-8000:])


def test_the_station_stays_on_air_while_skywave_restarts(
    home,
    tmp_path,
    icecast,  # noqa: F811
    run_liquidsoap,
    start_server,
    write_audio,
):
    songs = {f"Bjørk {letter}": f'A "{letter}", b: c\\ #{{1}} 🎷' for letter in "abcdefghijkl"}
    for number, (artist, title) in enumerate(songs.items()):
        file = tmp_path / "music" / f"{number}: é, #{number}.wav"
        write_audio(file, TRACK_SECONDS, artist=artist, title=title)
    writer.write(home.database, "stations", [{"station": STATION, "name": 'Owl "#{x}" FM'}])
    library.scan(home, STATION, str(tmp_path / "music"))
    rules.change(home, STATION, {"artist": {"minutes": 0}, "title": {"minutes": 0, "tracks": 0}})
    port = free_port()
    serve = ["serve", f"--port={port}", "--workers=1", "--no-jobs"]
    server, cast = start_server(arguments=serve), icecast()
    stream = liquidsoap.Stream("127.0.0.1", cast.port, cast.password, "/owl.mp3")
    log = run_liquidsoap(liquidsoap.script(home, STATION, server.url, "2.1", stream))

    def reported(since=0):
        with home.database.reading() as connection:
            rows = [row for frame in dump(connection, "plays") for row in frame.to_dicts()]
        plays = (SimpleNamespace(**row, start=row["time"] / 1000) for row in rows)
        return [play for play in plays if play.start >= since]

    def aired_picks():
        handed = reversed(picking.handed_out(home, STATION, 500))
        return [each for each in handed if each.state == "aired"]

    wait_for(lambda: len(aired_picks()) >= 3, "three picks to air", 60)
    picked = [each.artist for each in aired_picks()][:3]
    assert len(set(picked)) == 3
    on_air = (play.artist for play in reported())
    assert all(artist in on_air for artist in picked), "they air in the order handed out"
    for play in reported():
        assert (play.title, play.seconds) == (
            songs[play.artist].replace("#{", "# {"),
            TRACK_SECONDS,
        )
    source = cast.status()["source"]
    assert source["server_name"] == 'Owl "#{x}" FM'
    assert source["title"].split(" - ")[0] in songs

    plan = tmp_path / "skywave-night-owl-1-backup.m3u"
    saved = plan.stat().st_mtime
    wait_for(lambda: plan.stat().st_mtime > saved, "the backup to follow the next pick")

    listener = Listener(f"{cast.url}/owl.mp3")
    listener.start()
    seen_before = len(log.read_text())
    server.stop()
    stopped = int(time.time())  # plays are reported in whole seconds
    wait_for(lambda: "Switch to backup" in log.read_text()[seen_before:], "the backup to play")
    with socket.create_server(("127.0.0.1", port)):  # worse than down: it never answers
        time.sleep(5 * TRACK_SECONDS)
    restarted = time.time()
    start_server(arguments=serve)

    wait_for(lambda: aired_picks()[-1].time / 1000 > restarted, "picks to air again", 45)
    in_outage = [play for play in reported(stopped) if play.start < restarted]
    assert len(in_outage) >= 2, "what aired in the outage is reported afterwards"
    starts = [play.start for play in reported(stopped)]
    assert max(later - earlier for earlier, later in pairwise(starts)) < TRACK_SECONDS + 2, starts
    assert listener.is_alive() and time.monotonic() - listener.arrivals[-1] < 3
    assert cast.status()["source"]["stream_start"] == source["stream_start"]
    assert "DEAD AIR" not in log.read_text()[seen_before:]
    assert 1 <= log.read_text().count("No track: Skywave cannot be reached") < 12
    listener.leaving = True
    listener.join()

    # Its token ends, so reports wait. They outlive a kill, and go out under the next token.
    tokens.revoke(home, tokens.listed(home)[0].id)
    revoked, unsent = time.time(), tmp_path / "skywave-night-owl-1-unsent"

    def waiting():
        starts = {int(file.name.split("-")[0]) for file in unsent.iterdir()}
        return {start for start in starts if start > revoked}

    wait_for(lambda: len(waiting()) >= 2, "two plays to wait")
    first = min(waiting())
    assert not reported(revoked)
    run_liquidsoap(liquidsoap.script(home, STATION, server.url, "2.1", stream))
    wait_for(lambda: first not in waiting(), "what waited to be taken", 60)
    assert first in [play.start for play in reported(revoked)]
