"""A real `skywave serve` with a home and a log of its own, and the processes below it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=180):
    """What `condition()` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def status_of(pid):
    """Empty once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {} if status["State"].startswith("Z") else status


def below(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, listing.read_text().split())
    return [each for child in found for each in (child, *below(child))]


class Served:
    """Use it in a `with` block. Keywords are settings, such as `log_requests=1`."""

    def __init__(self, home, *options, script=ROOT / "manage.py", **settings):
        settings = {
            "home": home.folder,
            "database_url": home.settings.database_url or "",
        } | settings
        named = {f"SKYWAVE_{name.upper()}": str(value) for name, value in settings.items()}
        self.log = home.folder.with_name(f"{home.folder.name}.log")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, script, "serve", "--port=0", "--workers=1", *options],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | named,
            )

    def __enter__(self):
        announced = self.process.stdout.readline()
        assert "http://" in announced, self.log.read_text()
        self.url = announced.split()[-1]
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=300)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()

    def events(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]
