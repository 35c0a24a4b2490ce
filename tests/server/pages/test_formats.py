from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from server.core import clock
from server.pages._artwork import artwork, initials
from server.pages._filters import ago, duration, heat_levels, moment, number, percent


def test_figures():
    assert [number(1234.5, 1), number(-0.2), number(None)] == ["1,234.5", "0", "–"]
    assert [percent(0.256), percent(float("nan"))] == ["26%", "–"]
    assert [duration(s) for s in (40, 600, 3599, 36_300)] == ["40 s", "10 min", "1 h", "10 h 5 min"]


def test_times():
    assert moment(1_000_000_000_000, "Europe/Brussels") == "09 Sep 2001, 03:46 CEST"
    hours = [ago(clock.now() + round(n * 3_600_000)) for n in (-49, -1.1, -0.001, 3)]
    assert hours == ["2 days ago", "1 hour ago", "just now", "in 3 hours"]


def test_heat_keeps_a_little_apart_from_nothing():
    assert heat_levels([[0, 1, None], [50, 100, float("nan")]]) == [[0, 1, 0], [4, 8, 0]]


@pytest.mark.parametrize(
    ("name", "letters"), [("Radio Nova", "No"), ("the jazz cellar", "JC"), ("FM", "Fm"), ("!", "")]
)
def test_initials(name, letters):
    assert initials(name) == letters


@given(st.text(), st.text())
def test_artwork_is_well_formed_whatever_the_name(key, name):
    assert ElementTree.fromstring(artwork(key, name))[-1].text == (initials(name or key) or None)
