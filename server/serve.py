"""The production server: granian's workers, and the job runner and the follower beside them."""

import atexit
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from graph.errors import SkywaveError
from server.core import logs, processes
from server.core.home import Home
from server.jobs import runner
from server.live import hook
from server.settings import Settings
from server.uploads import storage
from server.web import concurrency, lanes

MOST_DEFAULT_WORKERS = 4
TICK_SECONDS = 0.5
TICKS_BETWEEN_CHORES = 10

log = logging.getLogger(__name__)


def serve(
    home: Home,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int | None = None,
    *,
    demo: bool = False,
    jobs: bool = True,
    on_ready: Callable[[str], Any] = print,
) -> None:
    """Serves until SIGINT or SIGTERM, then lets requests finish. Port 0 takes a free one."""
    address, port = _free_address(host, port)
    if demo and not ipaddress.ip_address(address).is_loopback:
        raise SkywaveError("The demo lets anyone in as an admin, so it serves on loopback only.")
    logs.set_up(home.settings)
    _ = home.database, home.secret, home.models  # made once, before the workers race to
    server = Granian(
        "skywave",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=workers or min(os.cpu_count() or 1, MOST_DEFAULT_WORKERS),
        blocking_threads=lanes.threads_needed(home.settings.threads),
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=processes.SHUTDOWN_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )
    threading.Thread(target=_announce, args=(address, port, on_ready), daemon=True).start()
    with (
        _multiprocess_metrics(),
        processes.supervise(home.settings, {"follower": _follow} if home.shared else {}),
        runner.running(home) if jobs else nullcontext(),
    ):
        log.info("Starting", extra={"fields": {"address": address, "port": port}})
        # granian's own loader would import a `server.py` that lies in the working directory.
        server.serve(target_loader=partial(_load, home.settings, demo), wrap_loader=False)
    log.info("Stopped")


@contextmanager
def _multiprocess_metrics() -> Iterator[None]:
    """Gives the workers, which inherit the environment, a folder for prometheus_client.

    It is in memory where possible: on a full disk, writing to a mapped file kills the process.
    """
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="skywave-metrics-", dir=memory) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["PROMETHEUS_MULTIPROC_DIR"]


def _load(settings: Settings, demo: bool) -> Callable[..., Any]:
    processes.start_child(settings, signal.SIGTERM)
    processes.wake_on_signal()
    from server import keeper
    from server.app import create_app
    from server.web import probes

    app = create_app(home := Home(settings), demo=demo)
    keeper.follow(home)
    probes.start_warm_up(home)
    gc.freeze()  # what was imported stays, so the collector need never walk it again
    gc.set_threshold(10_000)
    sys.setswitchinterval(concurrency.SWITCH_SECONDS)
    # granian's threads abort the process if they outlive the interpreter's teardown, so skip that.
    # Handlers registered while serving run before this one.
    atexit.register(os._exit, 0)
    return concurrency.Relay(app)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """granian would quietly share a port with another server, so it is tried first."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
            return probe.getsockname()[:2]
    except OSError as error:
        raise SkywaveError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error


def _announce(address: str, port: int, on_ready: Callable[[str], Any]) -> None:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    while True:
        with suppress(OSError), socket.create_connection((reachable, port), timeout=1):
            break
        time.sleep(0.05)
    on_ready(f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}")


def _follow(home: Home) -> None:
    """What each server on a shared database does for its own folder, even if it runs no jobs."""
    while mirror := home.mirror:
        for _ in range(TICKS_BETWEEN_CHORES):
            mirror.catch_up()
            time.sleep(TICK_SECONDS)
        storage.delete_strays(home)
        hook.store_visits(home)
