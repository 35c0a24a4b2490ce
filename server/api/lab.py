"""Evaluations, the kept models and what looks suspicious."""

from typing import Any

from apiflask import APIBlueprint, Schema, fields
from flask import Response, jsonify

from graph.evaluation.results import Settings
from server import jobs
from server.api.jobs import Job
from server.lab import evaluations, reports, retraining, training
from server.lab.protocols import PROTOCOLS
from server.web import allow, current_home
from server.web.responses import download

blueprint = APIBlueprint("lab", __name__)


class EvaluationPlan(Schema):
    protocol = fields.String(load_default="bimodal")
    models = fields.List(
        fields.String(),
        metadata={"description": "The models to compare. The default is the usual set"},
    )
    lengths = fields.List(fields.Integer(strict=True))
    folds = fields.Integer(strict=True)
    metric = fields.String(metadata={"description": "What the models are tuned to"})
    seed = fields.Integer(strict=True)


class Evaluation(Schema):
    id = fields.Integer()
    time = fields.Integer(metadata={"description": "Milliseconds since 1970"})
    protocol = fields.String()
    settings = fields.Dict()
    lead = fields.String(metadata={"description": "The metric that models are ranked by"})
    models = fields.Dict(
        metadata={
            "description": "The models, best first, with each metric's `mean`, `low` and `high`"
        }
    )
    comparisons = fields.List(fields.Dict(), metadata={"description": "Paired tests"})


class Evaluations(Schema):
    items = fields.List(fields.Nested(Evaluation))


class EvaluationProtocol(Schema):
    name = fields.String()
    summary = fields.String()
    models = fields.List(fields.String())


class EvaluationProtocols(Schema):
    items = fields.List(fields.Nested(EvaluationProtocol))


class ModelVersion(Schema):
    version = fields.String()
    trained = fields.Integer(metadata={"description": "Milliseconds since 1970"})
    current = fields.Boolean()
    served = fields.String(metadata={"description": "The model that it serves by default"})
    metric = fields.String()
    listeners = fields.Integer()
    stations = fields.Integer()
    weights = fields.Dict(allow_none=True, metadata={"description": "Null if defaults serve"})


class RetrainingSchedule(Schema):
    hours = fields.Integer(required=True, strict=True, metadata={"description": "0 is never"})


class ModelVersions(Schema):
    items = fields.List(fields.Nested(ModelVersion))
    schedule = fields.Nested(RetrainingSchedule)


class Promotion(Schema):
    model = fields.String(required=True)


class Rollback(Schema):
    version = fields.String(
        metadata={"description": "The version to go back to, by default the one before this"}
    )


class Suspicion(Schema):
    kind = fields.String()
    station = fields.String()
    listener = fields.String(allow_none=True)
    size = fields.Integer()
    description = fields.String()


class Suspicions(Schema):
    items = fields.List(fields.Nested(Suspicion))


@blueprint.get("/evaluations/protocols")
@allow.admin
@blueprint.output(EvaluationProtocols)
def protocols() -> dict[str, Any]:
    """The protocols, and the models that each can compare"""
    return {
        "items": [
            {"name": name, "summary": protocol.summary, "models": evaluations.models_of(name)}
            for name, protocol in PROTOCOLS.items()
        ]
    }


@blueprint.post("/evaluations")
@allow.admin
@blueprint.input(EvaluationPlan, arg_name="plan")
@blueprint.output(Job, status_code=202)
def evaluate(plan: dict[str, Any]) -> jobs.Job:
    """Start an evaluation

    Follow or cancel it under `/jobs`. The finished job's result is `{"run": id}`.
    """
    protocol = plan.pop("protocol")
    return evaluations.start(current_home(), protocol, Settings(**plan))


@blueprint.get("/evaluations")
@allow.admin
@blueprint.output(Evaluations)
def recent_evaluations() -> Response:
    """The latest stored runs"""
    return jsonify(items=evaluations.recent(current_home()))


@blueprint.get("/evaluations/<int:run_id>")
@allow.admin
@blueprint.output(Evaluation)
def evaluation(run_id: int) -> Response:
    """One stored run, with all of its figures"""
    return jsonify(evaluations.stored(current_home(), run_id))


@blueprint.get("/evaluations/<int:run_id>.csv")
@allow.admin
def evaluation_csv(run_id: int) -> Response:
    """One stored run as CSV, with a row for each model and metric"""
    run = evaluations.stored(current_home(), run_id)
    return download(evaluations.as_csv(run), f"evaluation-{run_id}.csv")


@blueprint.get("/models")
@allow.admin
@blueprint.output(ModelVersions)
def models() -> dict[str, Any]:
    """The kept versions, newest first"""
    home = current_home()
    return {"items": training.kept(home), "schedule": {"hours": retraining.HOURS_BETWEEN.get(home)}}


@blueprint.post("/models/train")
@allow.admin
@blueprint.output(Job, status_code=202)
def train() -> jobs.Job:
    """Train now"""
    return training.start(current_home())


@blueprint.post("/models/promote")
@allow.admin
@blueprint.input(Promotion)
@blueprint.output(Job, status_code=202)
def promote(json_data: dict[str, str]) -> jobs.Job:
    """Train, and serve this model from then on"""
    return training.start(current_home(), json_data["model"])


@blueprint.post("/models/rollback")
@allow.admin
@blueprint.input(Rollback)
@blueprint.output(ModelVersion)
def roll_back(json_data: dict[str, str]) -> dict[str, Any]:
    """Serve a kept version again"""
    return training.roll_back(current_home(), json_data.get("version"))


@blueprint.put("/models/schedule")
@allow.admin
@blueprint.input(RetrainingSchedule)
@blueprint.output(RetrainingSchedule)
def schedule(json_data: dict[str, int]) -> dict[str, int]:
    """Set the hours between trainings"""
    retraining.set_hours(current_home(), json_data["hours"])
    return json_data


@blueprint.get("/suspicious")
@allow.admin
@blueprint.output(Suspicions)
def suspicious() -> dict[str, Any]:
    """What looks like an attempt to boost a station"""
    return {"items": [finding._asdict() for finding in reports.suspicious(current_home())]}
