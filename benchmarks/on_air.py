"""Airs a station of short clips through real Liquidsoap and Icecast, and checks what came out.

python -m benchmarks.on_air AUDIO [--minutes 60] [--unlevelled] [--keep FOLDER]

AUDIO is a folder of music files of 24 seconds or more. They air under made-up names, with tones
for jingles and news. The evidence is Icecast's playlist.log and a listener's recording.
"""

import argparse
import re
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
from tinytag import TinyTag

from graph.store import writer
from graph.store.export import dump
from server.accounts import tokens
from server.autodj import liquidsoap, programming, rules
from server.core.home import Home
from server.settings import Settings
from tests.icecast import Icecast, wait_for
from tests.processes import Served, free_port

CLOCK = "heavy", "gold", "jingle", "recurrent"
SONGS = {"heavy": 20, "gold": 50, "recurrent": 50}
TONES = {"Jingle 1": (1000, 2), "Jingle 2": (1000, 5), "News": (1500, 20)}
"""Hertz and seconds."""
NEWS_EVERY, LIVE_SECONDS, CROSSFADE = 300, 45, 3
PINNED, VETOED, LIVE = "gold 7 - Clip gold 7", "heavy 3 - Clip heavy 3", "A Guest - On The Decks"
BYTES_A_SECOND = 16_000


class Item(NamedTuple):
    time: float
    text: str

    @property
    def kind(self) -> str:
        return "live" if self.text == LIVE else self.text.split()[0].lower()


def ffmpeg(*arguments: object) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(["ffmpeg", "-y", *map(str, arguments)], capture_output=True, check=True)


def fill(home: Home, audio: Path, folder: Path) -> list[Path]:
    random = np.random.default_rng(0)
    readable = filter(TinyTag.is_supported, sorted(audio.rglob("*")))
    files = [file for file in readable if (TinyTag.get(file).duration or 0) >= 23.9]
    names = [f"{category} {number}" for category, count in SONGS.items() for number in range(count)]
    rows: list[dict[str, Any]] = []
    for name, at in zip(names, random.permutation(len(files)), strict=False):
        path, seconds = folder / f"{name}.wav", int(random.integers(14, 24))
        ffmpeg("-i", files[at], "-t", seconds, "-ac", 2, path)
        rows.append({"artist": name, "title": f"Clip {name}", "seconds": seconds, "path": path})
    for title, (hertz, seconds) in TONES.items():
        ffmpeg("-f", "lavfi", "-i", f"sine={hertz}:d={seconds}", path := folder / f"{title}.wav")
        rows.append({"artist": "Test FM", "title": title, "seconds": seconds, "path": path})
    for row in rows:
        category = row["path"].stem.split()[0].lower()
        row.update(station="fm", path=str(row["path"]), category=category)
    writer.write(home.database, "library", rows)
    gaps = {"artist": {"minutes": 5}, "title": {"minutes": 10}}
    rules.change(home, "fm", gaps)
    news = {"name": "News", "category": "news", "minutes": list(range(0, 60, NEWS_EVERY // 60))}
    own = {"clocks": [{"name": "Hour", "slots": CLOCK}], "timed": [news]}
    programming.change(home, "fm", own | {"categories": [{"name": name} for name in SONGS]})
    return files


@contextmanager
def running(command: list[str], log: Path) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=log.parent, stdout=output, stderr=output)
    try:
        yield
    finally:
        process.kill()
        process.wait()


class Recorder(threading.Thread):
    def __init__(self, url: str, file: Path, until: float) -> None:
        super().__init__(daemon=True)
        self.url, self.file, self.until = url, file, until
        self.began = np.inf
        """When the recording's first moment left Icecast for a listener with no buffer."""

    def run(self) -> None:
        with httpx.stream("GET", self.url, trust_env=False) as stream, self.file.open("wb") as file:
            for chunk in stream.iter_raw():
                file.write(chunk)
                self.began = min(self.began, time.time() - file.tell() / BYTES_A_SECOND)
                if time.time() > self.until:
                    return


def sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.time(), 0))


