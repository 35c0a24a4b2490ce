"""Live experiments."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields

from server.experiments import lifecycle, results
from server.experiments.design import METRICS, Plan
from server.web import allow, current_home

blueprint = APIBlueprint("experiments", __name__)


def _time(description: str) -> fields.Integer:
    return fields.Integer(allow_none=True, metadata={"description": f"{description}, in ms"})


class ExperimentPlan(Schema):
    a = fields.String(required=True, metadata={"description": "The model of arm A"})
    b = fields.String(
        required=True,
        metadata={"description": "The model of arm B. Give the same as `a` for an A/A run"},
    )
    name = fields.String(load_default=Plan.name)
    share = fields.Float(load_default=Plan.share, metadata={"description": "Of listeners, in B"})
    days = fields.Integer(load_default=Plan.days, strict=True)
    metric = fields.String(
        load_default=Plan.metric,
        metadata={"description": "What names the winner", "enum": list(METRICS)},
    )


class Experiment(ExperimentPlan):
    id = fields.Integer()
    state = fields.String(
        metadata={"enum": ["preparing", "running", "settling", "finished", "stopped"]}
    )
    started = _time("When both models were ready")
    stopped = _time("When it was stopped early")
    ends = _time("When the last list is shown")
    verdict_due = _time("When the last visits are over")


class ListedExperiment(Experiment):
    """apispec warns of a schema that is both nested and a route's own."""


class Experiments(Schema):
    items = fields.List(fields.Nested(ListedExperiment))


class ArmSize(Schema):
    arm = fields.String()
    model = fields.String()
    listeners = fields.Integer()
    lists = fields.Integer()
    followed = fields.Integer(metadata={"description": "Lists that led to a tune-in"})


class Estimate(Schema):
    mean = fields.Float()
    low = fields.Float(allow_none=True)
    high = fields.Float(allow_none=True)


class ArmComparison(Schema):
    a = fields.Nested(Estimate, allow_none=True)
    b = fields.Nested(Estimate, allow_none=True)
    difference = fields.Nested(Estimate, allow_none=True, metadata={"description": "B less A"})


class ExperimentResult(Experiment):
    arms = fields.List(fields.Nested(ArmSize))
    metrics = fields.Dict(values=fields.Nested(ArmComparison))
    split_p = fields.Float()
    uneven = fields.Boolean()
    verdict = fields.String()
    winner = fields.String(allow_none=True)
    summary = fields.String()
    warnings = fields.List(fields.String())


@blueprint.get("/experiments")
@allow.admin
@blueprint.output(Experiments)
def recent() -> dict[str, Any]:
    """The experiments, newest first"""
    return {"items": [results.described(each) for each in lifecycle.recent(current_home())]}


@blueprint.post("/experiments")
@allow.admin
@blueprint.input(ExperimentPlan, arg_name="plan")
@blueprint.output(Experiment, status_code=201)
def start(plan: dict[str, Any]) -> dict[str, Any]:
    """Start an experiment

    If one of its models is not fitted, it is `preparing` until a training job has run.
    """
    return results.described(lifecycle.start(current_home(), Plan(**plan)))


@blueprint.get("/experiments/<int:number>")
@allow.admin
@blueprint.output(ExperimentResult)
def result(number: int) -> dict[str, Any]:
    """An experiment's figures with their 95% intervals, and its verdict"""
    return results.of(current_home(), number)


@blueprint.post("/experiments/<int:number>/stop")
@allow.admin
@blueprint.output(Experiment)
def stop(number: int) -> dict[str, Any]:
    """Stop an experiment early, without a winner"""
    return results.described(lifecycle.stop(current_home(), number))


@blueprint.delete("/experiments/<int:number>")
@allow.admin
@blueprint.output({}, status_code=204)
def delete(number: int) -> str:
    """Delete an experiment that has ended, with the lists that it logged"""
    lifecycle.delete(current_home(), number)
    return ""
