"""Two homes with nothing in common but a database."""

import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from graph import modelfiles
from graph.errors import UnavailableError
from graph.store import locks
from server.admin import backups
from server.core import clock, cluster
from server.core.cluster import file_parts
from server.core.models import SOUND_LIBRARY
from server.uploads import storage
from server.web.rates import Counters

on_postgres = pytest.mark.only_on("postgres")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(cluster, "CHUNK_BYTES", 500)


def save(home, value, family="sample"):
    return modelfiles.save(home.models / family, {}, {"a": np.arange(200) * value})


def served(home):
    home.mirror.catch_up()
    saved = modelfiles.load(home.models / "sample")
    if saved:
        assert saved.arrays["a"].tolist() == [n * saved.arrays["a"][1] for n in range(200)]
    return saved and saved.arrays["a"][1]


def stored_bundles(home):
    with home.database.reading() as connection:
        return set(connection.scalars(select(file_parts.c.bundle)))


@on_postgres
def test_saving_rolling_back_and_removing_reach_the_other_home(home, other):
    assert served(other) is None
    first = save(home, 1)
    assert served(other) == 1
    save(other, 2)
    assert served(home) == 2
    modelfiles.activate(other.models / "sample", first)
    assert served(home) == 1
    modelfiles.remove(home.models / "sample")
    assert served(other) is None
    assert not list(other.folder.rglob("*.npy")) and not stored_bundles(home)


@on_postgres
def test_homes_that_save_at_once_agree_and_keep_only_three(home, other):
    with ThreadPoolExecutor(2) as threads:
        made = list(threads.map(save, [home, other] * 3, range(1, 7)))
    assert served(home) == served(other) == made.index(max(made)) + 1
    assert modelfiles.versions(other.models / "sample") == sorted(made, reverse=True)[:3]
    assert len(stored_bundles(home)) == 3


@on_postgres
def test_a_model_that_was_cut_off_halfway_serves_nowhere(home, other, monkeypatch):
    def half(*arguments):
        put(*arguments)
        raise UnavailableError

    save(home, 1)
    put = cluster.put_file
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(cluster, "put_file", half)
        save(home, 2)
    assert served(other) == served(home) == 1
    save(other, 3)
    assert len(stored_bundles(home)) == 2


@on_postgres
def test_a_damaged_copy_is_fetched_again(home, other):
    save(home, 1)
    (other.models / "sample" / save(other, 2) / "0.npy").write_bytes(b"damaged")
    assert served(other) == 2


@on_postgres
def test_sound_results_come_and_go(home, other):
    sound = SOUND_LIBRARY.of(7)
    assert SOUND_LIBRARY.members(other) == [] and sound.load(other) is None
    modelfiles.save(sound.folder(home), {}, {"a": np.zeros(1)})
    other.mirror.catch_up()
    assert SOUND_LIBRARY.members(other) == [sound] and sound.load(other) and sound.load(home)
    modelfiles.remove(sound.folder(other))
    home.mirror.catch_up()
    assert SOUND_LIBRARY.members(home) == [] and sound.load(home) is None


@on_postgres
def test_a_lone_homes_models_and_secret_are_adopted(home, other, tmp_path):
    modelfiles.save(tmp_path / "lone" / "models" / "sample", {}, {"a": np.arange(200) * 5})
    (tmp_path / "lone" / "secret").write_bytes(b"s" * 32)
    assert len(home.secret) == 32
    backups._publish_files(home, tmp_path / "lone")
    assert (served(other), other.secret, home.secret) == (5, b"s" * 32, b"s" * 32)


@on_postgres
@pytest.mark.parametrize("content", [b"", bytes(range(250)) * 4, bytes(range(256)) * 9])
def test_an_upload_is_read_elsewhere_and_leaves_no_copy(home, other, content):
    upload = storage.add(home, storage.Scope("listener", "ann"), "a.csv", io.BytesIO(content))
    with storage.opened(other, storage.get(other, upload.id)) as path:
        assert (path.read_bytes(), upload.size) == (content, len(content))
    assert not path.exists()
    path.parent.mkdir()
    path.write_bytes(content)  # as a job that was killed leaves it
    storage.forget_listener(home, "ann")
    storage.delete_strays(other)
    assert not path.exists() and not stored_bundles(home) and storage.is_empty(other)


@pytest.mark.both_engines
def test_a_second_reader_of_an_upload_leaves_the_first_one_s_file_alone(home):
    upload = storage.add(home, storage.Scope("admin"), "a.csv", io.BytesIO(b"artist\nAna\n"))
    with storage.opened(home, upload) as first:
        with storage.opened(home, upload) as second:
            assert second.read_bytes() == b"artist\nAna\n"
        assert first.read_bytes() == b"artist\nAna\n"


@pytest.mark.both_engines
def test_a_lock_has_one_holder_and_holds_up_no_writer(home):
    def take(name):
        with locks.held(home.database, name, 0.02, "Busy."), home.database.writing():
            return name

    with ThreadPoolExecutor(1) as thread:
        with locks.held(home.database, "one") as confirm:
            confirm()
            assert thread.submit(take, "two").result() == "two"
            with pytest.raises(locks.BusyError, match=r"Busy\."):
                thread.submit(take, "one").result()
        assert thread.submit(take, "one").result() == "one"


@pytest.mark.both_engines
def test_rates_are_counted_exactly_even_during_an_import(home, monkeypatch):
    counters = [Counters(home), Counters(home)]
    with ThreadPoolExecutor(4) as threads, home.database.writing():
        counts = list(threads.map(lambda each: each.incr("ann", 60), counters * 10))
    assert sorted(counts) == list(range(1, 21))
    assert counters[0].get_expiry("ann") == pytest.approx(time.time() + 60, abs=30)
    assert (counters[0].incr("bob", 1), counters[1].get("ann")) == (1, 20)
    later = clock.now() + 2000
    monkeypatch.setattr(clock, "now", lambda: later)
    assert (counters[0].get("bob"), counters[0].incr("bob", 1)) == (0, 1)
    counters[0].clear("ann")
    assert counters[1].get("ann") == 0