def go_live(script: str, port: int, music: Path, log: Path) -> None:
    [password] = re.findall(r'input\.harbor\(.*password="(\w+)"', script)
    encoder = ["ffmpeg", "-re", "-stream_loop", "-1", "-i", str(music), "-ac", "2", "-f", "mp3"]
    encoder += ["-content_type", "audio/mpeg", f"icecast://source:{password}@127.0.0.1:{port}/live"]
    with running(encoder, log):
        time.sleep(10)
        title = {"mount": "/live", "mode": "updinfo", "song": LIVE}
        url = f"http://127.0.0.1:{port}/admin/metadata"
        httpx.get(url, params=title, auth=("source", password), trust_env=False)
        time.sleep(LIVE_SECONDS - 10)


def air(home: Home, folder: Path, options: argparse.Namespace) -> bool:
    music = fill(home, options.audio, folder)
    with ExitStack() as stack:
        server = stack.enter_context(Served(home, "--no-jobs"))
        cast = Icecast(folder, "")
        stack.callback(cast.stop)
        wait_for(cast.status, "Icecast")
        stream = liquidsoap.Stream("127.0.0.1", cast.port, cast.password, "/fm.mp3", free_port())
        script = liquidsoap.script(home, "fm", server.url, options.version, stream, None, CROSSFADE)
        if options.unlevelled:
            script = re.sub(r"enable_replaygain_metadata.*", "", script).replace(
                "radio = limit", "#"
            )
        (folder / "fm.liq").write_text(f"settings.init.allow_root.set(true)\n{script}")
        command = [*shlex.split(options.liquidsoap), str(folder / "fm.liq")]
        stack.enter_context(running(command, folder / "liquidsoap.log"))
        wait_for(lambda: "title" in cast.status().get("source", {}), "the first title", 180)
        began, length = time.time(), 60 * options.minutes
        recorder = Recorder(f"{cast.url}/fm.mp3", folder / "aired.mp3", began + length)
        recorder.start()
        headers = {"Authorization": f"Bearer {tokens.create(home, 'dj', station='fm')}"}

        def order(kind: str, text: str, **more: str) -> None:
            track = dict(zip(("artist", "title"), text.split(" - "), strict=True)) | more
            reply = server.http.post(f"/api/v1/stations/fm/{kind}", json=track, headers=headers)
            reply.raise_for_status()

        pin = int(began + 0.5 * length)
        order("pins", PINNED, time=str(pin))
        sleep_until(veto := began + 0.3 * length)
        order("vetoes", VETOED)
        live = began + 0.6 * length
        if (until_news := -live % NEWS_EVERY) < LIVE_SECONDS + 90:
            live += until_news + 30
        sleep_until(live)
        go_live(script, stream.live_port or 0, music[0], folder / "encoder.log")
        recorder.join()
    lines = (folder / "playlist.log").read_text().splitlines()
    log = [
        Item(datetime.strptime(when, "%d/%b/%Y:%H:%M:%S %z").timestamp(), text.strip(" -"))
        for when, _, _, text in (line.split("|", 3) for line in lines)
        if text.strip(" -")
    ]
    for item in log:
        print(f"{datetime.fromtimestamp(item.time):%H:%M:%S}  {item.text}")
    checks = [*placed(home, log, pin, veto, live, recorder.until), *heard(recorder, log)]
    for passed, sentence in checks:
        print("ok  " if passed else "FAIL", sentence)
    return all(passed for passed, _ in checks)


def placed(
    home: Home, log: list[Item], pin: float, veto: float, live: float, end: float
) -> Iterator[tuple[bool, str]]:
    """A slot may give way to the news, the hour, the pin or the live set."""
    fixed = [item.time for item in log if item.kind in ("news", "live") or item.text == PINNED]
    steps = [(a, b) for a, b in pairwise(log) if a.kind in CLOCK and b.kind in CLOCK]
    astray = [b for a, b in steps if CLOCK[CLOCK.index(b.kind) - 1] != a.kind]
    unexcused = [item for item in astray if all(abs(item.time - at) > 60 for at in fixed)]
    said = f"{len(steps) - len(astray)} of {len(steps)} changes follow the clock"
    yield not unexcused, f"{said}; {len(unexcused)} others are over a minute from a fixed item."
    off = min((item.time - pin for item in log if item.text == PINNED), key=abs, default=np.inf)
    yield -90 <= off <= 45, f"The pin aired {off:+.0f} s from its time."
    times = [item.time for item in log if item.text == VETOED]
    after = sum(at > veto + 60 for at in times)  # what was cued still airs
    yield not after, f"The vetoed song aired {len(times) - after} times before, and {after} after."
    first = next((at for at, item in enumerate(log) if item.kind == "live"), len(log) - 1)
    back = next((item.time for item in log[first:] if item.kind != "live"), np.inf)
    took, gave = log[first].time - live, back - live - LIVE_SECONDS
    said = f"The live input took over {took:.0f} s after connecting"
    yield max(abs(took), abs(gave)) < 10, f"{said}, and handed back {gave:.0f} s after leaving."
    with home.database.reading() as connection:
        rows = [row for frame in dump(connection, "plays") for row in frame.to_dicts()]
    plays = sorted(Item(row["time"] / 1000, f"{row['artist']} - {row['title']}") for row in rows)
    songs = [item for item in log if item.kind in SONGS or item.text == LIVE]
    same = sum(a.text == b.text and abs(a.time - b.time) <= 3 for a, b in zip(plays, songs))  # noqa: B905
    unsent = sum(item.time > end - 3 for item in songs)
    said = f"Skywave has {len(plays)} plays, and {same} match the {len(songs)} songs in the log."
    yield len(songs) - unsent <= same == len(plays), said


