"""Work on a real Dask scheduler with two worker processes gives what one machine gives."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st

from graph import modelfiles, snapshot, workers
from graph.errors import SkywaveError
from graph.stations.scorers import ease, factorisation
from profiles import kernels
from profiles.matrices import inverse
from server.commands import skywave
from server.core import models
from tests.networks import plant
from tests.processes import free_port


class Cluster:
    def __init__(self, stack, folder):
        self.stack, self.folder, port = stack, folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.start("scheduler", "--port", port)
        self.client = stack.enter_context(Client(self.address, timeout=120, set_as_default=False))
        self.workers = {}

    def start(self, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        process = subprocess.Popen(
            command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def fill_up(self):
        while len(self.workers) < 2:
            port = free_port()
            own = "--worker-port", port, "--local-directory", self.folder
            self.workers[f"tcp://127.0.0.1:{port}"] = self.start(
                "worker", self.address, "--no-nanny", "--nthreads", 1, *own
            )
        self.client.wait_for_workers(2, timeout=120)

    def tasks_done(self):
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)

    def kill_one_at_work(self, after, stop):
        """Once the workers have done `after` tasks, kills one that has a task in hand."""
        while not stop.is_set():
            if sum(self.tasks_done().values()) >= after:
                for address, tasks in self.client.processing().items():
                    if tasks:
                        self.workers.pop(address).kill()
                        return
            time.sleep(0.005)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("dask"))


def run(*arguments, scheduler=None):
    result = CliRunner().invoke(
        skywave, arguments, env={"SKYWAVE_SCHEDULER": scheduler}, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def saved(home):
    _, facts, arrays = modelfiles.load(models.STATIONS.folder(home))
    dense = {k: v if isinstance(v, np.ndarray) else v.toarray() for k, v in arrays.items()}
    return facts, dense


def test_training_lists_and_folds_are_the_same_on_a_cluster_that_loses_a_worker(
    home, cluster, monkeypatch
):
    plant(home)
    for module, name, size in (
        (factorisation, "ROWS_IN_A_PARTITION", 100),
        (ease, "LISTENERS_IN_A_PARTITION", 60),
        (snapshot, "LISTENS_IN_A_PARTITION", 1_000),
        (kernels, "CELLS_PER_BLOCK", 30_000),
    ):
        monkeypatch.setattr(module, name, size)
    train = "train", "--model", "als", "--model", "edlae"
    lists = "recommend", "--all", "--format", "csv"
    folds = "evaluate", "--model", "edlae", "--model", "popular", "--json"
    run(*train)
    facts, arrays = saved(home)
    expected = run(*lists), json.loads(run(*folds))["models"]

    cluster.fill_up()
    killer = threading.Thread(target=cluster.kill_one_at_work, args=(20, stop := threading.Event()))
    killer.start()
    try:
        run(*train, scheduler=cluster.address)
    finally:
        stop.set()
        killer.join()
    assert len(cluster.workers) == 1
    assert saved(home)[0] == facts
    assert facts["weights"]
    np.testing.assert_equal(saved(home)[1], arrays)

    cluster.fill_up()
    before = sum(cluster.tasks_done().values())
    assert run(*lists, scheduler=cluster.address) == expected[0]
    assert (between := sum(cluster.tasks_done().values())) > before + 1
    assert json.loads(run(*folds, scheduler=cluster.address))["models"] == expected[1]
    assert sum(cluster.tasks_done().values()) >= between + 3

    def refuse(piece):
        raise SkywaveError(f"Not {piece}.")

    with workers.working(cluster.address), pytest.raises(SkywaveError, match="Not 7"):
        workers.each(refuse, [7])


def test_a_large_array_comes_back_fit_for_linear_algebra(cluster):
    cluster.fill_up()
    with workers.working(cluster.address):
        grams = workers.each(lambda size: np.eye(size, dtype=np.float32), [700, 701, 702, 703])
    for gram in grams:
        np.testing.assert_allclose(inverse(gram, 1.0), np.eye(len(gram)) / 2, atol=1e-6)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(SkywaveError, match=address), workers.working(address):
            pass


@given(st.integers(0, 500), st.integers(1, 60))
def test_partitions_cover_everything_once_and_evenly(size, most):
    runs = [range(size)[run] for run in workers.partitions(size, most)]
    assert [index for run in runs for index in run] == list(range(size))
    lengths = list(map(len, runs))
    assert max(lengths) <= most
    assert max(lengths) - min(lengths) <= 1
