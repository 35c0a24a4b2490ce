import json
from collections import Counter
from datetime import UTC, date, datetime

import numpy as np
import pytest
from click.testing import CliRunner

from graph.errors import SkywaveError
from graph.store import lookup, writer
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from server.autodj import categories, filing, picking, programming, proposal
from server.commands import skywave
from server.core import clock

API = "/api/v1/stations/jazz"
MONDAY = int(datetime(2024, 2, 5, tzinfo=UTC).timestamp() * SECOND)


def run(*arguments):
    return CliRunner().invoke(skywave, arguments)


def air(home, plays):
    rows = [{"time": time, "artist": f"{name} Band", "title": name} for time, name in plays]
    writer.write(home.database, "plays", [row | {"station": "jazz"} for row in rows])


def category_by_title(home):
    return {file["title"]: file["category"] for file in categories.files(home, "jazz").items}


@pytest.fixture
def dj(client, bearer):
    client.environ_base["HTTP_AUTHORIZATION"] = bearer(station="jazz")["Authorization"]
    return lambda method, path, **options: client.open(
        API + path, method=method, csrf=False, **options
    )


@pytest.fixture
def hit_station(home, add_tracks):
    """Four songs an hour for two weeks. Six hits open the hours from 06 to 18, which gives each
    14 spins a week; 24 others take every half hour, 7 each; and 700 oldies go round."""
    plays, turns = [], Counter()
    for quarter in range(14 * 96):
        by_day = 6 <= quarter // 4 % 24 < 18
        kinds = {0: ("Hit", 6) if by_day else None, 2: ("Tip", 24)}
        kind, size = kinds.get(quarter % 4) or ("Old", 700)
        plays.append((MONDAY - 14 * DAY + quarter * 15 * MINUTE, f"{kind} {turns[kind] % size}"))
        turns[kind] += 1
    air(home, plays)
    add_tracks(*sorted({f"{name} Band - {name}" for _, name in plays}), seconds=900)


def test_the_log_gives_categories_and_clocks_that_a_plan_then_keeps(
    home, hit_station, add_tracks, dj
):
    found = dj("GET", "/proposal").json
    assert programming.of_station(home, "jazz").categories == ()
    spins = {each["name"]: each["spins"] for each in found["programming"]["categories"]}
    assert spins == {"heavy": 14, "medium": 7, "new": 7, "gold": None}
    assert {track["title"] for track in found["tracks"]["heavy"]} == {f"Hit {n}" for n in range(6)}
    assert (len(found["tracks"]["medium"]), found["plays"], found["days"]) == (24, 1344, 14)
    clocks = {each["name"]: each["slots"] for each in found["programming"]["clocks"]}
    assert sorted(clocks["Weekdays 06–18"]) == ["gold", "gold", "heavy", "medium"]
    assert clocks["Weekdays 06–18"][0] == "heavy"
    assert sorted(clocks["Weekdays 18–06"]) == ["gold", "gold", "gold", "medium"]

    proposal.accept(home, "jazz", MONDAY)
    named = {"tracks": [{"artist": "Nova", "title": "Fresh"}]}
    assert dj("POST", "/releases", json=named).json["lacking"] == named["tracks"]
    add_tracks("Nova - Fresh", seconds=900)
    picks = picking.plan(home, "jazz", minutes=7 * 24 * 60, start=MONDAY).picks
    plays = Counter(pick.song.title for pick in picks)
    assert all(abs(plays[f"Hit {n}"] - 14) <= 1 for n in range(6))
    assert all(abs(plays[title] - 7) <= 1 for title in ("Fresh", *(f"Tip {n}" for n in range(24))))
    assert not any(pick.relaxed for pick in picks)


