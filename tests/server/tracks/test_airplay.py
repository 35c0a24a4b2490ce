from datetime import date

from graph.store.writer import write
from profiles.decay import DAY, MINUTE
from server.tracks import airplay

NOON = 1_704_801_600_000  # 2024-01-09T12:00Z


def play(station, title, time, **more):
    return {"station": station, "artist": "Ana", "title": title, "time": time, **more}


def test_on_air_is_the_play_that_has_begun_and_not_ended(home, database):
    plays = [
        play("timed", "Earlier", NOON - 6 * MINUTE, seconds=240),
        play("timed", "Now", NOON - 2 * MINUTE, seconds=240),
        play("timed", "Queued", NOON + 2 * MINUTE),
        play("ended", "Over", NOON - 10 * MINUTE, seconds=240),
        play("untimed", "Long", NOON - 14 * MINUTE),
        play("stale", "Gone", NOON - 16 * MINUTE),
    ]
    write(database, "plays", plays)
    playing = airplay.on_air(home, ["timed", "ended", "untimed", "stale", "unknown"], NOON)
    assert {key: each.title for key, each in playing.items()} == {"timed": "Now", "untimed": "Long"}
    recent = airplay.recent_plays(home, "timed", now=NOON)
    assert [each.title for each in recent] == ["Now", "Earlier"]


def test_a_play_is_listed_under_the_stations_own_day(home, database):
    write(database, "stations", [{"station": "nz", "timezone": "Pacific/Auckland"}])
    write(database, "plays", [play("nz", "Blue", NOON + 8 * 60 * MINUTE)])
    assert airplay.plays_on(home, "nz", date(2024, 1, 9)) == []
    [listed] = airplay.plays_on(home, "nz", date(2024, 1, 10))
    assert f"{listed.start:%d %H:%M}" == "10 09:00"


def test_the_chart_ends_at_the_last_play_and_merges_spellings(home, database):
    aired = [("Blue", 0), ("BLUE", 0.0001), ("blue", 1), ("Red", 2), ("Red", 8), ("Red", 9)]
    write(database, "plays", [play("s", title, NOON - int(days * DAY)) for title, days in aired])
    assert airplay.chart(home, "s") == [(1, "Ana", "Blue", 2, None), (2, "Ana", "Red", 1, 1)]
    assert airplay.chart(home, "s", n=1, days=None) == [(1, "Ana", "Red", 3, None)]
