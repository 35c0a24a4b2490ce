"""The simulated listeners: their tastes and habits, their earlier histories, and what they do."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from profiles.decay import DAY, HOUR, SECOND
from server.demo import randomness
from server.demo.music import TRACKS_PER_ARTIST, Music, launch_times
from server.demo.stations import (
    DAYPART_HOURS,
    FLAGSHIP,
    GENRES,
    NUMBER,
    SMALL,
    STATIONS,
    genre_mix,
    utc_offsets,
)

LISTENERS = 900
SMALL_AUDIENCE = slice(100, 108)
WITH_ACCOUNTS = 4
"""The first listeners are the demo's accounts."""
DRIFT_DAYS = 90
IMPORTED_ARTISTS = 12
LONGEST_STAY_TRACKS = 40

# The usual hour of each chance to tune in: breakfast, work, the way home, evening, late.
OCCASION_HOURS = np.array([7.0, 10.5, 16.5, 20.0, 23.0])
# Commuters, context workers, evening listeners and night owls: their chances on each occasion.
_HABITS = np.array(
    [
        [0.8, 0.1, 0.7, 0.1, 0],
        [0.2, 0.9, 0.3, 0.1, 0],
        [0.1, 0.1, 0.2, 0.9, 0.2],
        [0, 0.1, 0.1, 0.4, 0.9],
    ]
)
_WEEKEND = np.array([0.4, 0.7, 0.7, 1.2, 1.4])
_STATION_STRIDE = 2**44
"""Longer than all time, so that a station's number and a time sort as one integer."""


@dataclass(frozen=True)
class People:
    keys: pl.Series
    first_taste: np.ndarray
    """Listener by genre. Taste swings between this and `later_taste`."""
    later_taste: np.ndarray
    home: np.ndarray
    """The number of a station whose clock the listener lives by."""
    loyalty: np.ndarray
    """Listener by station: the pull that has nothing to do with the music."""
    habits: np.ndarray
    joined_days_ago: np.ndarray

    def taste(self, listener: np.ndarray, days_open: np.ndarray) -> np.ndarray:
        drift = np.sin(np.pi / 2 * (days_open / DRIFT_DAYS + 0.5))[:, None] ** 2
        return (1 - drift) * self.first_taste[listener] + drift * self.later_taste[listener]


