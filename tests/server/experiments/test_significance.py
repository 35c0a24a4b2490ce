import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from profiles.decay import DAY, MINUTE
from server.experiments import results, significance
from server.experiments.design import SETTLING, Experiment
from server.experiments.significance import simulate

TRIAL = Experiment(id=1, salt="salt", a="fusion", b="popular", days=7, started=DAY)
END = 8 * DAY + SETTLING


def test_arms_follow_the_share_and_differ_between_experiments():
    keys = [f"listener {n}" for n in range(4_000)]
    first = np.array([replace(TRIAL, share=0.2).arm(key) for key in keys])
    second = np.array([replace(TRIAL, salt="other").arm(key) for key in keys])
    assert first.mean() == pytest.approx(0.2, abs=0.02)
    assert second[first == 1].mean() == pytest.approx(0.5, abs=0.06)


@given(st.integers(0, 2**32 - 1), st.integers(2, 40), st.integers(2, 40))
def test_intervals_and_the_split_test_agree_with_scipy(seed, in_a, in_b):
    random = np.random.default_rng(seed)
    a, b = random.exponential(1, in_a), random.exponential(3, in_b)
    gap = significance.estimate(a, b)
    both = [stats.ttest_ind(b, a, equal_var=e).confidence_interval() for e in (True, False)]
    assert (gap.low, gap.high) == pytest.approx(tuple(min(both)))
    even = stats.binomtest(in_b, in_a + in_b, 0.5).pvalue
    assert significance.split_p(in_a, in_b, 0.5) == pytest.approx(even)


@pytest.mark.parametrize(
    ("changes", "sizes", "now", "verdict"),
    [
        ({}, (60, 60), END, "winner"),
        ({}, (60, 60), END - 1, "waiting"),
        ({"stopped": 2 * DAY}, (60, 60), END, "stopped"),
        ({}, (49, 60), END, "too-few"),
        ({}, (0, 1), END, "too-few"),
        ({}, (60, 140), END, "uneven"),
        ({"share": 0.7}, (60, 140), END, "winner"),
        ({"metric": "minutes"}, (60, 60), END, "no-difference"),
        ({"b": "fusion"}, (60, 60), END, "chance"),
    ],
)
def test_a_plain_lead_wins_only_at_the_end_of_a_sound_run(changes, sizes, now, verdict):
    arms = np.repeat([0, 1], sizes)
    rates = np.random.default_rng(0).uniform(0, 0.4, len(arms)) + 0.5 * arms
    values = {"tune-in": rates, "minutes": np.zeros(len(arms))}
    judgement = significance.judge(replace(TRIAL, **changes), arms, values, now)
    assert judgement.verdict == verdict
    assert judgement.winner == ("popular" if verdict == "winner" else None)


def test_simulated_false_wins_are_near_one_in_twenty_and_an_effect_is_found():
    same = simulate(runs=300, listeners=300)
    assert 0.02 <= same.a_wins + same.b_wins <= 0.08
    assert same.early == 0 and same.peeking > 0.12
    planted = simulate(runs=20, listeners=600, effect=0.5)
    assert planted.b_wins >= 0.9 and planted.a_wins == 0


def test_a_small_arm_without_heavy_listeners_does_not_lose_by_chance():
    minutes = np.random.default_rng(0).lognormal(0, 1.6, (1_000, 600))
    false = [significance.estimate(run[60:], run[:60]).excludes_zero for run in minutes]
    assert np.mean(false) <= 0.06


def test_visits_count_for_the_last_list_that_held_their_station():
    shown = [(0, ["jazz"]), (0.5, ["rock"]), (100, ["jazz"]), (110, ["jazz"]), (200, ["folk"])]
    shown += [(300, ["rock"]), (400, [])]
    heard = [
        ("jazz", 1, 10),  # follows the first page,
        ("jazz", 3, None),  # with a track heard during it
        ("jazz", 12, 5),  # and a reconnect: 16 minutes in all
        ("rock", 20, 4),  # the same page's other shelf
        ("jazz", 115, 600),  # the list at 110 only, for three hours at most
        ("folk", 195, 20),  # began before its list,
        ("folk", 205, None),  # so this track is no tune-in
        ("rock", 331, 9),  # too late
        ("pop", 301, 9),  # in no list
    ]
    lists = [("ann", int(DAY + at * MINUTE), 0, json.dumps(keys)) for at, keys in shown]
    lists.append(("bob", DAY, 1, '["jazz"]'))
    ids = ["jazz", "rock", "folk", "pop"].index
    listens = [(1, ids(s), DAY + at * MINUTE, n and n * 60.0, "ann", s) for s, at, n in heard]
    columns = "listener_id", "station_id", "time", "seconds", "listener", "station"
    found = results.outcomes_by_listener(
        pl.DataFrame(lists, ["listener", "time", "arm", "stations"], orient="row"),
        pl.DataFrame(listens, columns, orient="row"),
    )
    assert found.select("listener", "lists", "tune-in", "minutes").rows() == [
        ("ann", 6, pytest.approx(2 / 6), 200),
        ("bob", 1, 0, 0),
    ]
