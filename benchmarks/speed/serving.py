"""Lists over HTTP, from one granian worker on loopback, asked for by `wrk`."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.speed.datasets import Dataset
from benchmarks.speed.figures import Row, ratios
from graph.store import reader
from server.accounts import tokens

SECONDS = 4
CONNECTIONS = 4
BIN = Path(sys.executable).parent
OURS = BIN / "skywave", "serve", "--no-jobs"
PEER = (
    *(BIN / "granian", "--interface", "wsgi", "--blocking-threads", 1, "--log-level", "error"),
    *("--factory", "benchmarks.speed.peer_server:create_app"),
)
RANDOM_LISTENERS = """
local keys = {}
for key in io.lines("%s") do keys[#keys + 1] = key end
math.randomseed(os.time())
request = function()
  return wrk.format(nil, "/api/v1/listeners/" .. keys[math.random(#keys)] .. "/recommendations")
end
"""
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


@contextmanager
def _serving(command: tuple[object, ...], data: Dataset) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, command), "--port", str(port), "--workers", "1"]
    environment = os.environ | data.settings
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
        finally:
            process.terminate()


def _await(url: str, authorization: str) -> None:
    for _ in range(300):
        with suppress(httpx.TransportError):
            first = f"{url}/api/v1/listeners/nobody/recommendations"
            httpx.get(
                first, headers={"Authorization": authorization}, timeout=300
            ).raise_for_status()
            return
        time.sleep(1)


def _load(url: str, authorization: str, script: Path) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}", "--latency", "--timeout", "60"]
    command += "-s", str(script), "-H", f"Authorization: {authorization}", url
    report = subprocess.check_output(command, text=True)
    figures = re.search(r"99%\s+([\d.]+)(\w+).*Requests/sec:\s+(\S+)", report, re.DOTALL)
    if figures is None or "Non-2xx" in report:
        raise SystemExit(report)
    return float(figures[3]), float(figures[1]) * MILLISECONDS[figures[2]]


def _peak(server: psutil.Process) -> str:
    """The sum over the server's processes, in MiB."""
    states = (Path(f"/proc/{own.pid}/status") for own in (server, *server.children(recursive=True)))
    peaks = (re.findall(r"VmHWM:\s+(\d+)", state.read_text()) for state in states)
    return f"{sum(int(peak) for found in peaks for peak in found) // 1024:,}"


def lists(data: Dataset, rounds: int) -> Iterator[Row]:
    home = data.trained()
    authorization = f"Bearer {tokens.create(home, 'admin')}"
    with ExitStack() as stack:
        keys, script = (Path(stack.enter_context(tempfile.TemporaryDirectory())) / n for n in "ks")
        keys.write_text(
            "\n".join(reader.listeners(stack.enter_context(home.database.reading()))["key"])
        )
        script.write_text(RANDOM_LISTENERS % keys)
        servers = [stack.enter_context(_serving(command, data)) for command in (OURS, PEER)]
        for url, _ in servers:
            _await(url, authorization)
        # The first round warms up.
        runs = [
            [_load(url, authorization, script) for url, _ in servers] for _ in range(rounds + 1)
        ]
        peaks = " / ".join(_peak(process) for _, process in servers)
    sides = [list(zip(*side, strict=True)) for side in zip(*runs[1:], strict=True)]
    cells = (f"{median(rates):,.0f}/s, p99 {median(tails):.1f} ms" for rates, tails in sides)
    yield Row("Lists over HTTP", *cells, ratios(sides[0][0], sides[1][0]), peaks)
