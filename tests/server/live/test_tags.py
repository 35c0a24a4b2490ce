"""Looking tags up, inferring them, and saying how much is tagged."""

import itertools
import json
import time as real_time

import pytest

from graph.errors import SkywaveError
from profiles.decay import DAY, HOUR
from server.core import serving
from server.data import importing, tagging
from server.live import polling, sources
from server.live.base import Outcome

CONTACT = "admin@example.org"


def air(home, station, *artists):
    """Plays so close together that they weigh alike."""
    rows = [
        {"station": station, "artist": artist, "title": f"Tune {n}", "time": 1_700_000_000 + n}
        for n, artist in enumerate(artists)
    ]
    importing.add_rows(home, "plays", rows)


def accept(home, service, per_second=1000):
    sources.save(home, "musicbrainz", service.url, contact=CONTACT, per_second=per_second)


def test_the_most_played_are_looked_up_first_once_and_at_the_pace_allowed(home, musicbrainz, time):
    air(home, "s", "Rare", *["Often"] * 3, *["Known"] * 5)
    importing.add_rows(home, "tags", [{"artist": "Known", "tag": "pop"}])
    importing.add_rows(home, "listens", [{"listener": "ann", "artist": 'A "B" \\', "count": 2}])
    musicbrainz.artists = [("Often", {"rock": 1})]
    arrivals = []
    musicbrainz.before_request(lambda: arrivals.append(real_time.monotonic()))
    accept(home, musicbrainz, per_second=10)
    assert polling.poll(home, "musicbrainz") == Outcome("Artists looked up: 3. Tagged: 1.", False)
    assert musicbrainz.asked == ["Often", 'A "B" \\', "Rare"]
    assert min(b - a for a, b in itertools.pairwise(arrivals)) >= 0.1
    assert all(f"( {CONTACT} )" in call.headers["User-Agent"] for call in musicbrainz.calls)
    time.now += HOUR
    polling.poll(home, "musicbrainz")
    assert len(musicbrainz.calls) == 4
    time.now += 90 * DAY
    polling.poll(home, "musicbrainz")
    assert musicbrainz.asked[3:] == ['A "B" \\', "Rare"]


def test_only_the_genres_of_the_right_artist_are_kept(home, musicbrainz, stored):
    musicbrainz.artists = [
        ("Nova Tribute", {"pop": 90}),
        ("Nova", {"pop": 2}),
        ("NOVA", {"grunge": 9, "90s": 2, "american": 20, "jazz": 0, "hip hop": -3}),
        ("Twin", {"jazz": 3}),
        ("Twin", {"rock": 4}),
        ("夜", {"tokyo": 3}, "Yoru"),
    ]
    air(home, "s", "Nova", "Twin", "Yoru")
    importing.add_rows(home, "stations", [{"station": "s", "tags": "Tokyo"}])
    accept(home, musicbrainz)
    polling.poll(home, "musicbrainz")
    found = [(*names, float(w)) for *names, w in stored("tags", "artist", "tag", "weight")]
    assert found[1:] == [("Nova", "90s", 2), ("Nova", "grunge", 9), ("Yoru", "tokyo", 1.5)]


def test_a_failure_keeps_what_was_found_and_blocks_nobody(home, musicbrainz, stored):
    musicbrainz.artists = [(name, {"jazz": 1}) for name in "ABC"]
    musicbrainz.refusing = {"B": 400}
    air(home, "s", *"AAABBC")
    accept(home, musicbrainz)
    with pytest.raises(SkywaveError, match="answered 400"):
        polling.poll(home, "musicbrainz")
    polling.poll(home, "musicbrainz")
    assert (musicbrainz.asked, stored("tags", "artist")) == ([*"ABC"], [("A",), ("C",)])


def test_pausing_stops_the_names_at_once(home, musicbrainz):
    air(home, "s", *"AAB")
    accept(home, musicbrainz)

    def pause_after_one(step, share):
        sources.pause(home, "musicbrainz")

    assert not polling.poll(home, "musicbrainz", pause_after_one).unfinished
    assert musicbrainz.asked == ["A"]


