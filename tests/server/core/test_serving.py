"""The serving state: patched, saved, shared and built again."""

import multiprocessing
import random
import shutil
import threading
import zipfile
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from graph import packing
from graph.errors import NotFoundError
from graph.records import PRIVATE
from graph.stations.request import Request
from graph.store import changes
from graph.store.writer import write
from profiles import matrices
from server import keeper
from server.admin import backups, erasure
from server.admin import catalogue as stations
from server.core import builds, serving
from server.core.home import Home
from server.data import imports
from server.data.importing import Options, import_file
from server.lab import training
from server.player import playable
from server.stations import embeddings, recommending, searching
from tests import networks
from tests.networks import GENRES
from tests.processes import Served, below, status_of, until

FANS = "jazz-1", "metal-2", "nobody"


def never(*_):
    raise AssertionError("Nothing was to be built.")


@pytest.fixture
def large(home, monkeypatch):
    monkeypatch.setattr(serving, "MANY_STATIONS", 1)
    networks.plant(home, listeners=24, size=7)
    return home


def worker(home):
    """As a worker of the server has it, with the follower's ticks in the test's hands."""
    own = Home(home.settings)
    follower = keeper.Follower(own)
    serving.state(own)
    return own, follower


def rebuild(home):
    keeper.rebuild(Home(home.settings))


def afresh(home):
    serving.holder(own := Home(home.settings)).adopt(builds.build(own))
    return own


def found(home, text):
    return [hit.station for hit in searching.search(home, text, by_meaning=False).hits(50)]


def answers(home):
    lists = [
        [(item.station, round(item.score, 4), item.reason) for item in networks.items(home, fan)]
        for fan in FANS
    ]
    return lists, found(home, "jazz style"), found(home, "")


def test_only_what_skywave_defines_can_be_named():
    assert packing.named("graph.stations.request:Request") is Request
    for name in "os:system", "server.keeper:os.system", "server.keeper:FileLock":
        with pytest.raises(ValueError, match="not Skywave's"):
            packing.named(name)


def test_every_kind_of_value_comes_back_as_it_was(tmp_path):
    fixed = np.asfortranarray(np.arange(6, dtype=np.int16).reshape(2, 3))
    fixed.flags.writeable = False
    frame = pl.DataFrame({"n": [1, 2], "gaps": [None, 0.5], "words": [["é"], []]})
    plain = [{1: ("a", float("inf")), frozenset({"b"}): {None}}, np.float32(0.1), Request(7)]
    values = {
        "arrays": (fixed, np.zeros(0), matrices.one_hot(np.array([2, 0]), 3)),
        "frame": frame,
        "plain": plain,
        "again": defaultdict(list, same=plain),
        "lock": [threading.Lock()],
        "foreign": NamedTuple("Foreign", [])(),
    }
    with (path := tmp_path / "packed").open("wb") as file:
        packing.pack(file, {"fact": 1}, values)
    back = packing.Packed(path)
    path.unlink()
    assert (back.facts, list(back.names)) == ({"fact": 1}, ["arrays", "frame", "plain", "again"])
    array, empty, matrix = back["arrays"]
    assert (array.tolist(), array.dtype, array.strides) == (fixed.tolist(), np.int16, (2, 4))
    assert (array.flags.writeable, empty.flags.writeable) == (False, True)
    assert matrix.toarray().tolist() == [[0, 0, 1], [1, 0, 0]]
    assert back["frame"].equals(frame) and back["frame"].schema == frame.schema
    assert back["plain"] == plain and type(back["plain"][1]) is np.float32
    assert back["again"]["same"] is back["plain"] and back["again"]["missing"] == []


@pytest.mark.parametrize("trained", [False, True])
def test_a_saved_state_answers_as_one_that_is_built(large, monkeypatch, trained):
    if trained:
        training.train(large)
    expected = answers(large), embeddings.status(large)
    built = keeper.rebuild(Home(large.settings)).catalogue
    derived = map(packing.name_of, built.derivations().keys() - built.memos)
    assert set(derived) < set(builds.load(large).catalogue.saved.names)
    monkeypatch.setattr(builds, "build", never)
    own = Home(large.settings)
    assert (answers(own), embeddings.status(own, serving.catalogue(own))) == expected


