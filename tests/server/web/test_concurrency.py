"""A thread that rests after a list must come back when there is other work, or nobody copes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from flask import Flask

from server.web import concurrency
from tests.networks import plant
from tests.processes import until


@pytest.mark.parametrize("relief", ["other work", "silence"])
def test_a_resting_thread_wakes(relief, monkeypatch):
    monkeypatch.setattr(concurrency, "LONGEST_WAIT_SECONDS", 60 if relief == "other work" else 1)
    app, inside, go_on = Flask(__name__), threading.Event(), threading.Event()

    @app.get("/<name>/recommendations")
    def answer(name):
        inside.set()
        go_on.wait(60)
        return name

    concurrency.install(app)
    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(app.test_client().get, "/first/recommendations")
        assert inside.wait(60)
        second = pool.submit(app.test_client().get, "/second/recommendations")
        until(lambda: app.wsgi_app._waiting)
        go_on.set()
        assert second.result(60).text == "second"
        resting = pool.submit(first.result(60).close)
        with pytest.raises(TimeoutError):
            resting.result(0.1)
        if relief == "other work":
            app.test_client().get("/anything")
        resting.result(30)


def test_many_clients_each_get_their_own_list(home, bearer, start_server):
    plant(home)
    with httpx.Client(base_url=start_server().url, headers=bearer(), trust_env=False) as http:

        def genre_of_first(genre):
            reply = http.get(f"/api/v1/listeners/{genre}-1/recommendations", timeout=120)
            return reply.json()["items"][0]["station"].split("-")[0]

        asked = ["jazz", "folk", "techno"] * 100
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(genre_of_first, asked)) == asked
