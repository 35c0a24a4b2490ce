"""A made-up network with planted answers: jazz and metal never meet."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from graph import modelfiles
from graph.errors import NotFoundError, SkywaveError
from graph.store import writer
from graph.tracks import models, neighbours
from graph.tracks.trained import TrackModel
from profiles.identity import Name
from server.commands import skywave
from server.core.home import Home
from server.core.models import TRACKS
from server.data import merging
from server.tracks import forecasting, track_model
from server.tracks.forecasting import Seeds

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
START = 1_704_067_200_000  # 2024-01-01T00:00:00Z
SIZE, PLAYS, PACE = 37, 1500, 7 * MINUTE
END = START + PLAYS * PACE


def song(genre, number):
    return f"{genre} band {number % SIZE // 2}", f"{genre} song {number % SIZE}"


def play(station, time, named):
    return {"station": station, "time": time, "artist": named[0], "title": named[1]}


def loop(genre, count=PLAYS):
    """The station plays every fifth song of its own, round and round."""
    return [play(genre, START + place * PACE, song(genre, 5 * place)) for place in range(count)]


def fill(home):
    genres = "jazz", "metal"
    writer.write(home.database, "plays", [row for genre in genres for row in loop(genre)])
    tags = [{"artist": song(genre, n)[0], "tag": genre} for genre in genres for n in range(SIZE)]
    unaired = {"artist": "Newcomer", "title": "Debut", "tag": "jazz"}
    writer.write(home.database, "tags", [*tags, unaired])
    listens = [
        {"listener": f"{genre} fan {fan}", "time": START + place * PACE}
        | dict(zip(("artist", "title"), song(genre, fan + place % 12), strict=True))
        for genre in genres
        for fan in range(10)
        for place in range(40)
    ]
    secret = {"listener": "shy", "artist": song("jazz", 0)[0], "title": "Private demo"}
    writer.write(home.database, "listens", [*listens, secret])
    return home


@pytest.fixture(scope="module")
def network(new_home):
    """Trained, and only read."""
    home = fill(new_home())
    forecasting.train(home)
    return home


def ids(home, *named):
    return forecasting.track_ids(home, named)


def titles(items):
    return [item.title for item in items]


def check_list(items, n):
    assert 0 < len(items) <= n
    assert len({item.track_id for item in items}) == len(items)
    for item in items:
        assert item.score == pytest.approx(sum(item.parts.values()))
        assert np.isfinite(item.score)
        assert item.reason.endswith(".")


# The contract of every registered model


@pytest.mark.parametrize("name", models.NEXT_TRACK)
def test_every_next_track_model(network, home, name):
    items = forecasting.forecast(network, "jazz", 10, END, model=name)
    check_list(items, 10)
    assert [item.score for item in items] == pytest.approx(
        sorted((item.score for item in items), reverse=True)
    )
    assert not any("metal" in title for title in titles(items))
    assert items == forecasting.forecast(Home(network.settings), "jazz", 10, END, model=name)
    assert forecasting.forecast(network, "jazz", 10, START, model=name) == []
    if name in ("fusion", "markov", "rules"):
        assert items[0].title == song("jazz", 5 * PLAYS)[1]
    writer.write(home.database, "plays", loop("jazz", 1))
    assert len(forecasting.forecast(home, "jazz", 1000, END, model=name)) <= 1


@pytest.mark.parametrize("name", models.MIX)
@pytest.mark.parametrize("kind", ["tracks", "artists", "tags"])
def test_every_mix_model(network, name, kind):
    seed, liked, skipped = ids(network, *(song("jazz", number) for number in (0, 9, 20)))
    seeds = Seeds(**{kind: {"tracks": [seed], "artists": ["JAZZ BAND 3"], "tags": ["Jazz"]}[kind]})
    items = forecasting.mix(network, seeds, 20, [liked], [skipped], name)
    check_list(items, 20)
    assert len(items) == 20
    assert not any("metal" in title for title in titles(items))
    assert not {*seeds.tracks, liked, skipped} & {item.track_id for item in items}
    assert all(len({item.artist for item in items[at : at + 5]}) == 5 for at in range(16))
    assert items == forecasting.mix(Home(network.settings), seeds, 20, [liked], [skipped], name)
    everything = titles(forecasting.mix(network, seeds, 1000, method=name))
    assert "Debut" in everything
    assert "Private demo" not in everything


@pytest.mark.parametrize("name", models.NEXT_ARTIST)
def test_every_next_artist_model(network, name):
    items = forecasting.next_artists(network, "metal fan 3", 4, name)
    assert len({item.artist for item in items}) == 4
    assert name == "popular" or all("metal" in item.artist for item in items)
    assert items == forecasting.next_artists(Home(network.settings), "metal fan 3", 4, name)
    assert forecasting.next_artists(network, "stranger", 4, name) == []


def test_every_model_runs_untrained(home):
    fill(home)
    for name in models.NEXT_TRACK:
        check_list(forecasting.forecast(home, "jazz", 5, END, model=name), 5)
    for name in models.MIX:
        check_list(forecasting.mix(home, Seeds(tags=["jazz"]), 5, method=name), 5)
    answering = {
        name for name in models.NEXT_ARTIST if forecasting.next_artists(home, "jazz fan 1", 5, name)
    }
    assert answering == {"recent", "own", "hmm", "mixture-hmm"}
    assert forecasting.forecast(home, "jazz", 1, END)[0].title == song("jazz", 5 * PLAYS)[1]


# Forecasts


def test_transition_baselines_count_as_their_papers_do(home):
    rows = [play("x", START + at * PACE, ("X", title)) for at, title in enumerate("abacaba")]
    writer.write(home.database, "plays", rows)

    def scores(model):
        return {
            item.title: item.score for item in forecasting.forecast(home, "x", 9, END, model=model)
        }

    assert scores("markov") == pytest.approx({"b": 2 / 3, "c": 1 / 3})
    b, c = 1 + 1 / 5 + 1 / 3 + 1, 1 / 3 + 1
    assert scores("rules") == pytest.approx({"b": b / (b + c), "c": c / (b + c)})
    assert scores("adjacent") == pytest.approx({"b": 8 / 12, "c": 4 / 12})


def test_a_worker_that_followed_every_change_agrees_with_a_new_one(home):
    rows = loop("jazz")
    late = rows.pop(-9), rows.pop(30)
    writer.write(home.database, "plays", rows)
    other = Home(home.settings)
    changes = [
        lambda: writer.write(other.database, "plays", [play("jazz", END, song("jazz", 3))]),
        lambda: writer.write(other.database, "plays", late[:1]),
        lambda: writer.write(other.database, "plays", late[1:]),
        lambda: writer.write(
            other.database, "plays", [play("jazz", END, song("jazz", 8)) | {"in_set": True}]
        ),
        lambda: merging.merge(other, "track", Name(*song("jazz", 1)), Name(*song("jazz", 2))),
        lambda: writer.write(
            other.database, "stations", [{"station": "jazz", "timezone": "Asia/Kolkata"}]
        ),
        lambda: forecasting.train(other),
    ]

    def seen(worker):
        plays = forecasting.planner(worker, "jazz").timeline.plays.tolist()
        return plays, forecasting.forecast(worker, "jazz", 99, END + PACE)

    before = seen(home)
    for number, change in enumerate(changes):
        change()
        after = seen(home)
        assert after != before, number
        assert after == seen(Home(home.settings)), number
        before = after


def test_plays_at_or_after_the_moment_do_not_count(home):
    writer.write(home.database, "plays", loop("jazz", 200))
    at = START + 200 * PACE
    before = forecasting.forecast(home, "jazz", 99, at)
    writer.write(
        home.database,
        "plays",
        [play("jazz", at + days * DAY, ("New", "One")) for days in (0, 1, 400)],
    )
    assert forecasting.forecast(home, "jazz", 99, at) == before
    assert titles(forecasting.forecast(home, "jazz", 99, at + 401 * DAY)) == ["One"]


def test_training_learns_a_rotation_that_the_rules_of_thumb_get_wrong(home):
    """This station plays each artist's two songs back to back, in either order."""
    random = np.random.default_rng(0)
    pairs = [
        (artist, side ^ flip)
        for artist, flip in random.integers(0, [60, 2], (1500, 2))
        for side in (0, 1)
    ]
    rows = [
        play("x", START + at * PACE, (f"Band {artist}", f"Side {side}"))
        for at, (artist, side) in enumerate(pairs)
    ]
    writer.write(home.database, "plays", rows[:-100])

    def hits():
        firsts = (forecasting.forecast(home, "x", 1, row["time"])[0] for row in rows[-99::2])
        return sum(
            (item.artist, item.title) == (row["artist"], row["title"])
            for item, row in zip(firsts, rows[-99::2], strict=True)
        )

    forecasting.train(home)
    writer.write(home.database, "plays", rows[-100:])
    assert hits() >= 45
    shutil.rmtree(TRACKS.folder(home))
    assert hits() <= 10


