"""What a timeline says of a track at a moment, as numbers for `curves` to weigh.

Ages and gaps are in hours on air. An affinity is 1 where the track's plays show no leaning.
"""

from typing import NamedTuple

import numpy as np

from graph.cooccurrence import LONGEST_GAP
from graph.tracks.timeline import (
    GRADES,
    MONTH_HOURS,
    NEVER,
    WEEK_HOURS,
    WEEK_MINUTES,
    Timeline,
    empty_places,
    following,
)
from profiles.kernels import compiled
from profiles.matrices import Array

OWN_PLAYS = 32
"""How many of a track's newest plays its affinities rest on."""
CONTEXT = 12
"""How many of the station's newest plays a track is compared with."""
REACH = 5
CLOCK_PLAYS = 4000
"""How many of the station's newest plays its hourly clock is read from."""
RIVAL_PLAYS = 3000
RIVALS_BY_AIRPLAY = 0.75


class Range(NamedTuple):
    """A signal is cut into `levels` steps from `low` to `high`, by ratio if `low` is above 0."""

    low: float
    high: float
    levels: int = 48


SIGNALS = {
    # The track's rotation
    "age": Range(0.25, 4096),
    "count": Range(1, 256),
    "week_rate": Range(1 / 64, 64),
    "month_rate": Range(1 / 16, 256),
    "rate_when_aired": Range(1, 64),
    "usual_gap": Range(2, 4096),
    "due": Range(1 / 32, 32),  # its age over its usual gap
    "due_twice": Range(1 / 8, 32),
    "since_debut": Range(8, 4096),
    "artist_age": Range(1 / 16, 512),  # since another track of the artist's
    "artist_rate": Range(1 / 16, 256),
    # Its affinities for this moment
    "shift": Range(0, 24),  # the hours by which the clock has moved on from its last play
    "since_this_hour": Range(8, 4096),
    "hour": Range(1 / 8, 8),
    "daypart": Range(1 / 8, 4),
    "week": Range(1 / 8, 32),
    "minute": Range(1 / 8, 8),
    "slot": Range(1 / 8, 8),
    "hour_slot": Range(1 / 8, 64),
    "minute_slot": Range(1 / 8, 32),
    "after_grade": Range(1 / 4, 4),
    "mood_shift": Range(-3, 3),
    "follows": Range(1 / 64, 4),
    "follows_two": Range(1 / 64, 4),
    "near": Range(1 / 128, 4),
    "near_last_time": Range(1 / 256, 2),
    # How much the station's clock calls for a track of its grade, or with its rest
    "grade_by_clock": Range(1 / 16, 8),
    "grade_by_pattern": Range(1 / 16, 8),
    "gap_by_clock": Range(1 / 16, 8),
    # The moment itself
    "last_grade": Range(0, GRADES),
    "grade_before": Range(0, GRADES),
    "now_hour": Range(0, 24),
    "now_week": Range(0, 168, 168),
    "now_minute": Range(0, 60),
    "now_slot": Range(0, 24),
    "now_mood": Range(0, 8),
    "now_mood_gap": Range(3, 11),
}
ROW = np.dtype([(name, "f4") for name in SIGNALS])
_WIDTH = len(SIGNALS)
_LOWS, _HIGHS, _LEVELS = np.array(list(SIGNALS.values()), dtype=np.float32).T.copy()
_BY_RATIO = _LOWS > 0
_STARTS, _ENDS = (np.log2(ends, out=ends.copy(), where=_BY_RATIO) for ends in (_LOWS, _HIGHS))
_STEPS = _LEVELS / (_ENDS - _STARTS)


def _closeness(period: int, width: int) -> Array:
    """For each difference in minutes: a bell around whole periods, with a mean of 1."""
    apart = np.arange(WEEK_MINUTES) % period
    bell = np.exp(-0.5 * (np.minimum(apart, period - apart) / width) ** 2)
    return (bell / bell.mean() + 1e-9).astype(np.float32)


