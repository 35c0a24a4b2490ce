"""A few of the kills that `python -m tests.killing` makes by the hundred."""

import pytest

from tests import killing


@pytest.mark.both_engines
@pytest.mark.parametrize("victim", killing.VICTIMS)
def test_a_kill_loses_nothing_and_doubles_nothing(home, victim):
    assert killing.trial(victim, home, kills=1, seed=0).total() == 1