def test_a_plan_counts_as_if_it_had_aired_and_stays_its_own(network):
    before = forecasting.forecast(network, "jazz", 5, END)
    plan = forecasting.planner(network, "jazz", END)
    for step in range(40):
        best = plan.known[np.argmax(plan.score(plan.known, END + step * PACE).total)]
        assert [best] == ids(network, song("jazz", 5 * (PLAYS + step)))
        plan.append(best, END + step * PACE)
    planned = forecasting.forecast(network, "jazz", 1, END + PACE, [(before[0].track_id, END)])
    assert titles(planned) == [song("jazz", 5 * (PLAYS + 1))[1]]
    assert forecasting.forecast(network, "jazz", 5, END) == before


def test_a_planner_scores_tracks_that_never_aired(home):
    fill(home)
    plan, unaired = (
        forecasting.planner(home, "jazz", END),
        np.array(ids(home, song("metal", 0), song("metal", 9))),
    )
    plan.append(ids(home, song("metal", 1))[0], END)
    scores = plan.score(unaired, END + PACE)
    assert scores.total == pytest.approx(sum(scores.parts.values()))
    assert scores.parts["artist"][0] < scores.parts["artist"][1] - 3
    assert "not aired" in plan.reason(unaired[0], END)
    assert forecasting.planner(home, "jazz", START).score(unaired, START).total.tolist() == [0, 0]


