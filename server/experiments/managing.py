"""Starts an experiment."""

from dataclasses import replace

from graph.errors import SkywaveError
from graph.progress import Progress
from graph.stations.model import FUSION, check_name
from server import jobs, training
from server.core.models import STATIONS
from server.experiments import ledger
from server.experiments.design import METRICS, Experiment, Plan
from server.home import Home

LEAST_SHARE = 0.1
MOST_DAYS = 90
LONGEST_NAME = 100


def start(home: Home, plan: Plan, progress: Progress | None = None) -> Experiment:
    """It begins once both models are fitted: by a job or, given `progress`, here and now."""
    number = ledger.add(home, _checked(plan))
    ledger.begin_if_ready(home, fitted_models(home))
    if ledger.get(home, number).started is None:
        if progress is None:
            jobs.enqueue(home, "train", title=f"Train the models for experiment {number}")
        else:
            training.train(home, progress)
    return ledger.get(home, number)


def fitted_models(home: Home) -> list[str]:
    return STATIONS.facts(home, STATIONS.version(home)).get("names", [FUSION])


def _checked(plan: Plan) -> Plan:
    for name in plan.models:
        check_name(name)
    if plan.metric not in METRICS:
        raise SkywaveError(f"The winner is named by {' or '.join(METRICS)}.")
    if not LEAST_SHARE <= plan.share <= 1 - LEAST_SHARE:
        raise SkywaveError(f"Each arm needs at least {LEAST_SHARE:.0%} of the listeners.")
    if not 1 <= plan.days <= MOST_DAYS:
        raise SkywaveError(f"An experiment runs for 1 to {MOST_DAYS} days.")
    if len(plan.name) > LONGEST_NAME:
        raise SkywaveError(f"A name has at most {LONGEST_NAME} characters.")
    usual = f"A/A check of {plan.a}" if plan.a == plan.b else f"{plan.a} against {plan.b}"
    return replace(plan, name=plan.name.strip() or usual)
