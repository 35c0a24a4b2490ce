"""The edge views, and times resolved by zone."""

import polars as pl
import pytest

from graph.store import links, log, lookup, tables, writer, zones

NOON = 1_704_110_400_000  # 2024-01-01T12:00:00Z


@pytest.mark.parametrize(
    ("starts", "joins", "heard"),
    [
        ([0, 20], 0, 1),
        ([0, 40, 80], 0, 1),
        ([0, 40, 80], 50, 1),
        ([0, 60], 0, 2),
        ([0, 20, 400, 410], 0, 2),
    ],
)
def test_starts_under_a_minute_apart_are_heard_once(database, starts, joins, heard):
    play = {"station": "jazz", "artist": "Miles Davis"}
    plays = [
        play | {"title": ("So What", "SO WHAT")[number % 2], "time": NOON + second * 1000}
        for number, second in enumerate(starts)
    ]
    writer.write(database, "plays", plays)
    visit = {"listener": "ann", "station": "jazz", "time": NOON + joins * 1000, "seconds": 3600.0}
    writer.write(database, "listens", [visit])
    with database.reading() as connection:
        [(ann, track, weight)] = connection.exec_driver_sql("SELECT * FROM edge_listener_track")
        assert weight == heard
        assert links.tracks_heard(connection, ann) == [(track, heard)]
        assert links.hearers(connection, [track], 9) == [(ann, heard)]


@pytest.mark.both_engines
@pytest.mark.parametrize(("seconds", "heard"), [(59.9996, 0), (60.0, 0), (60.0004, 1)])
def test_a_visit_hears_a_track_that_starts_before_its_very_end(database, seconds, heard):
    play = {"station": "jazz", "artist": "Miles Davis", "title": "So What", "time": NOON + 60_000}
    writer.write(database, "plays", [play])
    visit = {"listener": "ann", "station": "jazz", "time": NOON, "seconds": seconds}
    writer.write(database, "listens", [visit])
    with database.reading() as connection:
        assert len(connection.exec_driver_sql("SELECT * FROM edge_listener_track").all()) == heard
        assert len(links.tracks_heard(connection, 1)) == heard


def test_no_times_resolve_to_no_times():
    nothing = pl.DataFrame(schema={"wall": pl.Int64})
    assert nothing.select(zones.in_zone(pl.col("wall"), "Europe/Paris")).is_empty()


def test_one_listeners_post_reads_its_own_edges_events_and_no_others(database):
    heard = [
        ("", "Ana"),
        ("jazz", "Ana"),
        ("jazz", "Bo"),
        ("rock", "Ana"),
        ("rock", "Bo"),
        ("", "Bo"),
    ]
    rows = [
        {"listener": who, "station": station or None, "artist": artist, "title": "x", "time": at}
        for at, (station, artist) in enumerate(heard, 1)
        for who in ("ann", "bob")
    ]
    writer.write(database, "listens", rows)
    with database.reading() as connection:
        ann = tables.listens.c.listener_id == lookup.listener_id(connection, "ann")
        posted = log.events(connection, tables.listens, ann).filter(time=2)
        assert sorted(log.events_near(connection, tables.listens, posted)["time"]) == [1, 2, 3, 4]