def test_a_reason_states_the_tracks_record(network):
    reason = forecasting.forecast(network, "jazz", 1, END)[0].reason
    assert reason == (
        "38 plays in the last week; last aired 4 hours ago; due, as it airs about every 4 hours; "
        "has followed the last track before."
    )


def test_a_forecast_names_a_track_as_the_station_last_did(home):
    spelled = ("Santana", "Smooth"), ("Santana feat. Rob Thomas", "Smooth (Radio Edit)")
    writer.write(
        home.database,
        "plays",
        [play("x", START + at * HOUR, named) for at, named in enumerate(spelled)],
    )
    for at, named in (START + HOUR, spelled[0]), (END, spelled[1]):
        assert [(item.artist, item.title) for item in forecasting.forecast(home, "x", 9, at)] == [
            named
        ]


def test_training_an_empty_home_writes_nothing(home):
    forecasting.train(home)
    assert not list(home.models.rglob("*.npy"))


def test_training_on_one_play_or_one_listen(home):
    writer.write(home.database, "listens", [{"listener": "ann", "artist": "A", "time": START}])
    forecasting.train(home)
    assert forecasting.next_artists(home, "ann", 5, "shared-hmm")[0].artist == "A"
    writer.write(home.database, "plays", loop("jazz", 1))
    forecasting.train(home)
    assert titles(forecasting.forecast(home, "jazz", 5, END)) == ["jazz song 0"]


# Mixes


def test_rocchio_and_the_gaussian_process_by_hand(home):
    """Untrained, the kernel of two tracks with one tag is .5, and of a track with itself .6."""
    tags = {"a": "jazz", "b": "jazz", "c": "funk", "d": "jazz", "e": "funk"}
    writer.write(
        home.database, "tags", [{"artist": k, "title": k, "tag": tag} for k, tag in tags.items()]
    )
    a, b, c = ids(home, *zip("abc", "abc", strict=True))

    def scores(method, *tracks):
        return {
            item.title: item.score
            for item in forecasting.mix(home, Seeds(tracks[0]), 9, *tracks[1:], method=method)
        }

    assert scores("rocchio", [a], [c], [b]) == pytest.approx({"d": 0.85 * 0.5, "e": 0.75 * 0.5})
    assert scores("gp", [a, b, c]) == pytest.approx({"d": 2 * 0.5 / (4.6 + 0.5), "e": 0.5 / 4.6})
    assert scores("pca", [a, b]) == pytest.approx({"d": (0.5 / 1.1) ** 0.5})