@pytest.mark.both_engines
def test_accepting_again_keeps_what_staff_made_and_demotes_the_rest(home, hit_station):
    own = {
        "categories": [{"name": "local", "spins": 5}],
        "timed": [{"name": "N", "category": "news"}],
    }
    programming.change(home, "jazz", own)
    for name, category in ("Hit 0", "local"), ("Old 1", "heavy"), ("Old 2", "new"):
        assert run("autodj", "assign", "jazz", category, f"{name} Band - {name}").exit_code == 0
    assert "Accepted." in run("autodj", "propose", "jazz", "--accept").stdout
    held, stored = category_by_title(home), programming.of_station(home, "jazz")
    titles = "Hit 0", "Hit 1", "Old 1", "Old 2", "Old 3"
    assert [held[title] for title in titles] == ["local", "heavy", "gold", "new", "gold"]
    assert [each.name for each in stored.timed] == ["N"]
    assert [each.name for each in stored.categories] == ["heavy", "medium", "new", "local", "gold"]


def test_no_proposal_comes_from_a_short_log_a_shuffle_or_our_own_picks(home):
    drawn = np.random.default_rng(0).integers(0, 500, 21 * 96)
    plays = [(MONDAY - at * 15 * MINUTE, f"Tune {n}") for at, n in enumerate(drawn)]
    air(home, plays[:300])
    with pytest.raises(SkywaveError, match="needs 7 days"):
        proposal.propose(home, "jazz")
    air(home, plays)
    with pytest.raises(SkywaveError, match="favours no tracks"):
        proposal.propose(home, "jazz")
    with home.database.writing() as connection:
        station_id = lookup.station(connection, "jazz").id
        picking.mark_hours(connection, station_id, MONDAY - 20 * DAY, MONDAY)
    with pytest.raises(SkywaveError, match="needs 7 days"):
        proposal.propose(home, "jazz")


def test_an_imported_library_has_categories_by_column_and_by_name(home, tmp_path):
    rows = {
        "Ana,Blue,200,Heavy Rotation": "heavy",
        "Bo,Red,200,A": "a",
        "Cy,Green,200,": "music",
        "Dire Straits,News,250,": "music",
        "Acme,Spring sale,30,COMMERCIALS": "advert",
        ",Top of the hour,5,Station IDs": "id",
        "Jazz FM,Jingle 1,7,": "jingle",
        "Acme,Sponsor spot,,": "advert",
        ",News,120,": "news",
        "Di,Jingle 2,7,Music": "music",
    }
    file = tmp_path / "library.csv"
    lines = (f"/m/{n}.mp3,{row}\n" for n, row in enumerate(rows))
    file.write_text("path,artist,title,seconds,Category\n" + "".join(lines))
    said = run("import", str(file), "--station", "jazz")
    assert said.exit_code == 0 and "not used" not in said.output
    held = sorted((file["path"], file["category"]) for file in categories.files(home, "jazz").items)
    assert [category for _, category in held] == list(rows.values())


@pytest.mark.both_engines
def test_a_folder_or_a_playlist_fills_a_category(home, add_tracks, tmp_path):
    def add(title, folder):
        add_tracks({"artist": f"{title} Band", "title": title, "path": f"{folder}{title}.mp3"})

    for title, folder in ("A", "/m/Hits/"), ("B", "/m/Old Hits/"), ("C", "/m/Bits/"), ("D", "/m/"):
        add(title, folder)
    assert run("autodj", "assign", "jazz", "heavy", "--folder", "Hits/").stdout == "Assigned: 1.\n"
    assert filing.assign_folder(home, "jazz", "/m/Bits", "jingle") == 1
    add("E", "D:\\Hits\\")
    (tmp_path / "gold.m3u").write_text("#EXTM3U\n/m/D.mp3\n/m/Gone.mp3\n")
    said = run("autodj", "assign", "jazz", "gold", "--playlist", str(tmp_path / "gold.m3u"))
    assert "Gone" in said.stderr
    wanted = {"A": "heavy", "B": "music", "C": "jingle", "D": "gold", "E": "heavy"}
    assert category_by_title(home) == wanted
    air(home, [(clock.now() - n * DAY - HOUR, "A") for n in range(9)])
    assert filing.summary(home, "jazz") == [
        ("gold", 1, None, 0),
        ("heavy", 2, None, 3.5),
        ("music", 1, None, 0),
        ("jingle", 1, None, None),
    ]
    filing.assign_folder(home, "jazz", "Hits", None)
    assert category_by_title(home) == wanted | {"A": "music", "E": "music"}
    assert "no folder" in run("autodj", "assign", "jazz", "gold", "--folder", "Hit").stderr