@pytest.mark.both_engines
def test_a_patched_state_reaches_what_a_rebuilt_one_does(large, monkeypatch, tmp_path):
    """Scores rest on other stations too, so they are equal only after the next build."""
    rebuild(large)
    patched, follower = worker(large)
    chance, keys = random.Random(0), ["jazz-0", "folk-1"]

    def add(key):
        row = {"station": key, "name": f"Radio {key}", "country": chance.choice(["DE", None])}
        write(large.database, "stations", [row | {"tags": [chance.choice(GENRES), f"own {key}"]}])
        keys.append(key)

    def add_own(name):
        (path := tmp_path / "own.m3u").write_text(f"#EXTINF:-1,Radio {name}\nhttp://{name}.test/\n")
        import_file(large, path, Options(listener="ann"))

    def reached(home):
        held = serving.catalogue(home)
        details = held.pooled.select("country", "listings")
        own = {
            key: (
                *(each[at] for each in (held.names, held.private, held.heard, held.leads)),
                *(playable.kinds(held)[at], details.row(at), held.top_tags(held.known_tags, at, 9)),
            )
            for key, at in held.position_of.items()
        }
        asked = [{"mode": "cold"}, {"tags": ("jazz",)}, {"tags": (f"own {keys[-1]}",)}, {}]
        lists = [set(networks.listed(home, "jazz-1", n=99, **each)) for each in asked]
        lists.append(set(networks.listed(home, "ann", n=99)))
        return own, lists, [set(found(home, text)) for text in ("radio", "metal", keys[-1], "")]

    steps = [
        add,
        add_own,
        lambda _: erasure.erase(large, "ann"),
        lambda key: (networks.hear(large, "somebody new", key), keys.append(key)),
        lambda _: networks.hear(large, "folk-0", chance.choice(keys[2:])),
        lambda _: networks.add_stations(large, **{chance.choice(keys): ["metal"]}),
        lambda _: write(large.database, "stations", [{"station": keys[0], "name": "Radio Other"}]),
        lambda _: stations.delete(large, keys.pop(chance.randrange(len(keys)))),
    ]
    for number, step in enumerate([add, add, add_own, *chance.sample(steps, len(steps))]):
        step(f"new{chr(97 + number) * 4}")
        with monkeypatch.context() as barred:
            barred.setattr(builds, "build", never)
            got = reached(patched)
        assert got == reached(afresh(large))
    rebuild(large)
    follower.tick()
    assert answers(patched) == answers(afresh(large))


def test_stations_beyond_the_spare_positions_wait_for_the_next_build(large, monkeypatch):
    monkeypatch.setattr(keeper, "SPARE_POSITIONS", 0)
    rebuild(large)
    own, follower = worker(large)
    before = answers(own)
    networks.add_stations(large, late=["polka"])
    assert answers(own) == before and not found(own, "polka")
    rebuild(large)
    follower.tick()
    assert found(own, "polka") == ["late"]


def test_the_last_state_serves_after_a_failed_build(home, monkeypatch, caplog):
    networks.add_stations(home, early=["jazz"])
    assert serving.catalogue(home).keys == ["early"]
    monkeypatch.setattr(builds, "build", never)
    networks.add_stations(home, late=["jazz"])
    assert serving.catalogue(home).keys == ["early"] and "still serves" in caplog.text


def test_lists_go_on_once_a_directory_is_undone(home, tmp_path):
    rows = (f"s{n},Radio {n},http://s{n}.test/,jazz,{n + 20}" for n in range(220))
    (file := tmp_path / "all.csv").write_text("\n".join(["station,name,url,tags,votes", *rows]))
    number = import_file(home, file).id
    write(home.database, "tags", [{"artist": "Nina", "tag": "jazz"}])
    write(home.database, "listens", [{"listener": "ann", "artist": "Nina"}])
    assert len(recommending.recommend(home, "ann", Request()).items) == 10
    imports.undo(home, number)
    assert recommending.recommend(home, "ann", Request()).items == []


