"""Background work that survives a restart, reports its progress and can be cancelled."""

from server.jobs.execution import run_pending
from server.jobs.queue import Job, cancel, enqueue, get, recent
from server.jobs.registry import job

__all__ = ["Job", "cancel", "enqueue", "get", "job", "recent", "run_pending"]
