"""The admin's overview: what is stored, the health of the system, and its jobs."""

from importlib.metadata import version

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from server import jobs
from server.exploring import searching
from server.jobs import schedule
from server.operations import health
from server.pages import Link, Section
from server.web import allow, current_home

DAYS_CHARTED = 28
JOBS_SHOWN = 10
STATIONS_SUGGESTED = 20

blueprint = Section(
    "admin",
    __name__,
    url_prefix="/admin",
    links=[Link("Overview", "admin.overview", "gauge", "admin", order=0)],
)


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
        turns=schedule.upcoming(home),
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
    stations = searching.station_names(current_home(), text[:100], STATIONS_SUGGESTED)
    return render_template("admin/station_options.html", stations=stations)


@blueprint.post("/jobs/<kind>")
@allow.admin
def run_now(kind: str) -> ResponseReturnValue:
    if kind not in (turn.kind for turn in schedule.upcoming(current_home())):
        raise NotFound
    jobs.enqueue(current_home(), kind)
    return redirect(url_for(".overview"), 303)
