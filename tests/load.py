"""A mixed load on a real server: lists, pages, searches, posts, next tracks and a retraining."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import httpx
from sqlalchemy import select

from graph.store import tables, writer
from server import jobs
from server.accounts import tokens
from server.core import clock
from tests.processes import Served, below, status_of, until

SHARES = {"list": 50, "page": 15, "search": 10, "post": 20, "next track": 5}
CLIENTS = 4
ON_AIR = "load-test-fm"


@dataclass
class Outcome:
    seconds: dict = field(default_factory=lambda: defaultdict(list))
    """Of each request, by kind."""
    errors: Counter = field(default_factory=Counter)
    memory: list = field(default_factory=list)
    """At ten even steps: private megabytes in the workers, and in the server's other processes."""
    posted: int = 0
    stored: int = 0
    training: str = ""


def run(home, seconds, rate, workers=1):
    """Changes the home. Requests come from 200 addresses, by way of a trusted proxy's header."""
    library = [
        {"station": ON_AIR, "artist": f"Band {n // 4}", "title": f"Tune {n}", "path": f"/{n}.mp3"}
        for n in range(400)
    ]
    writer.write(home.database, "library", library)
    outcome, before = Outcome(), _listens(home)
    with (
        Served(home, f"--workers={workers}", trusted_proxies="127.0.0.1") as server,
        ThreadPoolExecutor(CLIENTS) as threads,
    ):
        traffic = _Traffic(home, server.url, outcome)
        assert server.http.get("/readyz").is_success
        started = time.monotonic()
        clients = [
            threads.submit(traffic.client, seed, seconds, rate / CLIENTS) for seed in range(CLIENTS)
        ]
        for step in range(1, 11):
            time.sleep(max(0, started + seconds * step / 10 - time.monotonic()))
            outcome.memory.append(_megabytes(server.process.pid))
            if step == 3:
                training = jobs.enqueue(home, "train")
        for client in clients:
            client.result()
        until(lambda: not jobs.get(home, training.id).active, 3600)
        outcome.training = jobs.get(home, training.id).status
    outcome.errors.update(e["message"] for e in server.events() if e["level"] == "error")
    outcome.stored = _listens(home) - before
    return outcome


def _listens(home):
    with home.database.reading() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM listens").scalar()


def _megabytes(server):
    """Without models, which are mapped from files and shared."""
    sums = [0, 0]
    for pid in server, *below(server):
        is_worker = "skywave-metrics-" in _mapped_files(pid)
        sums[not is_worker] += int(status_of(pid).get("RssAnon", "0").split()[0]) / 1024
    return tuple(map(round, sums))


def _mapped_files(pid):
    try:
        return Path(f"/proc/{pid}/maps").read_text()
    except OSError:  # it has just ended
        return ""


class _Traffic:
    def __init__(self, home, url, outcome):
        with home.database.reading() as connection:
            self.listeners, self.stations, self.tags = (
                connection.scalars(select(column).limit(2000)).all()
                for column in (tables.listeners.c.key, tables.stations.c.key, tables.tags.c.name)
            )
        self.token = {"Authorization": f"Bearer {tokens.create(home, 'admin')}"}
        self.url, self.outcome, self.lock = url, outcome, threading.Lock()
        self.time = clock.now()

    def client(self, seed, seconds, rate):
        """Goes through every kind once, then at random. It never hurries to make up lost time."""
        chance, end, kinds = random.Random(seed), time.monotonic() + seconds, list(SHARES)
        with httpx.Client(base_url=self.url, trust_env=False, timeout=120) as http:
            while kinds or time.monotonic() < end:
                kind = kinds.pop() if kinds else chance.choices([*SHARES], [*SHARES.values()])[0]
                request, began = self.request(http, kind, chance), time.monotonic()
                try:
                    status = http.send(request).status_code
                except httpx.TransportError as error:
                    status = type(error).__name__
                with self.lock:
                    self.outcome.seconds[kind].append(spent := time.monotonic() - began)
                    if status != 200:
                        self.outcome.errors[f"{kind}: {status}"] += 1
                    elif kind == "post":
                        self.outcome.posted += 1
                time.sleep(max(0, 1 / rate - spent))

    def request(self, http, kind, chance):
        listener, station = chance.choice(self.listeners), chance.choice(self.stations)
        visitor = {"X-Forwarded-For": f"198.51.100.{chance.randrange(200)}"}
        if kind == "list":
            path = f"/api/v1/listeners/{quote(listener, '')}/recommendations"
            return http.build_request("GET", path, headers=self.token)
        if kind == "page":
            path = chance.choice(["/", f"/stations/{quote(station, '')}"])
            return http.build_request("GET", path, headers=visitor)
        if kind == "search":
            query = {"q": chance.choice(self.tags or self.stations)}
            return http.build_request("GET", "/api/v1/search", params=query, headers=visitor)
        if kind == "post":
            with self.lock:
                self.time -= 1000  # so that no two are the same event
                row = {"listener": listener, "station": station, "time": self.time // 1000}
            rows = [row | {"seconds": 600}]
            return http.build_request("POST", "/api/v1/listens", json=rows, headers=self.token)
        return http.build_request("POST", f"/api/v1/stations/{ON_AIR}/next", headers=self.token)
