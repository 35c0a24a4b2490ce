"""A history that a process has kept equals the one that a new process reads."""

import random

import numpy as np
import pytest

from graph.stations.request import Request
from graph.store import edge_changes, reader, revisions, writer
from profiles.decay import HOUR
from server.admin import erasure
from server.core import listening, serving
from server.core.home import Home
from server.lab import training
from server.player import feedback
from server.stations import recommending
from tests import networks

LISTENERS = "jazz-0", "folk-1", "newcomer"
EVENTS = "listen", "listen", "skip", "like", "dislike"


def plain(own):
    edges = (
        (kind.targets.tolist(), kind.values.tolist(), kind.taste.tolist())
        for kind in (own.stations, own.tracks)
    )
    return own.ids.tolist(), *edges, own.stated_tags.toarray().tolist(), own.newer_artists


@pytest.mark.both_engines
def test_whatever_another_process_writes_shows_at_once(home, monkeypatch):
    monkeypatch.setattr(listening, "LONG_HISTORY", 7)
    monkeypatch.setattr(edge_changes, "REVISIONS_KEPT", 4)
    monkeypatch.setattr(edge_changes, "_SWEEP_EVERY", 2)
    networks.plant(home, listeners=8, size=6)
    catalogue, other, dice = serving.catalogue(home), Home(home.settings), random.Random(1)
    for step in range(50):
        key = dice.choice(LISTENERS)
        row = {"listener": key, "time": networks.START + dice.randrange(2000) * HOUR}
        if step % 23 == 22:
            erasure.erase(other, key)
        elif step % 6 == 5:
            feedback.set_tags(other, key, {"metal": dice.choice([*feedback.TAG_WEIGHTS])})
        elif step % 2:
            heard = {"artist": f"jazz band {dice.randrange(10)}", "title": f"song {step % 4}"}
            writer.write(other.database, "listens", [row | heard])
        else:
            heard = {"station": f"metal-{dice.randrange(6)}", "event": dice.choice(EVENTS)}
            writer.write(other.database, "listens", [row | heard])
        for key in dice.sample(LISTENERS, dice.randrange(4)):
            other.cache = type(other.cache)()
            kept, fresh = (listening.history(each, key, catalogue) for each in (home, other))
            assert plain(kept) == plain(fresh), step
    other.close()


def test_only_what_has_changed_is_read_again_and_memory_is_bounded(home, monkeypatch):
    monkeypatch.setattr(listening, "LONG_HISTORY", 1)
    networks.plant(home, listeners=8, size=6, plays=False)
    catalogue, whole, read = serving.catalogue(home), [], reader.one_listener
    monkeypatch.setattr(reader, "one_listener", lambda *given: whole.append(1) or read(*given))
    first, second = (listening.history(home, key, catalogue) for key in LISTENERS[:2])
    feedback.set_tags(home, "jazz-0", {"metal": "mute"})
    assert listening.history(home, "folk-1", catalogue) is second
    muted = listening.history(home, "jazz-0", catalogue)
    assert (muted.stations, np.sign(muted.stated_tags.data).tolist()) == (first.stations, [-1])
    assert len(whole) == 2
    monkeypatch.setattr(listening, "MOST_BYTES", 2 * listening.BYTES_OF_A_LISTENER)
    listening.history(home, "metal-0", catalogue)
    assert listening.history(home, "folk-1", catalogue) is not second


def test_a_list_never_depends_on_the_one_before(home):
    networks.plant(home, listeners=8, size=6)
    places = [{"station": f"jazz-{n}", "country": "FR" if n % 2 else "DE"} for n in range(6)]
    writer.write(home.database, "stations", places)
    training.train(home, also=["time-of-day"])
    state, dice, seen = recommending.recommender(home), random.Random(0), set()
    kept, other = listening.history(home, "jazz-0", state.catalogue), Home(home.settings)
    asked = {"model": None, "at": networks.START, "languages": (), "country": None, "mode": "new"}
    choices = {
        "model": (None, "time-of-day"),
        "at": (networks.START, networks.START + 6 * HOUR),
        "languages": ((), ("fr",)),
        "country": (None, "DE"),
        "mode": ("new", "mixed"),
    }
    for _ in range(150):
        changed = dice.choice([*choices])
        asked[changed] = dice.choice(choices[changed])
        request = Request(mode=asked["mode"])
        context = recommending.Context(*list(asked.values())[:-1])
        other.cache = type(other.cache)()
        fresh = listening.history(other, "jazz-0", state.catalogue)
        lists = [recommending.list_for(state, own, request, context).items for own in (kept, fresh)]
        assert lists[0] == lists[1], asked
        seen.add(repr(lists[0]))
    assert len(seen) > 8
    other.close()


def test_what_each_request_reads_does_not_grow_with_the_stations(home):
    files = [{"station": f"s{n}", "artist": "a", "title": "t", "path": "/t.mp3"} for n in range(40)]
    writer.write(home.database, "library", files[:2])
    before = revisions.latest(home.database)
    writer.write(home.database, "library", files[2:])
    after = revisions.latest(home.database)
    assert after.keys() == before.keys() and after["files"] > before["files"]