def test_the_kernel_learns_to_trust_the_tags_only_where_they_tell(home):
    random = np.random.default_rng(0)
    rows = [
        play(genre, START + at * PACE, (f"{genre} {number}", "Song"))
        for genre in ("jazz", "metal")
        for at, number in enumerate(random.integers(0, 100, PLAYS))
    ]
    writer.write(home.database, "plays", rows)
    names = sorted({row["artist"] for row in rows})
    writer.write(
        home.database,
        "tags",
        [{"artist": name, "tag": f"noise {random.integers(4)}"} for name in names],
    )
    forecasting.train(home)
    kernel = track_model.load(home).kernel
    assert sum(kernel["company"]) > 0.8
    assert all(
        "jazz" in item.artist
        for item in forecasting.similar_tracks(home, *ids(home, ("jazz 1", "Song")), 20)
    )


def test_the_index_finds_the_exact_neighbours_and_tracks_added_since(home, monkeypatch):
    rows = [{"artist": f"Band {n}", "title": "Song", "tag": f"genre {n % 40}"} for n in range(2000)]
    writer.write(home.database, "tags", rows)
    writer.write(home.database, "plays", loop("jazz", 2))
    forecasting.train(home)
    [seed] = ids(home, ("Band 7", "Song"))
    exact = forecasting.similar_tracks(home, seed, 99)
    monkeypatch.setattr(neighbours, "LEAST_TRACKS", 1000)
    monkeypatch.setattr(neighbours, "SHORTLIST", 200)
    monkeypatch.setattr(neighbours, "CELL_SIZE", 50)
    monkeypatch.setattr(neighbours, "CELLS_SEARCHED", 10)  # of 40
    forecasting.train(home)
    space = track_model.space(home)
    assert (
        len(
            track_model.load(home).shortlist(space, space.of_tracks(np.array([seed])), space.public)
        )
        == 200
    )
    assert len(exact) == 49
    assert forecasting.similar_tracks(home, seed, 99) == exact
    writer.write(home.database, "tags", [{"artist": "Late", "title": "Arrival", "tag": "genre 7"}])
    assert "Arrival" in titles(forecasting.similar_tracks(home, seed, 99))


def test_a_model_with_the_first_releases_index_serves_by_exact_scoring(network, tmp_path):
    fitted, space = track_model.load(network), track_model.space(network)
    fitted.save(tmp_path)
    saved = modelfiles.load(tmp_path)
    index = {
        "index.packed": np.frombuffer(b"IwSq" + bytes(60), np.uint8),
        "index.projection": np.zeros((space.catalogue.tag_count, 64), np.float32),
        "index.track_ids": space.public,
    }
    modelfiles.save(tmp_path, saved.facts, saved.arrays | index)
    loaded, many = modelfiles.load(tmp_path, TrackModel.restore), np.arange(neighbours.LEAST_TRACKS)
    assert loaded.factors.any() and np.array_equal(loaded.factors, fitted.factors)
    assert np.array_equal(loaded.shortlist(space, space.of_tracks(space.public[:1]), many), many)


def test_a_mix_keeps_to_the_given_tracks_and_refuses_what_it_cannot_do(network):
    among = ids(network, song("jazz", 1), song("jazz", 8))
    items = forecasting.mix(network, Seeds(tags=["jazz"]), 9, among=np.array(among))
    assert sorted(item.track_id for item in items) == sorted(among)
    assert items[0].reason == "Shares the tag jazz."
    for name in models.MIX:
        assert (
            forecasting.mix(network, Seeds(tags=["jazz"]), 9, method=name, among=np.array([])) == []
        )
    with pytest.raises(NotFoundError):
        forecasting.mix(network, Seeds([10**9], ["Nobody"], ["nothing"]), 9, skipped=among)
    with pytest.raises(SkywaveError, match="at most 50"):
        forecasting.mix(network, Seeds(tags=["jazz"] * 51), 9)


# Interfaces


@pytest.fixture
def run(network, monkeypatch):
    monkeypatch.setenv("SKYWAVE_HOME", str(network.folder))
    monkeypatch.setenv("SKYWAVE_DATABASE_URL", network.settings.database_url or "")
    return lambda *words: CliRunner().invoke(skywave, words)


