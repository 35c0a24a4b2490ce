import itertools
import math

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from graph.records import Event
from graph.store import merges, rebuild, writer
from graph.store.export import dump
from graph.store.tables import metadata
from profiles.decay import HALF_LIVES
from profiles.identity import Name
from server.commands import skywave

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
NOON = 1_704_110_400_000  # 2024-01-01T12:00:00Z

_KEYS = {
    "listener": "(SELECT key FROM listeners WHERE id = listener_id)",
    "station": "(SELECT key FROM stations WHERE id = station_id)",
    "tag": "(SELECT name FROM tags WHERE id = tag_id)",
    "track": "(SELECT a.name || '/' || t.title FROM tracks t JOIN artists a ON a.id = t.artist_id"
    " WHERE t.id = track_id)",
}
VIEWS = [
    ("listener", "station"),
    ("listener", "track"),
    ("listener", "tag"),
    ("station", "track"),
    ("station", "tag"),
    ("track", "tag"),
]


def query(database, sql):
    with database.reading() as connection:
        return connection.execute(text(sql)).all()


def view(database, one, other):
    rows = query(database, f"SELECT {_KEYS[one]}, {_KEYS[other]}, weight FROM edge_{one}_{other}")
    return {(first, second): weight for first, second, weight in rows}


def edge(database, table="listener_stations"):
    (row,) = query(database, f"SELECT * FROM {table}")
    return row


def visit(time=NOON, **more):
    return {"listener": "u", "station": "s", "time": time, **more}


def play(title, time=NOON, **more):
    return {"station": "s", "artist": "Ana", "title": title, "time": time, **more}


def heard(time=NOON, **more):
    return {"listener": "u", "artist": "Ana", "title": "Blue", "time": time, **more}


def test_two_visits_are_one_edge_that_fades(database):
    rows = [visit(), visit(NOON + 3 * DAY)]
    assert writer.write(database, "listens", rows) == (2, 0)
    assert writer.write(database, "listens", rows) == (0, 2)
    found = edge(database)
    assert (found.listens, found.first_time, found.last_time) == (2, NOON, NOON + 3 * DAY)
    for name, half_life in HALF_LIVES.items():
        assert getattr(found, name) == pytest.approx(1 + 0.5 ** (3 * DAY / half_life))


def test_a_dry_run_counts_and_stores_nothing(database):
    assert writer.write(database, "listens", [visit(), visit()], dry_run=True) == (1, 1)
    assert query(database, "SELECT * FROM listeners") == []


def test_undated_counts_take_the_maximum_then_add_up_across_spellings(database):
    for artist, count in ("Björk", 5), ("Björk", 7), ("Björk", 6), ("BJORK", 2):
        writer.write(database, "listens", [{"listener": "u", "artist": artist, "count": count}])
    assert view(database, "listener", "track") == {("u", "Björk/"): 9}


@pytest.mark.parametrize(
    ("events", "stance"),
    [
        ("like", (1, 0, 0)),
        ("like unlike", (0, 0, 0)),
        ("unlike like", (1, 0, 0)),
        ("like favourite dislike", (0, 0, 1)),
        ("dislike favourite", (0, 1, 0)),
        ("like dislike undislike", (1, 0, 0)),
        ("favourite unfavourite", (0, 0, 0)),
    ],
)
def test_the_latest_feedback_wins_even_if_it_arrives_first(database, events, stance):
    for at, event in reversed(list(enumerate(events.split()))):
        writer.write(database, "listens", [visit(NOON + at, event=event)])
    found = edge(database)
    assert (found.liked, found.favourite, found.disliked, found.listens) == (*stance, 0)


@pytest.mark.parametrize(
    ("parts", "visits", "seconds"),
    [
        ([(0, 600), (630, 300)], 1, 900),  # a reconnect
        ([(0, 600), (1, 600)], 1, 601),  # the same visit in two logs
        ([(0, 600), (100, 50), (700, 100)], 1, 700),
        ([(0, 600), (20, None)], 1, 600),
        ([(0, 600), (720, 300)], 2, 900),
        ([(0, None), (600, None)], 2, 0),
    ],
)
def test_connections_that_touch_are_one_visit(database, parts, visits, seconds):
    for start, length in parts:
        writer.write(database, "listens", [visit(NOON + start * SECOND, seconds=length)])
    found = edge(database)
    assert (found.listens, found.seconds) == (visits, seconds)


