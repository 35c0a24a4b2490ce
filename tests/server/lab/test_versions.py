"""Which version serves, whatever happens during a training or to the clock."""

import time

import pytest

from graph.store import writer
from server import jobs
from server.admin import erasure
from server.core import clock
from server.lab import retraining, training


@pytest.fixture
def set_clock(monkeypatch):
    """set_clock(hours) puts the machine's clock that far ahead of the true time."""
    true = time.time_ns

    def set_(hours):
        monkeypatch.setattr(time, "time_ns", lambda: true() + hours * 3600 * 10**9)
        monkeypatch.setattr(time, "time", lambda: time.time_ns() / 10**9)

    return set_


def train_and_meanwhile(home, act):
    """Acts once, after the station models have read the graph."""
    waiting = [act]
    training.train(
        home, lambda step, _: step.startswith("Fitting ") and waiting and waiting.pop()()
    )
    assert not waiting


def serving(home):
    return [(each["served"], each["current"]) for each in training.kept(home)]


def test_a_roll_back_during_a_training_holds(radio):
    training.train(radio)
    training.train(radio, serve="popular")
    train_and_meanwhile(radio, lambda: training.roll_back(radio))
    assert serving(radio) == [("popular", False), ("popular", False), ("fusion", True)]
    training.train(radio)
    assert serving(radio)[0] == ("fusion", True)


def test_a_roll_back_keeps_no_version_that_saw_an_erased_listener(radio):
    first = training.train(radio).version
    training.train(radio, serve="popular")
    erasure.erase(radio, "ann")
    train_and_meanwhile(radio, lambda: training.roll_back(radio))
    assert serving(radio) == [("fusion", True)] and training.kept(radio)[0]["version"] != first


@pytest.mark.parametrize("hours", [-2, 2])
def test_models_forget_by_what_they_saw_under_any_clock(radio, set_clock, hours):
    set_clock(hours)
    wrong = training.train(radio).version
    set_clock(0)
    writer.write(radio.database, "listens", [{"listener": "late", "station": "jazz"}])
    assert erasure.erase(radio, "late").retraining is None
    assert erasure.erase(radio, "ann").retraining
    started = clock.now()
    jobs.run_pending(radio)
    [kept] = training.kept(radio)
    assert kept["version"] != wrong and started <= kept["trained"] <= clock.now()


def test_somebody_erased_during_the_first_training_is_forgotten_by_the_next(radio):
    train_and_meanwhile(radio, lambda: erasure.erase(radio, "ann"))
    first = training.kept(radio)[0]["version"]
    jobs.run_pending(radio)
    assert first not in [each["version"] for each in training.kept(radio)]


def test_no_pause_outlasts_a_clock_that_is_set_back(radio, set_clock):
    training.train(radio)
    jobs.cancel(radio, training.start(radio).id)
    retraining.after_upload(radio, by_admin=False)
    assert retraining.train_if_behind(radio) is None
    set_clock(-2)
    assert retraining.train_if_behind(radio) == "after an upload"
