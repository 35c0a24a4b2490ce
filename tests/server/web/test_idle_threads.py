"""granian starts threads for a burst of requests, and ends them when it is over."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import make_url

from tests.processes import ROOT, Served, status_of, until

SCRIPT = ROOT / "tests/server/samples/short_idle.py"
THREADS = 10
"""More than the five connections that SQLAlchemy's pool takes back without closing any."""


def burst(server, home, headers):
    """Keeps every thread busy at once, with requests that arrive one by one. Returns their ids."""
    asked, answer = home.folder / "asked", home.folder / "answer"
    answer.unlink(missing_ok=True)
    with ThreadPoolExecutor(THREADS) as clients:
        replies = []
        try:
            for _ in range(THREADS):
                asked.unlink(missing_ok=True)
                replies.append(clients.submit(server.http.get, "/slow", headers=headers))
                until(asked.exists)
        finally:
            answer.touch()
    return {reply.result().raise_for_status().headers["Thread"] for reply in replies}


def connections(home, pid):
    """How many that process has to the database."""
    process = psutil.Process(pid)
    if home.shared:
        port = make_url(home.settings.database_url).port
        return sum(each.raddr[1:] == (port,) for each in process.net_connections())
    return sum(each.path.endswith("skywave.db-wal") for each in process.open_files())


@pytest.mark.both_engines
def test_threads_end_without_a_crash_and_leave_no_connections(home, bearer):
    headers = bearer()
    with Served(home, "--no-jobs", script=SCRIPT, threads=THREADS) as server:
        server.http.get("/readyz").raise_for_status()  # the warm-up opens connections too
        worker = int(server.http.get("/pid", headers=headers).text)
        before = connections(home, worker)
        assert before > 0
        for _ in range(2):
            threads = burst(server, home, headers)
            assert len(threads) == THREADS
            until(lambda threads=threads: sum(bool(status_of(each)) for each in threads) <= 1)
            assert status_of(worker), "The worker has crashed."
            assert connections(home, worker) == before
        assert int(server.http.get("/pid", headers=headers).text) == worker