def test_commands(run):
    table = run(
        "forecast", "jazz", "-n", "1", "--at", str(END), "--model", "markov", "--format", "csv"
    )
    assert table.stdout.splitlines()[1].startswith("1,jazz band 13,jazz song 26,")
    assert "metal band" in run("forecast", "--listener", "metal fan 1", "--model", "hmm").stdout
    similar = run("mix", "--similar", "--track", *song("jazz", 0), "-n", "3", "--format", "json")
    assert len(json.loads(similar.stdout)["items"]) == 3
    assert "metal song" in run("mix", "--tag", "metal", "--skip", *song("metal", 0)).stdout
    assert (
        run("forecast", "jazz", "--at", "2020-01-01", "--format", "csv").stdout
        == "rank,artist,title,score,reason\n"
    )
    for words, message in (
        (["forecast", "jazz", "--model", "oracle"], "Choose from: fusion"),
        (["forecast", "polka"], "no station 'polka'"),
        (["mix", "--track", "No", "Such"], "no track 'Such' by 'No'"),
    ):
        result = run(*words)
        assert result.exit_code == 1
        assert message in result.stderr


def test_evaluation_replays_hidden_plays(run):
    result = run(
        "evaluate", "--protocol", "next-track", "--model", "fusion", "--model", "rotation", "--json"
    )
    result = json.loads(result.stdout)
    assert result["counts"]["mrr@20"] == 2 * PLAYS // 5
    assert result["models"]["fusion"]["mrr@20"]["mean"] == 1
    # The song that is next in a loop is the one whose plays have faded most.
    assert result["models"]["rotation"]["hit-rate@20"]["mean"] < 0.05


def test_evaluation_needs_plays(home):
    result = CliRunner().invoke(skywave, ["evaluate", "--protocol", "next-track"])
    assert "No station has plays to evaluate on: import plays." in result.stderr


def test_routes(home, client, bearer):
    fill(home)
    writer.write(home.database, "stations", [{"station": "jazz", "timezone": "Asia/Tokyo"}])
    dj, fan, url = (
        bearer(station="jazz"),
        bearer(listener="jazz fan 1"),
        "/api/v1/stations/jazz/forecast",
    )

    def first(at):
        return client.get(url, query_string={"at": at, "model": "markov"}, headers=dj).json[
            "items"
        ][0]["title"]

    assert first("2024-01-08T07:00:00Z") == first("2024-01-08 16:00") == "jazz song 26"
    assert first("2024-01-08 15:50") == "jazz song 21"
    posted = play("jazz", "2024-01-08T06:59:00Z", song("jazz", 0))
    client.post("/api/v1/plays", json=[posted], headers=dj)
    assert first("2024-01-08T07:00:00Z") == "jazz song 5"
    assert len(client.get(url, headers=dj).json["items"]) == 20
    for query in "n=0", "at=soon", "at=9999-12-31T23:59:59Z", "model=oracle":
        assert client.get(f"{url}?{query}", headers=dj).status_code == 400
    assert client.get(url, headers=fan).status_code == 403

    artists = client.get("/api/v1/listeners/jazz fan 1/next-artists?n=1", headers=fan)
    assert artists.json["items"][0]["artist"] == "jazz band 2"
    assert client.get("/api/v1/listeners/shy/next-artists", headers=fan).status_code == 403

    track = dict(zip(("artist", "title"), song("jazz", 0), strict=True))
    similar = client.get("/api/v1/tracks/similar", query_string=track, headers=fan)
    assert similar.json["items"][0]["title"] == "jazz song 1"
    mix = client.post(
        "/api/v1/mixes", json={"tracks": [track], "model": "walk", "n": 3}, headers=fan
    )
    assert len(mix.json["items"]) == 3
    assert client.post("/api/v1/mixes", json={}, headers=fan).status_code == 404


def test_no_model_names_an_artist_whom_only_a_housemate_hears(home):
    heard = {"ann": ["Shared"], "bob": ["Shared", "Secret", "Aired", "Known"]}
    heard |= {f"fan {n}": ["Known"] for n in range(4)}
    rows = [{"listener": key, "artist": name} for key, own in heard.items() for name in own] * 3
    writer.write(
        home.database, "listens", [row | {"time": END + n * PACE} for n, row in enumerate(rows)]
    )
    writer.write(
        home.database, "plays", [{"station": "fm", "artist": "Aired", "title": "A", "time": END}]
    )
    forecasting.train(home)
    lists = (forecasting.next_artists(home, "ann", 10, name) for name in models.NEXT_ARTIST)
    assert {item.artist for items in lists for item in items} == {"Shared", "Aired", "Known"}
