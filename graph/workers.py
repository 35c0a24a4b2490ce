"""Runs independent pieces of work on this machine's cores, or on a Dask cluster.

The pieces are cut the same way wherever they run, and each runs on one thread, so the results do
not depend on where that is.
"""

import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from graph.errors import SkywaveError
from profiles import extras

MOST_THREADS = 8
MOST_SIDE_BY_SIDE = 3
"""Each of these may hold a model's worth of memory."""
CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60

T = TypeVar("T")
R = TypeVar("R")
_cluster: ContextVar[Any] = ContextVar("cluster", default=None)


@contextmanager
def working(scheduler: str | None = None) -> Iterator[None]:
    """Within it, `each` uses the Dask scheduler at that address, if one is given."""
    with ExitStack() as stack:
        stack.enter_context(_linear_algebra().limit(limits=1, user_api="blas"))
        if scheduler and are_local():
            stack.callback(_cluster.reset, _cluster.set(stack.enter_context(_connected(scheduler))))
        yield


def each(work: Callable[[T], R], pieces: Sequence[T], *, heavy: bool = False) -> list[R]:
    """`work` on every piece. It is sent to a cluster once, with all that it refers to.

    Without a cluster, `heavy` pieces run one at a time, to spare memory.
    """
    if (client := _cluster.get()) is not None:
        return _on_cluster(client, work, pieces)
    return _in_threads(work, pieces, 1 if heavy else MOST_THREADS)


def are_local() -> bool:
    return _cluster.get() is None


def side_by_side(*tasks: Callable[[], Any], heavy: bool = False) -> list[Any]:
    """The results of tasks that stay in this process, and may call `each` themselves."""
    return _in_threads(lambda task: task(), tasks, 1 if heavy else MOST_SIDE_BY_SIDE)


def partitions(size: int, most: int) -> list[slice]:
    """The fewest even runs, of at most `most`, that make up `size`."""
    count = max(-(-size // most), 1)
    return [slice(size * index // count, size * (index + 1) // count) for index in range(count)]


def _in_threads(work: Callable[[T], R], pieces: Sequence[T], most: int) -> list[R]:
    if (threads := min(len(pieces), most, os.cpu_count() or 1)) <= 1:
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(copy_context().run, work, piece) for piece in pieces]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _linear_algebra() -> Any:
    import scipy.linalg  # noqa: F401 - it brings a library of its own, which must be found too
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    if problem := extras.missing("cluster", "A Dask scheduler"):
        raise SkywaveError(problem)
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkywaveError(f"Cannot reach the Dask scheduler at {scheduler}.") from error
    with client, warnings.catch_warnings():
        # The scheduler is meant to hold the data, so that a lost worker's share can be done again.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield client


def _on_cluster(client: Any, work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    import cloudpickle
    from distributed import KilledWorker

    shared = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
    futures = [client.submit(_run, shared, cloudpickle.dumps(p), pure=False) for p in pieces]
    try:
        return [pickle.loads(_awaited(client, future)) for future in futures]
    except (OSError, CancelledError, KilledWorker) as error:
        raise SkywaveError(f"The Dask cluster could not finish the work: {error}") from error


def _awaited(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever on a cluster that has no worker left."""
    while not future.done():
        with suppress(TimeoutError):
            return future.result(timeout=CONNECT_SECONDS)
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    return future.result()


def _run(work: Callable[[T], R], piece: bytes) -> bytes:
    """Dask's own transport hands large arrays back unaligned, which LAPACK refuses."""
    _linear_algebra().limit(limits=1, user_api="blas")
    return pickle.dumps(work(pickle.loads(piece)))
