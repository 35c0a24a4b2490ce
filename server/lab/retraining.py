"""When the models are trained without being asked. Importing this loads no numeric library."""

from datetime import timedelta

from graph import modelfiles
from graph.errors import SkywaveError
from server import jobs
from server.core import clock
from server.core.home import Home
from server.core.models import STATIONS
from server.options import Option

HOURS_BETWEEN = Option("retrain_hours", 6)
"""0 switches all automatic training off."""
MOST_HOURS = 24 * 31
GROWTH, LEAST_GROWTH = 0.25, 10
"""Listeners or stations that have grown by this share, and by this many, do not wait."""
PAUSE_AFTER_FAILURE = timedelta(hours=1)
PAUSE_FOR_UPLOADS = timedelta(minutes=15)

_UPLOADED = Option("uploaded_since_training", False)


def set_hours(home: Home, hours: int) -> None:
    if not 0 <= hours <= MOST_HOURS:
        raise SkywaveError(f"Train every 1 to {MOST_HOURS} hours, or give 0 for never.")
    HOURS_BETWEEN.set(home, hours)


def after_upload(home: Home, by_admin: bool) -> None:
    """An admin's upload trains at once. Others' are gathered, so they cannot tie the machine up."""
    if not by_admin:
        _UPLOADED.set(home, True)
    elif HOURS_BETWEEN.get(home):
        jobs.enqueue(home, "train")


def train_if_behind(home: Home) -> str | None:
    """Asks for a training ahead of the schedule if there is a reason, and returns that."""
    latest = jobs.recent(home, "train", 5)
    if any(job.active for job in latest):
        return None
    if (
        latest
        and latest[0].status != "done"
        and clock.is_recent(latest[0].finished, PAUSE_AFTER_FAILURE)
    ):
        return None
    if reason := _reason(home):
        _UPLOADED.set(home, False)
        jobs.enqueue(home, "train", title=f"Train the models: {reason}")
    return reason


def _reason(home: Home) -> str | None:
    from graph.store import explore

    with home.database.reading() as connection:
        sizes = explore.sizes(connection)
    if not sizes["stations"]:
        return None
    if not (versions := modelfiles.versions(STATIONS.folder(home))):
        return "the first time"
    facts = STATIONS.facts(home, versions[0])
    for nodes, count in sizes.items():
        before = facts.get(nodes, 0)
        if count - before >= max(GROWTH * before, LEAST_GROWTH):
            return f"many new {nodes}"
    trained = STATIONS.trained(home, versions[0])
    if _UPLOADED.get(home) and not clock.is_recent(trained, PAUSE_FOR_UPLOADS):
        return "after an upload"
    return None