_BELLS = np.column_stack(
    [_closeness(*bell) for bell in ((1440, 50), (1440, 180), (WEEK_MINUTES, 100), (60, 3))]
)
_FADING = (0.5 ** (np.arange(int(NEVER) + 1) / MONTH_HOURS)).astype(np.float32)
_FADING_FAST = (0.5 ** (np.arange(int(NEVER) + 1) / WEEK_HOURS)).astype(np.float32)
_ALIKE = (0.5 ** np.arange(GRADES)).astype(np.float32)


def of_tracks(timeline: Timeline, track_ids: Array, artist_ids: Array, time: int) -> Array:
    """A `ROW` for each track, were it to follow a timeline that is not empty."""
    tracks, artists = timeline.latest
    rows = np.empty(len(track_ids), ROW)
    places = timeline.places(track_ids), artists.take(artist_ids, mode="clip")
    marks = np.zeros(len(tracks), np.float32)
    _read(timeline.plays, len(timeline), time, timeline.minute(time), *places, marks, rows)
    return rows


def of_choices(timeline: Timeline, chosen: Array, size: int, seed: int) -> tuple[Array, Array]:
    """For each `chosen` place: the levels of the track that aired there and of `size - 1` sampled
    rivals, and the score that corrects for how each was sampled."""
    random = np.random.default_rng(seed).random((len(chosen), size, 2), dtype=np.float32)
    found = np.empty((len(chosen), size, _WIDTH), np.uint8)
    corrections = np.empty((len(chosen), size), np.float32)
    rows = np.empty(size, ROW)
    _replay(timeline.plays, chosen, random, rows, _as_matrix(rows), found, corrections)
    return found, corrections


def levels(rows: Array) -> Array:
    """Tracks x signals, each value as the number of its step."""
    found = np.empty((len(rows), _WIDTH), np.uint8)
    _cut(_as_matrix(rows), found)
    return found


def midpoints(name: str, steps: int) -> Array:
    """The value in the middle of each step, with the signal cut into that many."""
    low, high, _ = SIGNALS[name]
    return (np.geomspace if low > 0 else np.linspace)(low, high, 2 * steps + 1)[1::2]


def _as_matrix(rows: Array) -> Array:
    return rows.view(np.float32).reshape(len(rows), _WIDTH)


@compiled
def _cut(values: Array, out: Array) -> None:
    bits = values.view(np.int32)
    for row in range(len(values)):
        for column in range(_WIDTH):
            # A float's bits are its logarithm, to within a tenth.
            log = np.float32(bits[row, column]) * np.float32(2.0**-23) - np.float32(127)
            value = log if _BY_RATIO[column] else values[row, column]
            step = (value - _STARTS[column]) * _STEPS[column] + np.float32(1e-3)
            out[row, column] = np.int32(
                min(max(step, np.float32(0)), _LEVELS[column] - np.float32(1))
            )


@compiled
def _replay(
    plays: Array,
    chosen: Array,
    random: Array,
    rows: Array,
    values: Array,
    out: Array,
    corrections: Array,
) -> None:
    tracks, artists = empty_places(plays)
    marks, lately = np.zeros(len(tracks), np.float32), np.zeros(len(tracks), np.int32)
    known, places = np.empty(len(plays), np.int32), np.empty((2, len(rows)), np.int32)
    knowns = done = 0
    for place, play in enumerate(plays):
        if done < len(chosen) and chosen[done] == place:
            window = min(place, RIVAL_PLAYS)
            for index in range(len(rows)):
                way, draw = random[done, index, 0], random[done, index, 1]
                if index == 0:
                    track = play.track
                elif way < RIVALS_BY_AIRPLAY:
                    track = plays[place - 1 - min(int(draw * window), window - 1)].track
                else:
                    track = known[min(int(draw * knowns), knowns - 1)]
                chance = (
                    RIVALS_BY_AIRPLAY * lately[track] / window + (1 - RIVALS_BY_AIRPLAY) / knowns
                )
                corrections[done, index] = -30 if index and track == play.track else -np.log(chance)
                places[0, index] = tracks[track]
                places[1, index] = artists[plays[tracks[track]].artist]
            _read(plays, place, play.time, play.minute, places[0], places[1], marks, rows)
            _cut(values, out[done])
            done += 1
        if play.earlier < 0:
            known[knowns] = play.track
            knowns += 1
        tracks[play.track] = artists[play.artist] = place
        lately[play.track] += 1
        if place >= RIVAL_PLAYS:
            lately[plays[place - RIVAL_PLAYS].track] -= 1


