"""The one cache: when a value stands, when it is patched, and when it is built again."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from server.core import cache
from server.core.cache import Cache
from tests.processes import until


def never(*_):
    raise AssertionError("Nothing was to be worked out.")


@given(st.lists(st.sampled_from(["append", "rewrite", "read"]), max_size=30))
def test_a_patched_value_equals_a_fresh_one_and_only_rewrites_rebuild(steps):
    held, log, builds = Cache(), [], []
    revisions, rewritten, due = {"appended": 0, "rewrites": 0}, True, 0

    def build():
        builds.append(1)
        return list(log)

    def patch(value, moved):
        return value + log[len(value) :] if moved == {"appended"} else None

    for number, step in enumerate([*steps, "read"]):
        if step == "append":
            log.append(number)
            revisions["appended"] += 1
        elif step == "rewrite":
            log.reverse()
            revisions["rewrites"] += 1
            rewritten = True
        else:
            assert held.get(("log",), dict(revisions), build, patch) == log
            due, rewritten = due + rewritten, False
    assert len(builds) == due


def test_none_is_a_value_and_a_failure_is_not():
    held = Cache()
    with pytest.raises(ZeroDivisionError):
        held.get(("x",), {"a": 1}, lambda: 1 / 0)
    assert held.get(("x",), {"a": 1}, lambda: None) is None
    assert held.get(("x",), {"a": 1}, never) is None


def test_one_of_many_threads_builds():
    held, builds, all_there = Cache(), [], threading.Barrier(8)

    def build():
        builds.append(1)
        threading.Event().wait(0.05)
        return object()

    def ask(_):
        all_there.wait()
        return held.get(("x",), {"a": 1}, build)

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == len(builds) == 1


def test_the_least_recently_used_of_a_kind_go_first(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 300)
    held = Cache()
    held.get(("other",), {}, lambda: "kept")
    for number in 1, 2, 3, 1, 4:
        held.get(("plays", number), {}, lambda: np.zeros(100, np.uint8))
    assert [n for n in range(5) if held.peek(("plays", n)) is not None] == [1, 3, 4]
    assert held.peek(("other",)) == "kept"


def test_the_old_value_serves_during_a_slow_rebuild_and_after_a_failed_one(monkeypatch, caplog):
    monkeypatch.setattr(cache, "URGENT_WAIT_SECONDS", 0.01)
    held, done = Cache(), threading.Event()

    def ask(revision, build):
        return held.get_or_stale(("x",), {"a": revision}, build, urgent={"a"})

    assert ask(1, lambda: "first") == "first"
    assert ask(2, lambda: done.wait() and "second") == ask(2, never) == "first"
    done.set()
    until(lambda: held.peek(("x",)) == "second")
    assert ask(2, never) == ask(3, lambda: 1 / 0) == "second"
    until(lambda: "the last state still serves" in caplog.text)


def test_only_urgent_changes_rebuild_once_the_budget_is_spent(monkeypatch):
    monkeypatch.setattr(cache, "BURST_SECONDS", 0.01)
    held = Cache()

    def ask(build, **revisions):
        return held.get_or_stale(("x",), revisions, build, urgent={"catalogue"})

    ask(lambda: threading.Event().wait(0.5) or "first", catalogue=1, plays=1)
    assert ask(lambda: "second", catalogue=1, plays=2) == "first"
    assert ask(lambda: "third", catalogue=2, plays=2) == "third"


def test_a_rebuild_under_way_that_has_the_urgent_change_is_not_repeated(monkeypatch):
    held, started, done = Cache(), threading.Event(), threading.Event()

    def ask(build, **revisions):
        return held.get_or_stale(("x",), revisions, build, urgent={"catalogue"})

    def slow():
        started.set()
        return done.wait() and "second"

    def join_once_done(thread, timeout, join=threading.Thread.join):
        done.set()
        join(thread)

    ask(lambda: "first", catalogue=1, plays=1)
    with monkeypatch.context() as patched:
        patched.setattr(cache, "URGENT_WAIT_SECONDS", 0)
        assert ask(slow, catalogue=2, plays=1) == "first"
    started.wait()
    monkeypatch.setattr(threading.Thread, "join", join_once_done)
    assert ask(lambda: "third", catalogue=2, plays=2) == "second"
