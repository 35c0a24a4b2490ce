import signal
import stat

import httpx
import pytest

from graph.errors import SkywaveError
from server.core.home import Home
from server.serve import serve


@pytest.mark.both_engines
def test_serves_privately_refuses_a_taken_port_and_stops_cleanly(home, start_server, bearer):
    server = start_server(jobs=True, workers=2)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=300) as http:
        assert http.get("/healthz").json() == http.get("/readyz").json() == {"status": "ok"}
        assert http.get("/api/v1/jobs/9", headers=bearer()).status_code == 404
    with pytest.raises(SkywaveError, match="Cannot listen"):
        serve(home, port=httpx.URL(server.url).port)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0
    assert [p for p in home.folder.rglob("*") if stat.S_IMODE(p.stat().st_mode) & 0o077] == []


def test_the_demo_serves_on_loopback_only(home):
    with pytest.raises(SkywaveError, match="loopback only"):
        serve(home, "0.0.0.0", 0, demo=True)


def test_each_home_keeps_a_secret_of_its_own(home, new_home):
    other = new_home()
    assert len(home.secret) == 32
    assert Home().secret == home.secret != other.secret
