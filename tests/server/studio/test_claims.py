"""What one person claims cannot run away with a station's figures, or with the server's memory."""

import numpy as np
import polars as pl
import pytest

from graph.audience import visits
from profiles.activity.bins import Activity
from profiles.decay import DAY, HOUR
from tests.server.studio.test_audience import MONDAY, listen, network, report  # noqa: F401

YEAR = 365 * 86_400


def totals(home):
    [row] = report(home, "totals")
    return row["visits"], row["hours"]


@pytest.mark.parametrize("time", [None, MONDAY])
def test_an_impossible_claim_counts_as_one_visit_of_a_day(home, time):
    listen(home, ["ann"], count=3, seconds=7200)
    listen(home, ["eve"], time, count=10**9, seconds=YEAR)
    assert totals(home) == (4, 26)


def test_large_counts_are_kept_but_do_not_add_up_without_end(home):
    listen(home, ["ann"], None, count=352_698, seconds=3600 * 1000)
    for artist in "abc":
        listen(home, ["eve"], None, artist=artist, count=900_000, seconds=YEAR)
    assert totals(home) == (352_698 + 3, 1000 + 3 * 24)


def test_overlapping_listens_last_no_longer_than_the_time_that_passed(home):
    for hour in range(4):
        listen(home, ["eve"], MONDAY + hour * HOUR, seconds=5 * 3600)
    assert totals(home) == (1, 8)


def test_reports_are_the_same_when_worked_out_in_parts(home, monkeypatch):
    for at in range(3):
        listen(home, [f"{at}{key}" for key in "abcd"], MONDAY + at * 30 * HOUR, seconds=40 * 3600)
    whole = [report(home, name) for name in ("hours", "dayparts", "growth", "trend")]
    monkeypatch.setattr(visits, "HOURS_AT_ONCE", 150)
    assert [report(home, name) for name in ("hours", "dayparts", "growth", "trend")] == whole
    assert sum(row["hours"] for row in whole[0]) == 12 * 40


def test_too_many_pieces_are_sampled_by_listener(monkeypatch):
    monkeypatch.setattr(visits, "MOST_PIECES", 2400)
    rows = pl.DataFrame({"listener_id": range(1000), "start": DAY, "end": 2 * DAY})
    starts = DAY + HOUR * np.arange(24)
    sizes = visits.cut_by(rows, starts, starts + HOUR).group_by("listener_id").len()["len"]
    assert set(sizes) == {24} and 50 < len(sizes) < 150


def test_overlapping_listens_mark_each_hour_once():
    random = np.random.default_rng(1)
    rows, first, hours = (random.integers(*ends, 60) for ends in ((0, 9), (-9, 55), (1, 12)))
    expected = np.zeros((9, 48))
    for row, start, length in zip(rows, first, hours, strict=True):
        expected[row, max(start, 0) : max(start + length, 0)] = 1
    found = Activity.binned(rows, first * HOUR, (first + hours) * HOUR, (0, 48 * HOUR))
    assert (found.listened.toarray() == expected).all()
    assert (found.crowds.toarray() == expected.sum(axis=0)).all()