def test_a_spotify_export_and_a_directory_give_a_fitting_list(skywave, musicbrainz, tmp_path):
    directory, export = tmp_path / "stations.csv", tmp_path / "StreamingHistory_music_0.json"
    directory.write_text("station,tags,votes\nhits,pop,900\nriff,rock,500\nswing,jazz;bebop,1\n")
    heard = [
        {"endTime": f"2024-01-05 1{n}:00", "artistName": artist, "trackName": f"Take {n}"}
        | {"msPlayed": 200_000}
        for n, artist in enumerate(["Horn", "Horn", "Keys", "Amp"])
    ]
    export.write_text(json.dumps(heard))
    skywave("import", directory)
    skywave("import", export, "--listener", "ann")

    def listed():
        lines = skywave("recommend", "ann", "--format", "csv").stdout.splitlines()[1:]
        return [line.split(",")[2] for line in lines]

    assert listed() == ["hits", "riff", "swing"]
    assert "sends their names" in skywave("tags", "listeners").stderr
    musicbrainz.artists = [("Horn", {"bebop": 3}), ("Keys", {"jazz": 5}), ("Amp", {"rock": 1})]
    skywave(
        "source", "add", "musicbrainz", musicbrainz.url, "--contact", CONTACT, "--per-second", 99
    )
    assert listed() == ["swing", "riff", "hits"]
    shown = skywave("tags", "listeners")
    assert (shown.stdout.split()[3:], shown.stderr) == (["ann", "100%", "0%"], "")


@pytest.fixture
def network(home):
    """Only two stations and one artist have tags."""
    stations = [{"station": "a", "tags": "jazz"}, {"station": "b", "tags": "metal"}]
    importing.add_rows(home, "stations", [*stations, {"station": "dark", "tags": "metal"}])
    importing.add_rows(home, "tags", [{"artist": "Known", "tag": "jazz"}])
    air(home, "a", "Known", "Horn", "Both", "Both")
    air(home, "b", "Axe", "Axe", "Axe", "Both")
    air(home, "new", "Horn", "Horn", "Horn", "Loner")
    listens = [{"listener": "ann", "artist": name} for name in ("Known", "Axe", "Loner", "Unaired")]
    importing.add_rows(home, "listens", [*listens, {"listener": "bo", "artist": "Axe"}])


def test_tags_spread_by_airtime_and_stay_apart_from_stated_ones(home, network):
    catalogue = serving.catalogue(home)
    inferred = {
        name: dict(catalogue.top_tags(catalogue.inferred_artist_tags, artist, 9))
        for artist, name in catalogue.artist_names.items()
    }
    both = pytest.approx({"jazz": 2 / 3, "metal": 1 / 3}, abs=1e-3)  # a half against a quarter
    assert inferred == {
        "Known": {},
        "Loner": {},
        "Horn": {"jazz": 1},
        "Axe": {"metal": 1},
        "Both": both,
    }
    assert tagging.leading_tags(catalogue, "new") == (["jazz"], True)
    assert tagging.leading_tags(catalogue, "a") == (["jazz"], False)
    assert catalogue.artist_tags.nnz == 1


def test_inferred_tags_lead_to_a_station_that_logs_no_plays(skywave, network):
    lines = skywave("recommend", "bo", "--format", "csv").stdout.splitlines()[1:3]
    assert {line.split(",")[2] for line in lines} == {"b", "dark"}


def test_coverage_is_the_share_of_airtime_or_of_taste(home, network):
    expected = {"a": (0.25, 0.75), "b": (0, 1), "new": (0, 0.75), "dark": (1, 0)}
    for key, shares in expected.items():
        assert tagging.of_station(home, key) == pytest.approx(shares, abs=1e-3)
    assert tagging.of_listener(home, "ann") == pytest.approx((0.25, 0.25))
    assert tagging.of_listener(home, "stranger") == (0, 0)
    assert tagging.listeners(home).rows() == [("bo", 0, 1), ("ann", 0.25, 0.25)]


def test_reasons_mark_inferred_tags(home, skywave, network):
    importing.add_rows(home, "listens", [{"listener": "cy", "artist": "Known"}])
    assert "Its artists suggest jazz (inferred)" in skywave("recommend", "cy").stdout
    assert "jazz (inferred)" in skywave("mix", "--artist", "Known").stdout