def test_a_folders_category_leaves_what_is_not_a_song_as_it_is(home, add_tracks):
    add_tracks(*({"artist": t, "title": t, "path": f"/m/Hits/{t}.mp3"} for t in "AB"))
    categories.correct(home, "jazz", ["/m/Hits/B.mp3"], "advert")
    for back in None, "music":
        assert filing.assign_folder(home, "jazz", "Hits", "heavy") == 1
        filing.assign_folder(home, "jazz", "Hits", back)
        assert category_by_title(home) == {"A": "music", "B": "advert"}
    filing.assign_folder(home, "jazz", "Hits", "jingle")
    assert "in music first" in run("autodj", "assign", "jazz", "heavy", "--folder", "Hits").stderr
    assert [filing.assign_folder(home, "jazz", "Hits", to) for to in ("music", "heavy")] == [2, 2]


def test_dates_hold_on_the_stations_calendar(home, add_tracks, dj):
    add_tracks("Ana - Blue", "Bo - Red")
    writer.write(home.database, "stations", [{"station": "jazz", "timezone": "Asia/Tokyo"}])
    assert run("autodj", "dates", "jazz", "Ana - Blue", "--from", "2024-02-06").exit_code == 0
    until = {"tracks": [{"artist": "Bo", "title": "Red"}], "last_day": "2024-02-05"}
    assert dj("PUT", "/dates", json=until).status_code == 204
    midnight = MONDAY + 15 * HOUR
    picks = picking.plan(home, "jazz", 4, start=midnight - 400 * SECOND).picks
    assert [pick.song.title for pick in picks] == ["Red", "Red", "Blue", "Blue"]
    with pytest.raises(SkywaveError, match="before the first"):
        categories.set_dates(home, "jazz", date(2024, 2, 2), date(2024, 2, 1), [("Bo", "Red")])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"clocks": [{"name": "Day", "slots": ["heavy"]}]}, "not among the categories"),
        ({"clocks": [{"name": "Day", "slots": ["jingle"]}]}, "needs a slot for music"),
        ({"categories": [{"name": "heavy", "spins": 500}]}, "less than or equal to 168"),
        ({"timed": [{"name": "News", "path": "/none.mp3"}]}, "no file"),
        ({"timed": [{"name": "News", "category": "news", "minutes": [60]}]}, "minutes 1"),
    ],
)
def test_a_faulty_programming_is_refused_in_words(add_tracks, dj, changes, said):
    add_tracks("Ana - Blue")
    answer = dj("PATCH", "/programming", json=changes)
    assert answer.status_code in (400, 404) and said in answer.text
    assert said in run("autodj", "programming", "jazz", json.dumps(changes)).stderr
    assert not any(dj("GET", "/programming").json.values())


def test_hand_outs_one_ahead_follow_the_clock_and_reach_the_news(home, sixty, add_tracks):
    add_tracks(
        {"artist": "Jazz FM", "title": "Sting", "seconds": 6, "category": "jingle"},
        {"artist": "Jazz FM", "title": "Bulletin", "seconds": 120, "category": "news"},
    )
    clocks = [{"name": "All day", "slots": ["music", "music", "jingle"]}]
    programming.change(
        home, "jazz", {"clocks": clocks, "timed": [{"name": "N", "category": "news"}]}
    )
    now, aired = MONDAY + 30 * MINUTE, []
    pick = picking.hand_out_next(home, "jazz", now)
    while now < MONDAY + 75 * MINUTE:
        if pick.song.is_music:
            play = {"station": "jazz", "time": now, "artist": pick.song.artist}
            writer.write(home.database, "plays", [play | {"title": pick.song.title}])
        aired.append((now, pick.song.category))
        pick, now = picking.hand_out_next(home, "jazz", now), now + pick.song.length
    [news] = [at for at, (_, category) in enumerate(aired) if category == "news"]
    assert abs(aired[news][0] - MONDAY - HOUR) <= 10 * SECOND
    assert [category for _, category in aired[news + 1 :]][:4] == [
        "music",
        "music",
        "jingle",
        "music",
    ]
