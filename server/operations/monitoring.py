"""One server's figures, in Prometheus's terms. Every label comes from a fixed set."""

from collections.abc import Iterator

from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from graph.errors import UnavailableError
from server.home import Home
from server.jobs.declaring import WORKERS
from server.jobs.ledger import ACTIVE
from server.jobs.tables import jobs
from server.operations import health
from server.web.counting import WORKER, RequestMetrics


class Figures:
    """A collector for `prometheus_client`."""

    def __init__(self, home: Home, requests: RequestMetrics) -> None:
        self._home, self._requests = home, requests

    def collect(self) -> Iterator[Metric]:
        for metric in self._requests.collect():
            if metric.name == WORKER:
                yield from _workers({int(sample.value) for sample in metric.samples})
            else:
                yield metric
        try:
            stored = [*_installation(self._home), *_jobs(self._home)]
        except UnavailableError:
            stored = []
        yield _gauge("database_up", "Whether the database answers.", bool(stored))
        yield from stored


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"skywave_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"skywave_{name}", meaning, labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family


def _workers(pids: set[int]) -> Iterator[Metric]:
    """Those that still live; nothing where there is no `/proc`."""
    resident = [
        metric.samples[0].value
        for pid in pids
        for metric in ProcessCollector(pid=pid.__int__, registry=None).collect()
        if metric.name == "process_resident_memory_bytes"
    ]
    if resident:
        yield _gauge("workers", "Living workers.", len(resident))
        yield _gauge("largest_worker_bytes", "Resident memory, models included.", max(resident))


def _installation(home: Home) -> Iterator[Metric]:
    state = health.check(home)
    yield _gauge("database_bytes", "The size of the database.", state.database_bytes)
    yield _gauge("disk_free_bytes", "Free space on this machine.", state.free_bytes)
    worked = {str(lane): float(lane in state.lanes) for lane in WORKERS}
    yield _gauges("lane_up", "Whether some server works this lane of jobs.", "lane", worked)
    trained = {family: time / 1000 for family, time in state.models.items()}
    meaning = "When the model that this server holds was trained."
    yield _gauges("model_trained_timestamp_seconds", meaning, "family", trained)


def _jobs(home: Home) -> Iterator[Metric]:
    active = select(jobs.c.status, func.count()).where(jobs.c.status.in_(ACTIVE))
    newest = select(func.max(jobs.c.id)).where(jobs.c.status.in_(("done", "failed")))
    last = select(jobs.c.kind, jobs.c.status).where(jobs.c.id.in_(newest.group_by(jobs.c.kind)))
    with home.database.reading() as connection:
        counts = dict(connection.execute(active.group_by(jobs.c.status)).all())
        failed = {kind: float(status == "failed") for kind, status in connection.execute(last)}
    yield _gauges("jobs", "Unfinished jobs.", "status", {s: counts.get(s, 0) for s in ACTIVE})
    yield _gauges("job_failed", "Whether the last job of this kind failed.", "kind", failed)