def invent() -> People:
    number = np.arange(LISTENERS)
    reach = np.array([station.reach for station in STATIONS])
    home = randomness.ranked(reach, "home", number)[:, 0]
    home[0], home[SMALL_AUDIENCE] = FLAGSHIP, SMALL
    main = np.array([station.genres[0] for station in STATIONS])[home]

    one = np.eye(len(GENRES))
    neighbours = ([NUMBER[name] for name in genre.neighbours.split(",")] for genre in GENRES)
    near = np.array([one[numbers].sum(0) for numbers in neighbours])
    second = randomness.ranked(near[main] + 0.03, "second", number)[:, 0]
    habit = randomness.index_below(len(_HABITS), "habit", number)
    # Half of the listeners came for what their station plays at the hours when they listen.
    seconds = np.array([station.genres[1:] for station in STATIONS])[home, habit // 2]
    second = np.where(randomness.uniform("came for", number) < 0.5, seconds, second)
    # The flagship's evenings are drawing a crowd that it does not serve: for its DJ to find.
    newcomers = (home == FLAGSHIP) & (habit >= 2) & (number % 4 > 0)
    second[newcomers] = NUMBER["synthwave"]
    third = randomness.ranked(near[second] + 0.1, "third", number)[:, 0]
    first_taste = 0.6 * one[main] + 0.3 * one[second] + 0.1 * one[third]
    drifts = randomness.uniform("drifts", number) < 0.35
    drifts[0], drifts[newcomers] = True, False
    first_taste[newcomers] = 0.4 * one[main[newcomers]] + 0.6 * one[second[newcomers]]
    later = 0.15 * one[main] + 0.25 * one[second] + 0.6 * one[third]

    zones = np.array([station.zone.split("/")[0] for station in STATIONS])
    draws = randomness.exponential("loyalty", number[:, None], np.arange(len(STATIONS)))
    loyalty = reach * draws**1.5
    loyalty *= np.where(zones[home][:, None] == zones, 1, 0.3)
    loyalty[number, home] += 2
    loyalty[newcomers] += 5 * (np.array([s.genres[0] for s in STATIONS]) == NUMBER["synthwave"])
    loyalty[SMALL_AUDIENCE, SMALL] = 8

    keenness = 0.15 + 0.85 * randomness.uniform("keen", number)
    joined = (randomness.uniform("joined", number) * 150 - 20).astype(np.int64)
    joined[newcomers] //= 3
    for regulars in slice(WITH_ACCOUNTS), SMALL_AUDIENCE:
        keenness[regulars], joined[regulars] = 0.9, 1000
    return People(
        keys=pl.Series([f"listener-{each + 1:04d}" for each in number]),
        first_taste=first_taste,
        later_taste=np.where(drifts[:, None], later, first_taste),
        home=home,
        loyalty=loyalty,
        habits=_HABITS[habit] * keenness[:, None],
        joined_days_ago=joined,
    )


def imported_histories(people: People, music: Music) -> pl.DataFrame:
    """Undated artist counts, as half of the listeners might have brought from a scrobbler."""
    number = np.flatnonzero(people.joined_days_ago > 0)[::2]
    first_tracks = np.arange(0, len(music.artist), TRACKS_PER_ARTIST)
    popularity = music.popularity.reshape(-1, TRACKS_PER_ARTIST).mean(axis=1)
    liking = people.first_taste[number][:, music.genre[first_tracks]] * popularity
    artists = randomness.ranked(liking, "imported", number)[:, :IMPORTED_ARTISTS]
    ranks = np.arange(1, IMPORTED_ARTISTS + 1)
    counts = 1 + 40 * randomness.exponential("count", number)[:, None] / ranks
    return pl.DataFrame(
        {
            "listener": people.keys.gather(np.repeat(number, IMPORTED_ARTISTS)),
            "artist": music.tracks["artist"].gather(first_tracks[artists.ravel()]),
            "count": counts.astype(np.int64).ravel(),
        }
    )


def listens(
    people: People, music: Music, plays: pl.DataFrame, days: np.ndarray, opening_day: int
) -> pl.DataFrame:
    """The events of visits that start on `days`. `plays` must reach a day further.

    Columns: `listener` and `number` (the station's), `track` or null, `event`, `time`, `seconds`.
    """
    listener, start = _tune_ins(people, days, opening_day)
    taste = people.taste(listener, start // DAY - opening_day)
    station = _choose_station(people, listener, taste, start, days, opening_day)

    aired_on, track, aired, seconds = plays.to_numpy().T
    order = aired_on * _STATION_STRIDE + aired
    first = np.searchsorted(order, station * _STATION_STRIDE + start, side="right") - 1
    ahead = first[:, None] + np.arange(LONGEST_STAY_TRACKS)
    liking = np.take_along_axis(taste, music.genre[track[ahead]], axis=1)
    risk = music.grating[track[ahead]] * seconds[ahead] / 240 * 0.055 / (0.45 + liking)
    patience = randomness.exponential("patience", listener, start)
    stayed = (risk.cumsum(axis=1) < patience[:, None]).sum(axis=1).clip(max=ahead.shape[1] - 1)
    last = first + stayed
    joined = np.maximum(start, aired[last])
    left = aired[last] + seconds[last] * SECOND - joined
    end = joined + (left * randomness.uniform("leaves", listener, start)).astype(np.int64)
    visits = pl.DataFrame({"listener": listener, "number": station, "time": start})

    def events(name: str, visit: np.ndarray, time: np.ndarray, **more: np.ndarray) -> pl.DataFrame:
        columns = {column: pl.Series(values) for column, values in more.items()}
        return visits[visit].with_columns(event=pl.lit(name), time=pl.Series(time), **columns)

    whole = (ahead > first[:, None]) & (ahead < last[:, None])
    delight = 0.05 * liking * np.sqrt(music.popularity[track[ahead]]) / music.grating[track[ahead]]
    draws = randomness.uniform("like", listener[:, None], aired[ahead])
    pleased, step = np.nonzero(whole & (draws < delight))
    liked = ahead[pleased, step]
    liked_at = aired[liked] + seconds[liked] * SECOND // 2
    mood = randomness.uniform("mood", listener, start)
    annoyed = np.flatnonzero(mood < 0.08 * music.grating[track[last]])
    devoted = np.flatnonzero((mood > 0.9) & (stayed > 10))
    approving = np.flatnonzero((mood > 0.8) & (mood < 0.86) & (stayed > 5))
    put_off = np.flatnonzero((mood < 0.1) & (stayed < 2) & (liking.mean(axis=1) < 0.05))
    return pl.concat(
        [
            events("listen", np.arange(len(start)), start, seconds=(end - start) // SECOND + 1),
            events("like", pleased, liked_at, track=track[liked]),
            events("skip", annoyed, end[annoyed], track=track[last[annoyed]]),
            events("favourite", devoted, end[devoted]),
            events("like", approving, end[approving]),
            events("dislike", put_off, end[put_off]),
        ],
        how="diagonal",
    )


def _tune_ins(people: People, days: np.ndarray, opening_day: int) -> tuple[np.ndarray, np.ndarray]:
    """Who tunes in, and when."""
    day, listener, occasion = np.ix_(
        days, np.arange(len(people.keys)), np.arange(len(OCCASION_HOURS))
    )
    usual = OCCASION_HOURS[occasion] + 3 * randomness.uniform("usual", listener, occasion) - 1.2
    hour = usual + 1.5 * (randomness.uniform("today", day, listener, occasion) - 0.5)
    offset = utc_offsets(days)[:, people.home, None]
    start = day * DAY + ((hour * 3600).astype(np.int64) * SECOND - offset) % DAY
    weekend = ((start + offset) // DAY + 3) % 7 >= 5
    chances = people.habits * np.where(weekend, _WEEKEND, 1)
    arrived = day >= opening_day - people.joined_days_ago[listener]
    tunes_in = arrived & (randomness.uniform("tunes in", day, listener, occasion) < chances)
    return np.broadcast_to(listener, start.shape)[tunes_in], start[tunes_in]


def _choose_station(
    people: People,
    listener: np.ndarray,
    taste: np.ndarray,
    start: np.ndarray,
    days: np.ndarray,
    opening_day: int,
) -> np.ndarray:
    local = start[:, None] + utc_offsets(days)[start // DAY - days[0]]
    daypart = local % DAY // (DAYPART_HOURS * HOUR)
    by_daypart = np.einsum("vg,sdg->vsd", taste, genre_mix())
    fit = np.take_along_axis(by_daypart, daypart[:, :, None], axis=2)[:, :, 0]
    on_air = start[:, None] >= launch_times(opening_day)
    pull = people.loyalty[listener] * (fit + 0.03) ** 1.7 * on_air
    return randomness.ranked(pull, "station", listener, start)[:, 0]