def heard(recorder: Recorder, log: list[Item]) -> Iterator[tuple[bool, str]]:
    decoded = ffmpeg("-i", recorder.file, "-ac", 1, "-ar", 8000, "-f", "f32le", "-").stdout
    samples = np.frombuffer(decoded, np.float32)
    tenths = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    power = np.abs(np.fft.rfft(tenths * np.hanning(800))) ** 2 + 1e-12
    times = recorder.began + np.arange(len(tenths)) / 10

    def runs(found: Any) -> list[tuple[float, float]]:
        edges = np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2)
        return [(times[start], (end - start) / 10) for start, end in edges]

    def alone(hertz: int) -> Any:
        return power[:, hertz // 10 - 3 : hertz // 10 + 4].sum(1) > 0.99 * power.sum(1)

    starts = [start for start, seconds in runs(alone(TONES["News"][0])) if seconds > 5]
    due = range(int(times[0] + 60) // NEWS_EVERY + 1, int(times[-1] - 30) // NEWS_EVERY + 1)
    off = [min((s - n * NEWS_EVERY for s in starts), key=abs, default=np.inf) for n in due]
    said = ", ".join(f"{each:+.1f}" for each in off)
    yield bool(off) and max(map(abs, off)) <= 10, f"The news was heard {said} s from its times."
    inside = [item for item in log if times[0] + 3 < item.time < times[-1] - 30]
    items = [a for a, b in pairwise(inside) if a.text in TONES and b.kind != "live"]
    whole = sum(
        any(
            start - 3 < item.time and item.time + seconds < start + run + 3 and run > seconds - 0.35
            for start, run in runs(alone(hertz))
        )
        for item in items
        for hertz, seconds in [TONES[item.text]]
    )
    yield (
        whole == len(items),
        f"{whole} of {len(items)} jingles and bulletins were whole and alone.",
    )
    silence = max((run for _, run in runs(np.abs(tenths).max(1) < 0.001)), default=0)
    yield silence < 2, f"The longest silence was {silence:.1f} s."
    levels = []
    for song, following in pairwise(inside):
        if song.kind in SONGS and following.kind != "live":
            span = "-ss", song.time - recorder.began + 1, "-t", following.time - song.time - 1
            told = ffmpeg(*span, "-i", recorder.file, "-af", "ebur128", "-f", "null", "-").stderr
            levels.append(float(re.findall(rb"I: +(\S+) LUFS", told)[-1]))
    least, low, middle, high, most = np.percentile(levels, [0, 5, 50, 95, 100])
    said = f"{len(levels)} songs lie within {most - least:.1f} LU, around {middle:.1f} LUFS"
    # ReplayGain weighs pitches otherwise than LUFS does, which alone leaves about 5 LU.
    yield high - low < 6, f"{said}; nine in ten within {high - low:.1f} LU."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="at least 8")
    parser.add_argument("--unlevelled", action="store_true", help="to compare loudness")
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and the recording")
    parser.add_argument("--liquidsoap", default="liquidsoap", help="the command that runs it")
    parser.add_argument("--version", default="2.1", help="Liquidsoap's")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)  # Icecast writes there as nobody
        home = Home(Settings(home=folder / "home", database_url=None))
        raise SystemExit(not air(home, folder, options))


if __name__ == "__main__":
    main()
