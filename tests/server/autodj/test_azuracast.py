"""Against a stand-in that answers as AzuraCast's API does."""

import threading
import time
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner
from flask import Flask, request
from werkzeug.serving import make_server

from graph.errors import SkywaveError
from profiles.decay import MINUTE
from server import jobs
from server.autodj import azuracast, library
from server.commands import skywave
from server.core import clock
from server.live import azuracast_client, outbound, sources
from server.tracks import airplay

KEY = "0123abcd:secret"


class StandIn:
    def __init__(self):
        self.files = [
            {"path": f"pop/{n} + #{n}.mp3", "artist": f"Band {n}", "title": f"Tune {n}"}
            | {"album": None, "genre": "Pop", "length": 600}
            for n in range(30)
        ]
        self.playlist = {
            "id": 7,
            "source": "songs",
            "order": "sequential",
            "avoid_duplicates": False,
        }
        self.entries, self.history, self.queue, self.calls = ["old.mp3"], [], [], []
        self.failing = {}
        """By the end of a path, the statuses to answer with after doing the work."""
        app, base = Flask(__name__), "/api/station/main"

        @app.before_request
        def admit():
            self.calls.append(request.path)
            return None if request.headers.get("X-API-Key") == KEY else ({"code": 403}, 403)

        @app.after_request
        def fail(response):
            if statuses := self.failing.get(request.path.rpartition("/")[2]):
                response.status_code = statuses.pop()
                response.headers["Location"] = "/moved"
            return response

        @app.get(f"{base}/files")
        def files():
            size, page = int(request.args["per_page"]), int(request.args["page"])
            rows = self.files[(page - 1) * size : page * size]
            return {"page": page, "total_pages": -(-len(self.files) // size), "rows": rows}

        @app.get(f"{base}/history")
        def history():
            start, end = (
                datetime.fromisoformat(request.args[x]).timestamp() for x in ("start", "end")
            )
            return [play for play in self.history if start <= play["played_at"] <= end]

        @app.delete(f"{base}/playlist/7/empty")
        def empty():
            self.entries = []
            return {"success": True}

        @app.post(f"{base}/playlist/7/import")
        def append():
            lines = request.files["playlist_file"].read().decode().splitlines()
            paths, held = [x for x in lines if x[0] != "#"], {file["path"] for file in self.files}
            self.entries += [path for path in paths if path in held]
            return {
                "import_results": [{"path": p, "match": p if p in held else None} for p in paths]
            }

        @app.get("/slow")
        def slow():
            return (time.sleep(0.1) or "x" * 100 for _ in range(20))

        app.get(f"{base}/queue", endpoint="queue")(lambda: self.queue)
        app.get(f"{base}/playlist/7", endpoint="playlist")(lambda: self.playlist)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def artists(self):
        return [int(path[4:].split()[0]) for path in self.entries]


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(azuracast_client, "ROWS_PER_PAGE", 8)
    monkeypatch.setattr(azuracast_client, "FIRST_PAUSE_SECONDS", 0.01)
    stand_in = StandIn()
    threading.Thread(target=stand_in.server.serve_forever, args=[0.01], daemon=True).start()
    yield stand_in
    stand_in.server.shutdown()
    stand_in.server.server_close()


@pytest.fixture
def linked(home, add_tracks, remote):
    add_tracks("Gone - Not in AzuraCast")
    azuracast.connect(home, "jazz", remote.url, KEY, "main", 7)


def song(number):
    return {"artist": f"Band {number}", "title": f"Tune {number}"}


def test_the_playlist_carries_on_from_what_has_aired_and_is_cued(home, remote):
    now = clock.now() // 1000
    remote.history = [
        {"sh_id": n, "played_at": now - 60 - 600 * n, "duration": 600, "song": song(n)}
        for n in range(8)
    ]
    remote.queue = [{"song": song(8), "sent_to_autodj": True}]
    options = ["--remote-station", "main", "--playlist", "7", "--api-key", KEY]
    result = CliRunner().invoke(skywave, ["autodj", "azuracast", "jazz", remote.url, *options])
    assert result.stdout.endswith("30 new or changed, 0 removed. The playlist holds 72 tracks.\n")
    assert len(airplay.recent_plays(home, "jazz")) == 8
    order = [7, 6, 5, 4, 3, 2, 1, 0, 8, *remote.artists()]
    # Ten minutes each, and three hours between two airings of a title.
    assert len(order) == 81 and all(len(set(order[at : at + 18])) == 18 for at in range(64))


def test_the_job_keeps_the_schedule_and_the_library_in_step(home, linked, remote):
    jobs.enqueue(home, "azuracast_refresh")
    jobs.run_pending(home)
    assert library.size(home, "jazz") == 30 and len(remote.entries) == 72
    assert azuracast.due(home, clock.now() + 29 * MINUTE) == []
    assert azuracast.due(home, clock.now() + 30 * MINUTE) == ["jazz"]
    del remote.files[:5]
    with pytest.raises(SkywaveError, match="library will be read again"):
        azuracast.refresh(home, "jazz")
    azuracast.refresh(home, "jazz")
    assert library.size(home, "jazz") == 25 and len(remote.entries) == 72


def test_refreshes_go_on_when_the_clock_is_set_back_and_a_failure_shows(
    home, linked, remote, monkeypatch, client_as
):
    azuracast.refresh(home, "jazz")
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda by=timedelta(): now(by - timedelta(hours=2)))
    remote.failing = {"import": [403]}
    job = jobs.enqueue(home, "azuracast_refresh")
    jobs.run_pending(home)
    assert jobs.get(home, job.id).status == "failed"
    assert "jazz in AzuraCast is not being refilled" in client_as("admin").get("/admin").text


def test_a_lost_answer_does_not_double_the_playlist(home, linked, remote):
    remote.failing = {"import": [502], "files": [503, 429]}
    azuracast.refresh(home, "jazz")
    assert len(remote.entries) == 72


def test_a_failure_leaves_the_playlist_and_backs_off(home, linked, remote):
    for minutes in 1, 2, 4, 8, 15, 15:
        remote.failing = {"history": [500] * 3}
        with pytest.raises(SkywaveError, match="answered 500 for history"):
            azuracast.refresh(home, "jazz")
        tried = azuracast.link_of(home, "jazz").tried
        assert azuracast.due(home, tried + minutes * MINUTE - 1) == []
        assert azuracast.due(home, tried + minutes * MINUTE) == ["jazz"]
    assert remote.entries == ["old.mp3"]


def test_a_source_lends_its_key_at_its_own_address_only(home, remote):
    sources.save(home, "azuracast", f"{remote.url}/other", api_key=KEY)
    with pytest.raises(SkywaveError, match="Give an API key"):
        azuracast.connect(home, "jazz", remote.url, "", "main", 7)
    sources.save(home, "azuracast", remote.url, api_key=KEY)
    azuracast.connect(home, "jazz", remote.url, "", "main", 7)
    assert azuracast.link_of(home, "jazz").api_key == KEY


@pytest.mark.parametrize("change", [{"order": "shuffle"}, {"avoid_duplicates": True}])
def test_a_playlist_that_would_change_our_order_is_left_alone(home, linked, remote, change):
    remote.playlist |= change
    with pytest.raises(SkywaveError, match="sequential"):
        azuracast.refresh(home, "jazz")
    assert remote.entries == ["old.mp3"]


def test_the_key_goes_to_the_configured_address_alone(home, linked, remote, client_as):
    remote.failing = {"7": [302]}
    with pytest.raises(SkywaveError, match="redirects elsewhere"):
        azuracast.refresh(home, "jazz")
    assert "/moved" not in remote.calls
    with pytest.raises(SkywaveError, match="Give an API key"):
        azuracast.connect(home, "jazz", f"{remote.url}/other", "", "main", 7)
    with pytest.raises(SkywaveError, match="refused the key"):
        azuracast.connect(home, "jazz", remote.url, "wrong", "main", 7)
    page = client_as("admin").get("/studio/jazz/planner/playout").text
    assert "redirects elsewhere" in page and "secret" not in page


@pytest.mark.parametrize("address", ["", "radio", "file:///x", "http://a:b@c", "http://a:99999"])
def test_an_address_must_be_a_plain_web_address(address):
    with pytest.raises(SkywaveError, match="must look like"):
        outbound.checked_address(address)


@pytest.mark.parametrize(
    ("limit", "complaint"), [({"seconds": 0.35}, "in time"), ({"max_bytes": 150}, "more than 150")]
)
def test_an_answer_is_limited_in_time_and_size(remote, limit, complaint):
    service = outbound.Service("It", remote.url, {"X-API-Key": KEY}, attempts=1, **limit)
    with service, pytest.raises(outbound.ServiceError, match=complaint):
        service.get("slow")
