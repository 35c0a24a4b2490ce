"""Scheduling live shows."""

from datetime import datetime

from flask import request
from flask.typing import ResponseReturnValue

from graph.errors import SkywaveError
from server.pages import see_other
from server.pages.studio.frame import blueprint, render, tab
from server.studio import shows
from server.web import allow, current_home


@tab("Shows", "shows", order=70)
@allow.staff
def shows_tab(key: str) -> str:
    scheduled = shows.of_station(current_home(), key)
    upcoming = shows.upcoming(current_home(), key, len(scheduled))
    coming = {broadcast.show.id for broadcast in upcoming}
    edited = request.args.get("edit", type=int)
    return render(
        "studio/shows.html",
        key,
        upcoming=upcoming,
        past=[show for show in reversed(scheduled) if show.id not in coming],
        editing=next((show for show in scheduled if show.id == edited), None),
        longest=shows.LONGEST_TEXT,
    )


@blueprint.post("/<key:key>/shows")
@allow.staff
def schedule_show(key: str) -> ResponseReturnValue:
    form = request.form
    start, minutes = form.get("start", type=datetime.fromisoformat), form.get("minutes", type=int)
    if start is None or minutes is None:
        raise SkywaveError("A show needs a start, with its date and time, and a length in minutes.")
    texts = form.get("host", ""), form.get("description", "")
    plan = shows.ShowPlan(form.get("title", ""), start, minutes, "weekly" in form, *texts)
    shows.schedule(current_home(), key, plan, form.get("replacing", type=int))
    return see_other(".shows_tab", "The show is on the schedule.", key=key)


@blueprint.post("/<key:key>/shows/<int:number>/cancel")
@allow.staff
def cancel_show(key: str, number: int) -> ResponseReturnValue:
    shows.cancel(current_home(), key, number)
    return see_other(".shows_tab", "The show is off the schedule.", key=key)
