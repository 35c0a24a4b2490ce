"""The kept models: training, promoting, rolling back and the schedule."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from graph.stations.model import DEFAULT_WEIGHTS, FUSION, MODELS
from server.jobs import schedule
from server.lab import descriptions, retraining, starting, versions
from server.lab.presenting import Metric
from server.pages.lab.section import blueprint, jobs_to_watch
from server.web import allow, current_home

USUAL_HOURS = (1, 3, 6, 12, 24, 168)


@blueprint.get("/models")
@allow.admin
def models() -> ResponseReturnValue:
    """`?version=` shows the weights of one that does not serve."""
    home = current_home()
    kept, hours = versions.kept(home), retraining.HOURS_BETWEEN.get(home)
    current = next((each for each in kept if each["current"]), None)
    shown = next((each for each in kept if each["version"] == request.args.get("version")), current)
    return render_template(
        "lab/models.html",
        kept=kept,
        current=current,
        shown=shown,
        weights=(shown and shown["weights"]) or DEFAULT_WEIGHTS.as_json(),
        tuned_to=current and Metric.named(current["metric"]),
        served=current["served"] if current else FUSION,
        names=MODELS,
        describe=descriptions.of_station_model,
        hours=hours,
        hour_choices=sorted({*USUAL_HOURS, hours} - {0}),
        due=next((turn.due for turn in schedule.upcoming(home) if turn.kind == "train"), None),
        jobs=jobs_to_watch("train"),
    )


@blueprint.post("/models/train")
@allow.admin
def train() -> ResponseReturnValue:
    starting.training(current_home(), request.form.get("model"))
    return redirect(url_for(".models"), 303)


@blueprint.post("/models/roll-back")
@allow.admin
def roll_back() -> ResponseReturnValue:
    chosen = versions.roll_back(current_home(), request.form["version"])
    flash(f"That version now serves {chosen['served']}, until the next training.")
    return redirect(url_for(".models"), 303)


@blueprint.post("/models/schedule")
@allow.admin
def set_schedule() -> ResponseReturnValue:
    retraining.set_hours(current_home(), request.form.get("hours", -1, type=int))
    flash("The schedule is saved.")
    return redirect(url_for(".models"), 303)
