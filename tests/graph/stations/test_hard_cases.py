"""Cold starts, a lone household, boosting and drift."""

import pytest

from graph.stations.request import Request
from graph.store.writer import write
from profiles import adaptive
from profiles.decay import DAY, HOUR, MINUTE
from server.core import serving
from server.lab import reports, training
from server.stations import recommending
from server.stations.recommending import Context, Picks
from tests.networks import START, add_stations, genres, hear, items, listed, plant

NOW = START + 28 * DAY


def test_rank_order_centroid():
    assert adaptive.rank_order_centroid(3) == pytest.approx([11 / 18, 5 / 18, 2 / 18])


def test_signals_weigh_in_their_order(home):
    add_stations(home, **{f"{tag}-{n}": [tag] for tag in "abcdef" for n in (1, 2)})
    for tag, event in zip("fedba", ("favourite", "like", "listen", "skip", "dislike"), strict=True):
        hear(home, "ann", f"{tag}-1", event=event, time=START)
    assert [key[0] for key in listed(home, "ann", n=12) if key[-1] == "2"] == list("fedcba")


@pytest.mark.parametrize(
    "picks", [Picks(tags=["Folk"]), Picks(artists=["FOLK band 3"]), Picks(stations=["folk-1"])]
)
def test_a_new_listener_needs_one_pick(planted, picks):
    own = recommending.from_picks(planted, picks, Request(5))
    assert own.personal
    assert genres(item.station for item in own.items) == {"folk"}


def test_a_new_station_is_reached_and_shown_before_any_training(home):
    plant(home, size=20, plays=False)
    training.train(home)
    add_stations(home, **{"jazz-tagged": ["jazz"]})
    play = {"station": "metal-playing", "artist": "metal band 1", "title": "x", "time": NOW}
    write(home.database, "plays", [play])
    for listener, station in ("jazz-0", "jazz-tagged"), ("metal-0", "metal-playing"):
        assert listed(home, listener, mode="cold")[0] == station
        shown = {item.station: item.reason for item in items(home, listener)}
        assert shown[station].startswith("Just launched.")
    assert genres(listed(home, "folk-0")) == {"folk"}


def test_a_household_with_a_directory(home):
    rows = [
        ("own", "Blue Hour", ["jazz"], "NL", 10),
        ("loved", "Late Set", ["jazz"], "US", 50_000),
        ("obscure", "Cellar", ["jazz"], "US", 1),
        ("local", "Gracht", ["jazz"], "NL", 1),
        ("hinted", "Smooth Jazz Radio", [], "US", 1),
        ("huge", "Top Hits Radio", ["pop"], "US", 900_000),
        ("silent", "Radio One", [], "JP", 1),
    ]
    fields = "station", "name", "tags", "country", "votes"
    write(home.database, "stations", [dict(zip(fields, row, strict=True)) for row in rows])
    hear(home, "ann", "own", count=30)
    training.train(home)
    offered = {item.station: item.reason for item in items(home, "ann", mode="new")}
    assert set(list(offered)[:2]) == {"loved", "local"}
    assert list(offered)[2:] == ["obscure", "hinted", "huge", "silent"]
    assert offered["hinted"] == "Its name suggests jazz, which you like."
    assert listed(home, "stranger")[0] == "huge"
    abroad = Context(languages=("ja-JP",), country="JP")
    assert recommending.recommend(home, "stranger", Request(1), abroad).items[0].station == "silent"


def one_heavy_account(home):
    visits = [
        {"listener": "bot", "station": "boosted", "time": NOW - n * MINUTE} for n in range(10_000)
    ]
    write(home.database, "listens", visits)
    hear(home, "bot", "jazz-0", "jazz-1", "folk-0", time=NOW)
    return "heavy account"


def fifty_fresh_accounts(home):
    visits = [
        {"listener": f"bot{n}", "station": "boosted", "time": NOW - turn * HOUR}
        for n in range(50)
        for turn in range(5)
    ]
    write(home.database, "listens", visits)
    return "fresh accounts"


def two_hundred_tags(home):
    styles = [
        f"{genre}{style}"
        for genre in ("jazz", "metal", "folk", "techno")
        for style in ("", " style 0", " style 1", " style 2", " style 3")
    ]
    add_stations(home, boosted=[*styles, *(f"filler {n}" for n in range(180))])
    return "tag stuffing"


@pytest.mark.parametrize("boost", [one_heavy_account, fifty_fresh_accounts, two_hundred_tags])
def test_boosting_lifts_nothing_and_is_reported(home, boost):
    plant(home, size=20, plays=False)
    add_stations(home, boosted=["polka"])
    assert reports.suspicious(home) == []
    kind = boost(home)
    training.train(home)
    listeners = ["stranger", *(f"{g}-{n}" for g in ("jazz", "folk", "metal") for n in range(8))]
    for listener in listeners:
        assert "boosted" not in listed(home, listener) + listed(home, listener, mode="new")
    assert [(found.kind, found.station) for found in reports.suspicious(home)] == [
        (kind, "boosted")
    ]


def listen_daily(home, station, days):
    times = [START + day * DAY + hour * HOUR for day in days for hour in (8, 13, 19)]
    write(
        home.database,
        "listens",
        [{"listener": "ann", "station": station, "time": t} for t in times],
    )


def test_a_change_of_taste_is_followed_within_days(home):
    add_stations(home, j1=["jazz"], j2=["jazz"], m1=["metal"], m2=["metal"], a=["pop"])
    listen_daily(home, "j1", range(120))
    listen_daily(home, "m1", [120])
    assert listed(home, "ann", mode="new") == ["j2", "m2", "a"]
    listen_daily(home, "m1", range(121, 125))
    assert listed(home, "ann", mode="new") == ["m2", "j2", "a"]
    assert listed(home, "ann")[0] == "m1"


def test_one_like_after_a_year_away_does_not_erase_a_taste(home):
    add_stations(home, j1=["jazz"], j2=["jazz"], m1=["metal"], m2=["metal"], a=["pop"])
    listen_daily(home, "j1", range(30))
    hear(home, "ann", "m1", event="like", time=START + 400 * DAY)
    hear(home, "ann", "m1", time=START + 400 * DAY)
    assert set(listed(home, "ann", mode="new")[:2]) == {"j2", "m2"}
    scores = {item.station: item.score for item in items(home, "ann", mode="new")}
    assert scores["j2"] > 0.6 * scores["m2"]


def test_a_change_of_format_is_followed_within_days(home):
    write(home.database, "tags", [{"artist": tag, "tag": tag} for tag in ("jazz", "metal")])

    def leading_tag_after(artist, days):
        times = [START + day * DAY + hour * HOUR for day in days for hour in range(24)]
        write(
            home.database,
            "plays",
            [{"station": "s", "artist": artist, "title": "x", "time": t} for t in times],
        )
        catalogue = serving.catalogue(home)
        return catalogue.top_tags(catalogue.station_tags, 0, 1)[0][0]

    assert leading_tag_after("jazz", range(200)) == "jazz"
    assert leading_tag_after("metal", [200]) == "jazz"
    assert leading_tag_after("metal", range(201, 205)) == "metal"
