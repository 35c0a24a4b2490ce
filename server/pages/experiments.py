"""Live experiments, for admins."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from server.core import clock
from server.experiments import design, lifecycle, results
from server.experiments.design import METRICS, Plan
from server.lab import reports, training
from server.pages import Link, Section, see_other
from server.pages.lab import jobs_to_watch
from server.web import allow, current_home

blueprint = Section(
    "experiments",
    __name__,
    url_prefix="/admin/experiments",
    links=[Link("Experiments", "experiments.index", "split", "admin", order=27)],
)


@blueprint.get("")
@allow.admin
def index() -> ResponseReturnValue:
    home = current_home()
    served = training.SERVED.get(home)
    return render_template(
        "experiments/index.html",
        experiments=[results.described(each) for each in lifecycle.recent(home)],
        served=served,
        models=[
            (name, f"{name}: {text}") for name, text in reports.candidates(home, served).items()
        ],
        metrics=METRICS,
        usual=Plan,
        limits=lifecycle,
    )


@blueprint.post("")
@allow.admin
def start() -> ResponseReturnValue:
    form = request.form
    plan = Plan(
        a=form["a"],
        b=form["b"] or form["a"],
        name=form["name"],
        share=form.get("percent", 0, type=int) / 100,
        days=form.get("days", 0, type=int),
        metric=form["metric"],
    )
    return see_other(".result", number=lifecycle.start(current_home(), plan).id)


@blueprint.get("/<int:number>")
@allow.admin
def result(number: int) -> ResponseReturnValue:
    run = results.of(current_home(), number)
    return render_template(
        "experiments/result.html",
        run=run,
        metrics=METRICS,
        design=design,
        now=clock.now(),
        jobs=jobs_to_watch("train") if run["state"] == "preparing" else [],
    )


@blueprint.post("/<int:number>/stop")
@allow.admin
def stop(number: int) -> ResponseReturnValue:
    lifecycle.stop(current_home(), number)
    return see_other(".result", "Everybody gets the usual model again.", number=number)


@blueprint.post("/<int:number>/delete")
@allow.admin
def delete(number: int) -> ResponseReturnValue:
    lifecycle.delete(current_home(), number)
    return see_other(".index", "The experiment is deleted.")