def test_a_visit_weighs_by_its_whole_length(database):
    rows = [visit(seconds=900), visit(NOON + 905 * SECOND, seconds=900)]
    writer.write(database, "listens", rows)
    assert edge(database).lasting == pytest.approx(math.sqrt(2))


def test_a_track_weighs_by_how_much_was_played_and_by_replays(database):
    writer.write(database, "listens", [heard(seconds=30)])
    assert edge(database, "listener_tracks").lasting == pytest.approx(0.25)
    replays = [heard(NOON + minutes * MINUTE, seconds=200) for minutes in (4, 8)]
    writer.write(database, "listens", replays)
    assert edge(database, "listener_tracks").lasting == pytest.approx(2.25, rel=1e-3)


def test_an_export_to_the_minute_does_not_double_one_to_the_second(database):
    writer.write(database, "listens", [heard(), heard(NOON + 42 * SECOND, title="BLUE")])
    writer.write(database, "plays", [play("Blue"), play("Blue", NOON + 42 * SECOND)])
    assert edge(database, "listener_tracks").listens == 1
    assert edge(database, "station_tracks").plays == 1


def test_a_zone_that_arrives_late_moves_times_that_had_none(database):
    writer.write(database, "plays", [play("Blue", floating=True), play("Red")])
    writer.write(database, "listens", [visit(floating=True)])
    for zone, shift in ("Asia/Tokyo", -9 * HOUR), ("America/New_York", 5 * HOUR):
        writer.write(database, "stations", [{"station": "s", "timezone": zone}])
        times = query(database, "SELECT last_time FROM station_tracks ORDER BY track_id")
        assert times == [(NOON + shift,), (NOON,)]
        assert edge(database).last_time == NOON + shift


@pytest.mark.parametrize("step", [1, -1])
def test_a_shared_credit_joins_the_same_track_of_its_first_name(database, step):
    credits = [
        ("Ana & Bo Lee", "Blue"),
        ("Ana & Bo Lee", "Red"),
        ("Earth, Wind & Fire", "Blue"),
        ("Anabel", "Blue"),
        ("Earth", "Blue"),
        ("Ana ft. Bo Lee", "blue"),
    ]
    for at, (artist, title) in list(enumerate(credits))[::step]:
        writer.write(database, "plays", [play(title, NOON + at * HOUR, artist=artist)])
    assert {track: plays for (_, track), plays in view(database, "station", "track").items()} == {
        "Ana/Blue": 2,
        "Ana & Bo Lee/Red": 1,
        "Earth, Wind & Fire/Blue": 1,
        "Anabel/Blue": 1,
        "Earth/Blue": 1,
    }


def test_the_six_edge_views(database):
    writer.write(database, "stations", [{"station": "s", "tags": ["jazz"]}])
    tags = [{"artist": "Ana", "tag": "folk"}, {"artist": "Ana", "title": "Red", "tag": "live"}]
    writer.write(database, "tags", tags)
    plays = [play("Blue"), play("Red", NOON + 4 * MINUTE), play("Blue", NOON + HOUR)]
    writer.write(database, "plays", plays)
    across_two, in_silence = visit(NOON + MINUTE, seconds=300), visit(NOON + 30 * MINUTE)
    writer.write(database, "listens", [across_two, in_silence])

    assert view(database, "listener", "station") == {("u", "s"): 2}
    assert view(database, "station", "track") == {("s", "Ana/Blue"): 2, ("s", "Ana/Red"): 1}
    assert view(database, "listener", "track") == {("u", "Ana/Blue"): 1, ("u", "Ana/Red"): 1}
    assert view(database, "track", "tag") == dict.fromkeys(
        [("Ana/", "folk"), ("Ana/Blue", "folk"), ("Ana/Red", "folk"), ("Ana/Red", "live")], 1
    )
    assert view(database, "station", "tag") == {
        ("s", "jazz"): 1,
        ("s", "folk"): 3,
        ("s", "live"): 1,
    }
    assert view(database, "listener", "tag") == {
        ("u", "jazz"): 2,
        ("u", "folk"): 2,
        ("u", "live"): 1,
    }


@pytest.mark.parametrize("set_first", [True, False])
def test_a_set_replaces_the_streams_stale_title(database, set_first):
    stream = [
        play("Before", NOON - 20 * MINUTE, seconds=200),
        play("Live show", NOON - 5 * MINUTE, seconds=3600),
        play("Live show", NOON + 2 * MINUTE),
        play("After", NOON + HOUR),
    ]
    dj = [play("One", in_set=True), play("Two", NOON + 6 * MINUTE, in_set=True)]
    for rows in (dj, stream) if set_first else (stream, dj):
        writer.write(database, "plays", rows)
    aired = {track for _, track in view(database, "station", "track")}
    assert aired == {"Ana/Before", "Ana/One", "Ana/Two", "Ana/After"}
    assert writer.write(database, "plays", stream + dj) == (0, 6)


