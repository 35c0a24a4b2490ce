"""Probes and metrics for a process manager, a load balancer and Prometheus."""

import hmac
import logging
import threading

from apiflask import APIBlueprint
from flask import current_app, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from graph.errors import UnavailableError
from graph.store import revisions
from server.accounts.credentials import digest
from server.core.home import Home
from server.stations import recommending
from server.web import allow, cookieless, current_home, rates
from server.web.metrics import ServerMetrics
from server.web.policy import Access

blueprint = APIBlueprint("health", __name__, enable_openapi=False)

WRONG_PASSWORDS = "10/15 minutes"
_WARM = ("warm-up",)
_waiting = threading.Lock()


def _knows_password() -> bool:
    wanted, given = current_home().settings.metrics_password, request.authorization
    if not (wanted and given and given.password):
        return False
    meter, subject = rates.Meter(), ("metrics password", rates.client_network())
    meter.require(WRONG_PASSWORDS, 1, "Too many tries.", *subject)
    right = hmac.compare_digest(digest(given.password), digest(wanted.get_secret_value()))
    if not right:
        meter.charge(WRONG_PASSWORDS, 1, *subject)
    return right


monitors = Access("monitors", "admins", lambda viewer, _: viewer.is_admin or _knows_password())


@blueprint.get("/healthz")
@allow.anyone
@cookieless
def alive() -> ResponseReturnValue:
    return {"status": "ok"}


@blueprint.get("/readyz")
@allow.anyone
@cookieless
def ready() -> ResponseReturnValue:
    try:
        if not _is_ready(current_home()):
            return {"status": "starting"}, 503
    except UnavailableError:
        return {"status": "unavailable", "message": "The database cannot be read."}, 503
    return {"status": "ok"}


@blueprint.get("/metrics")
@monitors
@cookieless
def metrics() -> ResponseReturnValue:
    collector = ServerMetrics(current_home(), current_app.extensions["metrics"])
    return generate_latest(collector), {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}


def _is_ready(home: Home) -> bool:
    """Whether this worker can answer a list at its usual speed.

    Waits for the warm-up, unless another caller does: probes must not use up the threads.
    Raises `UnavailableError` while the database does not answer.
    """
    if not home.cache.peek(_WARM):
        if not _waiting.acquire(blocking=False):
            return False
        try:
            _warm_up(home)
        finally:
            _waiting.release()
    revisions.latest(home.database)
    return True


def _warm_up(home: Home) -> None:
    def run() -> bool:
        recommending.warm_up(home)
        return True

    home.cache.get(_WARM, {}, run)


def start_warm_up(home: Home) -> None:
    """Warms up beside the first requests."""

    def attempt() -> None:
        try:
            _warm_up(home)
        except Exception:
            logging.getLogger(__name__).exception("Could not warm up; /readyz will try again")

    threading.Thread(target=attempt, daemon=True).start()
