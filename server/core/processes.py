"""The processes that the server starts: kept alive while it runs, and gone when it is."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from multiprocessing.process import BaseProcess

from graph.errors import SkywaveError, UnavailableError
from server.core import logs
from server.core.home import Home
from server.settings import Settings

SHUTDOWN_SECONDS = 10
PAUSE_AFTER_FAULT_SECONDS = 3
_WATCH_SECONDS = 0.1

log = logging.getLogger(__name__)


def start_child(settings: Settings, orphan_signal: int) -> None:
    """Sets up the log, and has the signal sent to this process once the server is gone."""
    logs.set_up(settings)
    os.setpgid(0, 0)  # Ctrl-C is for the server alone, which then ends its children in order

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.killpg(0, orphan_signal)
            time.sleep(SHUTDOWN_SECONDS)
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=follow_parent, daemon=True).start()


def wake_on_signal() -> None:
    """The system may give a signal to any thread, but its handler runs only once the main thread
    wakes. So the first signal is sent on to the calling thread, which must be the main one."""
    main, (reading, writing) = threading.get_ident(), os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)

    def pass_on() -> None:
        signal.pthread_kill(main, os.read(reading, 1)[0])

    threading.Thread(target=pass_on, daemon=True).start()


@contextmanager
def supervise(settings: Settings, works: Mapping[str, Callable[[Home], object]]) -> Iterator[None]:
    """Runs each in a process of that name, again whenever it ends. The block's end kills them."""
    stop = threading.Event()
    starts = [partial(_start, settings, name, work) for name, work in works.items()]
    watchers = [threading.Thread(target=_watch, args=(start(), start, stop)) for start in starts]
    for watcher in watchers:
        watcher.start()
    try:
        yield
    finally:
        stop.set()
        for watcher in watchers:
            watcher.join()


def _start(settings: Settings, name: str, work: Callable[[Home], object]) -> BaseProcess:
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_run, args=(settings, work), name=name)
    process.start()
    return process


def _watch(process: BaseProcess, start: Callable[[], BaseProcess], stop: threading.Event) -> None:
    while True:
        while not stop.wait(_WATCH_SECONDS) and process.is_alive():
            pass
        process.kill()
        process.join()
        if stop.wait(PAUSE_AFTER_FAULT_SECONDS if process.exitcode else 0):
            return
        process = start()


def _run(settings: Settings, work: Callable[[Home], object]) -> None:
    """Ends without waiting for its threads: a job must not go on once its lane is lost."""
    start_child(settings, signal.SIGKILL)
    try:
        work(Home(settings))
    except BaseException as error:
        foreseen = isinstance(error, SkywaveError | UnavailableError)
        log.error("Stopped, and will start again: %s", error, exc_info=not foreseen)
        os._exit(1)
    os._exit(0)