def test_a_set_in_the_wrong_zone_gives_back_what_it_replaced(database):
    dj = [play("One", NOON + at * MINUTE, in_set=True, floating=True) for at in (0, 6)]
    writer.write(database, "plays", [*dj, play("Noon", NOON + 3 * MINUTE)])
    assert view(database, "station", "track") == {("s", "Ana/One"): 2}
    writer.write(database, "stations", [{"station": "s", "timezone": "Asia/Tokyo"}])
    assert view(database, "station", "track") == {("s", "Ana/One"): 2, ("s", "Ana/Noon"): 1}


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE listener_stations SET recent = recent * 1.001",
        "UPDATE listener_stations SET last_time = last_time + 1",
        "DELETE FROM station_tracks",
        "DELETE FROM listens",
    ],
)
def test_check_finds_and_repairs_an_edge_that_is_wrong(database, damage):
    def check(*options):
        return CliRunner().invoke(skywave, ["check", *options]).exit_code

    writer.write(database, "listens", [visit()])
    writer.write(database, "plays", [play("Blue")])
    assert check() == 0
    with database.writing() as connection:
        connection.execute(text(damage))
    assert [check(), check("--repair"), check()] == [1, 0, 0]


# Few names and close times, so that events meet on one edge.
_some = st.sampled_from
_station = _some(["s", "t"])
_track = {
    "artist": _some(["Ana", "ANA feat. Bo", "Anna", "Ana & Bo Lee"]),
    "title": _some(["Blue", "blue (Radio Edit)", "Red"]),
}
_moment = {
    "time": _some([0, 30, 100, 400, 3600, 3630, 90_000]).map(lambda after: NOON + after * SECOND),
    "floating": st.booleans(),
    "seconds": _some([None, 20.0, 200.5, 4000.0]),
}
_who = {
    "listener": _some(["u", "v"]),
    "count": _some([None, 3]),
    "event": _some(["listen"] * 6 + [event.name for event in Event]),
}
_listen = st.one_of(
    st.fixed_dictionaries(_who | where | when)
    for where in ({"station": _station}, _track, {"station": _station, **_track})
    for when in (_moment, {})
)
_play = st.fixed_dictionaries({"station": _station, "in_set": st.booleans(), **_track, **_moment})
_tag = st.fixed_dictionaries({"tag": _some(["Hip-Hop", "hip hop", "rap"]), **_track})
_history = st.tuples(
    st.lists(_listen, min_size=4, max_size=9),
    st.lists(_play, min_size=2, max_size=6),
    st.lists(_tag, max_size=2),
).map(
    lambda lists: [
        *zip(itertools.repeat("listens"), lists[0]),
        *zip(itertools.repeat("plays"), lists[1]),
        *zip(itertools.repeat("tags"), lists[2]),
        ("stations", {"station": "s", "timezone": "Europe/Brussels", "tags": ["jazz"]}),
    ]
)


def everything(database):
    with database.reading() as connection:
        assert not any(finding.wrong for finding in rebuild.compare(connection))
        logs = [rows.rows() for kind in ("listens", "plays") for rows in dump(connection, kind)]
    return logs, [view(database, *pair) for pair in VIEWS]


def start_again(database):
    with database.writing() as connection:
        for table in reversed(metadata.sorted_tables):
            connection.execute(table.delete())
    writer.write(database, "tags", [{"artist": name, "tag": "rap"} for name in ("Ana", "Anna")])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(_history, st.randoms(use_true_random=False), st.booleans())
def test_edges_equal_a_rebuild_whatever_the_order(database, history, random, merged):
    def merge():
        if merged:
            with database.writing() as connection:
                merges.merge(connection, "artist", Name("Anna"), Name("Ana"))

    start_again(database)
    merge()
    for kind in "stations", "tags", "plays", "listens":
        writer.write(database, kind, [row for row_kind, row in history if row_kind == kind])
    at_once = everything(database)

    start_again(database)
    shuffled = history + random.sample(history, 2)
    random.shuffle(shuffled)
    merge_at = random.randrange(len(shuffled))
    for at, (kind, row) in enumerate(shuffled):
        writer.write(database, kind, [row])
        if at == merge_at:
            merge()
    assert everything(database) == at_once
