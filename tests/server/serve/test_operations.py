"""Metrics, the log and the end of a server."""

import json
import logging
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from server import jobs
from server.core import logs
from server.settings import Settings
from tests.networks import add_stations, hear
from tests.processes import Served, below, status_of, until

LIST = "/api/v1/listeners/<key:key>/recommendations"


def figures(answer):
    assert answer.status_code == 200
    families = text_string_to_metric_families(answer.text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_need_an_admins_token_or_their_own_password(home, client, bearer):
    def status(**request):
        return client.get("/metrics", **request).status_code

    assert (status(), status(auth=("any", "")), status(headers=bearer())) == (401, 401, 200)
    assert status(headers=bearer(station="jazz")) == 403
    home.settings.metrics_password = Settings(metrics_password="sésame").metrics_password
    assert (status(auth=("any", "sesame")), status(auth=("any", "sésame"))) == (401, 200)
    assert client.get("/api/v1/models", auth=("any", "sésame")).status_code == 401


def test_wrong_metrics_passwords_are_throttled_by_address(home, client, bearer):
    home.settings.metrics_password = Settings(metrics_password="right").metrics_password

    def status(password, address="192.0.2.1"):
        sender = {"REMOTE_ADDR": address}
        return client.get("/metrics", auth=("any", password), environ_base=sender).status_code

    assert [status("right") for _ in range(11)] == [200] * 11
    assert [status("wrong") for _ in range(11)] == [401] * 10 + [429]
    assert (status("right"), status("right", "192.0.2.2")) == (429, 200)


@pytest.mark.both_engines
def test_metrics_name_routes_and_never_what_was_typed(home, client, bearer):
    add_stations(home, jazz=["jazz"])
    hear(home, "ann-key", "jazz")
    admin = bearer()
    for number in range(3):
        client.get("/api/v1/listeners/ann-key/recommendations", headers=admin)
        client.open(f"/ann-key/{number}", method=f"ANN{number}", headers=admin)
    jobs.enqueue(home, "evaluate", {"nonsense": 1})
    jobs.run_pending(home)
    jobs.enqueue(home, "train")
    answer = client.get("/metrics", headers=admin)
    found = figures(answer)
    assert {key[1:]: n for key, n in found.items() if key[0] == "skywave_requests_total"} == {
        ("GET", LIST, "200"): 3,
        ("other", "unmatched", "404"): 3,
    }
    assert found["skywave_request_seconds_bucket", "+Inf", LIST] == 3
    assert found["skywave_request_seconds_sum", LIST] > 0
    assert found["skywave_workers",] == 1 and "_created" not in answer.text
    assert (found["skywave_jobs", "queued"], found["skywave_jobs", "running"]) == (1, 0)
    assert (found["skywave_job_failed", "evaluate"], found["skywave_lane_up", "long"]) == (1, 0)
    assert "ann-key" not in answer.text and "ANN" not in answer.text


@pytest.mark.only_on("sqlite")
def test_pages_and_their_limits_outlast_counters_that_cannot_be_written(home, make_app, caplog):
    (home.folder / "rates.db").mkdir()
    client = make_app().test_client()
    assert [client.get("/mix").status_code for _ in range(61)] == [200] * 60 + [429]
    assert caplog.text.count("Counting rates in memory") == 1


@pytest.mark.parametrize(
    "text",
    [
        "Cannot open postgresql://skywave:SECRET@db/skywave",
        "Cannot open postgresql://skywave:SE@CRET@db/skywave",
        "Cannot open postgresql://db/skywave?password=SECRET&sslmode=require",
        "Bad connection: host=db password='a SECRET' user=x",
        "GET /reset?code=SECRET failed",
        "Refused sw_SECRETSECRETSECRETSECRET",
        "duplicate key\nDETAIL:  Key (digest)=(SECRET) already exists.",
        "Not \udcff.csv?key=SECRET",
    ],
)
def test_an_exception_cannot_carry_a_secret_into_the_log(text):
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.makeLogRecord({"msg": text, "levelname": "ERROR"})
        record.exc_info = sys.exc_info()
    lines = [logs.LineFormatter(plain).format(record) for plain in (True, False)]
    assert all("CRET" not in line and text[:3] in line and "ValueError" in line for line in lines)
    assert json.loads(lines[1])["level"] == "error" and "\n" not in lines[1]


def test_counts_add_up_across_workers_and_the_log_keeps_no_secret(home, samples, bearer, password):
    admin = bearer()
    with Served(home, "--no-jobs", "--workers=2", script=samples, log_requests=1) as server:

        def scraped(*key):
            answer = server.http.get("/metrics", headers=admin | {"Connection": "close"})
            return figures(answer).get(key)

        def counted():
            return scraped("skywave_requests_total", "GET", "/pid", "200")

        pids = []
        while len(set(pids)) < 2:
            pids.append(int(server.http.get("/pid", headers={"Connection": "close"}).text))
            assert len(pids) < 2000
        assert [counted() for _ in range(6)] == [len(pids)] * 6
        assert scraped("skywave_workers") == 2
        os.kill(pids[0], signal.SIGKILL)
        until(lambda: not Path(f"/proc/{pids[0]}").exists())
        assert counted() == scraped("skywave_request_seconds_count", "/pid") == len(pids)
        first = set(pids)
        while set(pids) == first:  # until another has taken the dead worker's place
            pids.append(int(server.http.get("/pid", headers={"Connection": "close"}).text))
            time.sleep(0.02)
            assert len(pids) < 6000
        assert (counted(), scraped("skywave_workers")) == (len(pids), 2)

        server.http.post("/sign-in?code=q-secret", data={"name": "ann-key", "password": password})
        address = {"address": "postgresql://skywave:db-secret@db/skywave"}
        failed = server.http.post("/careless/ann-key?key=q-secret", data=address, headers=admin)
        assert failed.status_code == 500
    text, events = server.log.read_text(), server.events()
    for secret in "q-secret", "db-secret", "ann-key", password, admin["Authorization"][10:]:
        assert secret not in text
    [fault] = (event for event in events if "error" in event)
    assert fault["route"] == "/careless/<key:key>" and "RuntimeError: Cannot" in fault["error"]
    assert sum(event.get("route") == "/pid" for event in events) == len(pids)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_requests_finish_and_no_process_stays_behind(home, samples, ending):
    job = jobs.enqueue(home, "sample_wait", {"name": "never"})
    with Served(home, script=samples) as server, ThreadPoolExecutor() as threads:
        slow = threads.submit(server.http.get, "/slow")
        until(lambda: (home.folder / "asked").exists() and jobs.get(home, job.id).step)
        children = below(server.process.pid)
        server.process.send_signal(ending)
        until(lambda: not takes_requests(server))
        (home.folder / "answer").touch()
        assert slow.result().text == "finished"
        assert server.process.wait(30) == (0 if ending == signal.SIGTERM else -ending)
        until(lambda: not any(map(status_of, children)), 20)
    assert len(children) >= 3
    assert not [event for event in server.events() if event["message"] == "Request"]
    if ending == signal.SIGTERM:
        job = jobs.get(home, job.id)
        assert (job.status, job.attempts) == ("queued", 0)


def test_a_worker_ends_whichever_of_its_threads_gets_the_signal(home, samples):
    with Served(home, "--no-jobs", script=samples) as server:
        worker = int(server.http.get("/signalled").text)
        until(lambda: not status_of(worker), 30)


def takes_requests(server):
    try:
        return httpx.get(f"{server.url}/healthz", trust_env=False, timeout=2).is_success
    except httpx.TransportError:
        return False