@compiled
def _apart(minute: int, earlier: int) -> int:
    return minute - earlier + (WEEK_MINUTES if minute < earlier else 0)


@compiled
def _calls(plays: Array, count: int, minute: int, slot: int) -> Array:
    """By grade: how much more often than usual moments like this one brought such a track."""
    calls, usual = np.zeros((3, GRADES), np.float32), np.full((2, GRADES), 0.2, np.float32)
    one, two = plays[count - 1].grade, plays[max(count - 2, 0)].grade
    three, first = plays[max(count - 3, 0)].grade, max(count - CLOCK_PLAYS, 3)
    for place in range(first, count, 7):
        usual[0, plays[place].grade] += 1
        usual[1, plays[place].gap_grade] += 1
    place = count - 1
    while place >= first:
        play = plays[place]
        if play.slot != slot:
            # Straight to this hour's play in the slot, or to the hour before.
            place -= play.slot - slot if play.slot > slot else play.slot + 1
            continue
        apart = _apart(minute, play.minute)
        by_clock = _BELLS[apart, 0] * (0.2 + _BELLS[apart, 3]) * (1 + 0.05 * _BELLS[apart, 2])
        alike = (
            _ALIKE[abs(plays[place - 1].grade - one)] * _ALIKE[abs(plays[place - 2].grade - two)]
        )
        calls[0, play.grade] += by_clock * alike
        calls[1, play.grade] += (
            alike * _ALIKE[abs(plays[place - 3].grade - three)] * (1 + _BELLS[apart, 1])
        )
        calls[2, play.gap_grade] += by_clock
        place -= slot + 1
    for row, doubt in enumerate((20.0, 2.0, 100.0)):
        seen, size = calls[row].sum(), usual[row // 2].sum()
        for grade in range(GRADES):
            calls[row, grade] = (calls[row, grade] * size / usual[row // 2, grade] + doubt) / (
                seen + doubt
            )
    return calls


@compiled
def _read(
    plays: Array,
    count: int,
    time: int,
    minute: int,
    places: Array,
    by_artist: Array,
    marks: Array,
    rows: Array,
) -> None:
    """Fills `rows` from the first `count` plays. `marks` is scratch, all 0 before and after."""
    aired, slot = following(plays, count, time, minute)
    calls = _calls(plays, count, minute, slot)
    last = plays[count - 1]
    context = min(count, CONTEXT) if time - last.time <= LONGEST_GAP else 0
    for back in range(context, 0, -1):
        play = plays[count - back]
        marks[play.track] = 0.8 ** (back - 1) / np.sqrt(play.month_rate)
    for index, row in enumerate(rows):
        place = places[index]
        # A track that has never aired is taken for one that aired once, long ago.
        row.age = row.usual_gap = row.since_debut = row.artist_age = NEVER
        row.count = row.rate_when_aired = row.due = 1
        row.week_rate = row.month_rate = row.artist_rate = 0
        row.due_twice, row.shift = 2, 12
        if place >= 0:
            play = plays[place]
            row.age, row.since_debut = max(aired - play.aired, 0.01), max(aired - play.debut, 0.01)
            row.count = play.count
            row.usual_gap = play.usual_gap
            row.rate_when_aired = play.week_rate
            row.week_rate = play.week_rate * _FADING_FAST[int(min(row.age, NEVER))]
            row.month_rate = play.month_rate * _FADING[int(min(row.age, NEVER))]
            row.due, row.due_twice = row.age / play.usual_gap, (row.age + play.gap) / play.usual_gap
            row.shift = (_apart(minute, play.minute) + 30) % 1440 / 60
        if by_artist[index] >= 0:
            play = plays[by_artist[index]]
            row.artist_rate = play.artist_rate * _FADING[int(min(aired - play.aired, NEVER))]
            if by_artist[index] != place:
                row.artist_age = aired - play.aired
        _affinities(plays, count, place, aired, minute, slot, context, marks, rows, index)
        grade = min(int(2 * np.log2(np.float32(1) + row.week_rate)), GRADES - 1)
        row.grade_by_clock, row.grade_by_pattern = calls[0, grade], calls[1, grade]
        row.gap_by_clock = calls[2, min(int(max(np.log2(row.age), 0)), GRADES - 1)]
        row.last_grade, row.grade_before = last.grade, plays[max(count - 2, 0)].grade
        row.now_hour, row.now_week, row.now_minute = minute % 1440 / 60, minute / 60, minute % 60
        row.now_slot, row.now_mood, row.now_mood_gap = slot, last.mood, last.mood_gap
    for back in range(context, 0, -1):
        marks[plays[count - back].track] = 0


@compiled
def _affinities(
    plays: Array,
    count: int,
    place: int,
    aired: float,
    minute: int,
    slot: int,
    context: int,
    marks: Array,
    rows: Array,
    index: int,
) -> None:
    """Compares this moment with the track's plays from `place` back."""
    row, last = rows[index], plays[count - 1]
    one, two = (last.track, plays[max(count - 2, 0)].track) if context else (-1, -1)
    hour = daypart = week = in_hour = in_slot = hour_slot = minute_slot = after_grade = total = 1.0
    mood = follows = follows_two = near = 0.0
    row.since_this_hour, row.near_last_time = NEVER, 0
    for back in range(OWN_PLAYS):
        if place < 0:
            break
        play, before = plays[place], plays[max(place - 1, 0)]
        age = aired - play.aired
        weight, apart = _FADING[int(min(age, NEVER))], _apart(minute, play.minute)
        # A play from the last hours is near this time of day only because it is recent.
        if age > 12:
            same_slot = weight * 12 * (play.slot == slot)
            total += weight
            hour += weight * _BELLS[apart, 0]
            daypart += weight * _BELLS[apart, 1]
            week += weight * _BELLS[apart, 2]
            in_hour += weight * _BELLS[apart, 3]
            in_slot += same_slot
            hour_slot += same_slot * _BELLS[apart, 0]
            minute_slot += same_slot * _BELLS[apart, 3]
            after_grade += weight * 3 * (abs(before.grade - last.grade) <= 1)
            mood += weight * (before.mood - last.mood)
            if play.minute // 60 % 24 == minute // 60 % 24:
                row.since_this_hour = min(row.since_this_hour, age)
        if place > 0:
            first = before.track == one
            second = plays[max(place - 2, 0)].track
            follows += weight * first
            follows_two += weight * (
                0.5 * ((second == one) | (second == two)) + 2 * (first and second == two)
            )
        if REACH <= place < count - CONTEXT - REACH:
            around = np.float32(0)
            for step in range(1, REACH + 1):
                around += marks[np.uint32(plays[np.uint32(place - step)].track)]
                around += marks[np.uint32(plays[np.uint32(place + step)].track)]
            near += weight * around
            if back == 0:
                row.near_last_time = around
        place = play.earlier
    share = 1 / total
    row.hour, row.daypart = hour * share, daypart * share
    row.week, row.minute = week * share, in_hour * share
    row.slot, row.hour_slot = in_slot * share, hour_slot * share
    row.minute_slot = minute_slot * share
    row.after_grade, row.mood_shift = after_grade * share, mood * share
    root = np.sqrt(share)
    row.follows = follows * root / np.sqrt(last.month_rate)
    row.follows_two, row.near = follows_two * root, near * root
