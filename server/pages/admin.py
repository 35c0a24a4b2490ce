"""The admin's overview of what is stored, its health and its jobs, and the following of a job."""

from importlib.metadata import version

from flask import render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, NotFound

from server import jobs
from server.admin import explorer, health
from server.jobs import schedule
from server.pages import Link, Section, see_other
from server.web import allow, current_home, current_viewer

DAYS_CHARTED = 28
JOBS_SHOWN = 10
STATIONS_SUGGESTED = 20

blueprint = Section(
    "admin",
    __name__,
    url_prefix="/admin",
    links=[Link("Overview", "admin.overview", "gauge", "admin", order=0)],
)
jobs_section = Section("jobs", __name__, url_prefix="/jobs")


@blueprint.get("")
@allow.admin
def overview() -> ResponseReturnValue:
    home = current_home()
    return render_template(
        "admin/overview.html",
        health=health.check(home),
        version=version("skywave"),
        untrusted_proxy="X-Forwarded-For" in request.headers and not home.settings.trusted_proxies,
        jobs=jobs.recent(home, limit=JOBS_SHOWN),
        scheduled=schedule.upcoming(home),
    )


@blueprint.get("/census")
@allow.admin
def figures() -> ResponseReturnValue:
    """A fragment, because counting a large log takes a moment."""
    totals, daily = health.counts(current_home(), DAYS_CHARTED)
    return render_template("admin/census.html", totals=totals, daily=daily)


@blueprint.get("/station-options")
@allow.admin
def station_options() -> ResponseReturnValue:
    """Suggestions for a field, named `station` or `key`, that takes a station's key."""
    text = request.args.get("station") or request.args.get("key", "")
    stations = explorer.station_names(current_home(), text[:100], STATIONS_SUGGESTED)
    return render_template("admin/station_options.html", stations=stations)


@blueprint.post("/jobs/<kind>")
@allow.admin
def run_now(kind: str) -> ResponseReturnValue:
    if kind not in (each.kind for each in schedule.upcoming(current_home())):
        raise NotFound
    jobs.enqueue(current_home(), kind)
    return see_other(".overview")


@jobs_section.get("/<int:job_id>")
@allow.account
def progress(job_id: int) -> ResponseReturnValue:
    """The fragment that follows a job, for `ui.job`."""
    job = _visible(job_id)
    headers = {} if job.active else {"HX-Trigger": "job-finished"}
    return render_template("ui/job_fragment.html", job=job), headers


@jobs_section.post("/<int:job_id>/cancel")
@allow.account
def cancel(job_id: int) -> ResponseReturnValue:
    jobs.cancel(current_home(), _visible(job_id).id)
    return progress(job_id)


def _visible(job_id: int) -> jobs.Job:
    job, viewer = jobs.get(current_home(), job_id), current_viewer()
    if not viewer.is_admin and job.user_id != viewer.user_id:
        raise Forbidden("This is only for admins, and whoever started the job.")
    return job
