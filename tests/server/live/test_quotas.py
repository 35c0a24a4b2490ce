"""What listeners and stations may post, with the quotas made small."""

import pytest

from server.live import quotas
from tests.server.sources.specimens import LISTEN


@pytest.fixture
def post(client, bearer):
    bearer(station="jazz")

    def post_(times, kind="listens", names=None, **sender):
        names = names or {"artist": "A", "title": "B"}
        rows = [{"station": "jazz", "time": 1_700_000_000 + 600 * n, **names} for n in times]
        rows = [row | {"listener": sender.get("listener", "guest")} for row in rows]
        return client.post(f"/api/v1/{kind}", json=rows, headers=bearer(**sender))

    return post_


@pytest.mark.both_engines
def test_a_listeners_rows_count_together_by_the_api_and_as_scrobbles(
    post, client, bearer, monkeypatch
):
    monkeypatch.setitem(quotas.MOST_ROWS, "listener", 5)

    def scrobble():
        body = {"listen_type": "single", "payload": [LISTEN]}
        return client.post("/1/submit-listens", json=body, headers=bearer(listener="ann"))

    assert post([0, 1], listener="ann").json["added"] == 2
    assert post([0, 1, 2], listener="ann").json["added"] == 1
    refused = post([3, 4, 5], listener="ann")
    assert (refused.status_code, refused.json["message"]) == (
        429,
        "A listener may post 5 rows in 30 days, so nothing was stored. Try again in 30 days.",
    )
    assert scrobble().status_code == 200
    assert post([3], listener="ann").json["added"] == 1
    assert scrobble().json["code"] == 503
    assert post(range(5), listener="bob").status_code == post(range(9)).status_code == 200


def test_a_stations_listens_and_plays_count_together(post, monkeypatch):
    monkeypatch.setitem(quotas.MOST_ROWS, "station", 3)
    assert post([0, 1], station="jazz").status_code == 200
    assert post([0, 1], "plays", station="jazz").status_code == 429
    assert post([0], "plays", station="jazz").status_code == 200


def test_only_new_names_count(post, monkeypatch):
    monkeypatch.setattr(quotas, "MOST_NAME_BYTES", 10)
    known = {"artist": "Zoë", "title": "Blue"}  # 8 bytes
    assert post([0, 1], names=known, listener="ann").status_code == 200
    assert post([2], names=known, listener="ann").status_code == 200
    assert post([3], names={"artist": "Abe"}, listener="ann").status_code == 429
    assert post([3], names={"artist": "Al"}, listener="ann").status_code == 200


def test_a_streams_title_counts_as_its_artist_and_title(home):
    names = quotas.names_in([{"stream_title": "Zoë - Blue"}, {"stream_title": "News"}, {}])
    assert quotas.new_name_bytes(home, names) == 8 + 4