def test_a_first_listen_and_new_plays_keep_the_catalogue(large):
    networks.add_stations(large, quiet=["jazz"])
    rebuild(large)
    own, follower = worker(large)
    before = serving.catalogue(own)
    assert networks.listed(own, "jazz-1", mode="cold") == ["quiet"]
    networks.hear(large, "somebody new", "quiet")
    write(large.database, "plays", [{"station": "jazz-0", "artist": "New", "time": 2 * 10**12}])
    assert networks.listed(own, "jazz-1", mode="cold") == []
    assert serving.catalogue(own) is before
    rebuild(large)
    follower.tick()
    assert "New" in serving.catalogue(own).artist_names.values()


def test_an_erased_listeners_station_leaves_the_workers_and_the_file(large, tmp_path):
    (path := tmp_path / "mine.m3u").write_text("#EXTINF:-1,Hidden Cove\nhttp://cove.invalid/a\n")
    import_file(large, path, Options(listener="ann"))
    rebuild(large)
    own, _ = worker(large)
    (key,) = (key for key in serving.catalogue(own).keys if key.startswith(PRIVATE))
    file = large.serving / "state"
    before = file.read_bytes()
    assert b"Hidden Cove" in before
    under_way = changes.new_token(large.database), builds.build(large)

    erasure.erase(large, "ann")
    assert not file.exists() and "Hidden Cove" not in serving.catalogue(own).names
    with pytest.raises(NotFoundError):
        recommending.similar(own, key, Request())
    builds.save(large, under_way[1], under_way[0])
    assert not file.exists()
    file.write_bytes(before)  # as on another server
    assert builds.load(large) is None and not file.exists()


def test_a_file_that_is_damaged_or_not_of_this_state_is_not_used(
    large, monkeypatch, tmp_path, new_home
):
    rebuild(large)
    backups.back_up(large, backup := tmp_path / "backup.zip")
    assert not [name for name in zipfile.ZipFile(backup).namelist() if "cache" in name]
    rebuild(large)
    file = large.serving / "state"
    whole = file.read_bytes()
    for damaged in b"", whole[:5], whole[: len(whole) // 2], b"?" + whole[1:]:
        file.unlink(missing_ok=True)
        file.write_bytes(damaged)
        assert builds.load(large) is None
    file.write_bytes(whole)
    assert builds.load(large)
    with monkeypatch.context() as upgraded:
        upgraded.setattr(builds, "code", lambda: 0)
        assert builds.load(large) is None
    restored = new_home()
    shutil.copytree(large.serving, restored.serving)
    backups.restore(restored, backup)
    assert not restored.serving.exists()
    shutil.copytree(large.serving, restored.serving)
    assert builds.basis(restored) == builds.basis(large) and builds.load(restored) is None
    networks.add_stations(large, late=["jazz"])
    assert "late" in serving.catalogue(Home(large.settings)).keys


def test_a_worker_builds_its_own_if_nothing_can_be_saved(large, caplog):
    large.serving.with_suffix(".lock").mkdir(parents=True)  # in the way of the keeper's lock
    large.serving.write_text("in the way")
    follower = keeper.Follower(own := Home(large.settings))
    serving.holder(own).renew()
    follower.tick()
    assert networks.genres(networks.listed(own, "jazz-1", n=3)) == {"jazz"}
    assert "builds its own" in caplog.text


def test_a_new_worker_waits_for_what_it_missed_and_outlives_a_dead_keeper(large, caplog):
    rebuild(large)
    networks.add_stations(large, late=["jazz"])
    follower = keeper.Follower(own := Home(large.settings))
    serving.holder(own).renew()
    follower.tick()
    assert serving.holder(own).build is None
    (process,) = (each for each in multiprocessing.active_children() if each.name == "keeper")
    process.kill()
    process.join()
    follower.tick()
    assert "late" in serving.catalogue(own).keys and "builds its own" in caplog.text


def test_the_server_builds_a_large_state_in_another_process(home):
    rows = [{"station": f"s{n}", "tags": ["jazz"]} for n in range(serving.MANY_STATIONS)]
    write(home.database, "stations", rows)
    with Served(home, "--no-jobs") as server:
        assert server.http.get("/stations/s1").status_code == 200
        first = builds.stamp(home)
        networks.add_stations(home, late=["polka"])
        assert "/stations/late" in server.http.get("/search?q=polka").text
        until(lambda: builds.stamp(home) != first)
        started = below(server.process.pid)
    assert first and "late" in builds.load(home).catalogue.keys
    until(lambda: not any(map(status_of, started)), 30)
