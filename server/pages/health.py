"""Probes and figures for a process manager, a load balancer and Prometheus."""

import hmac

from flask import current_app, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from graph.errors import UnavailableError
from server.accounts.credentials import digest
from server.operations import readiness
from server.pages import Section
from server.web import allow, cookieless, current_home
from server.web.policy import Access

blueprint = Section("health", __name__)


def _knows_password() -> bool:
    wanted, given = current_home().settings.metrics_password, request.authorization
    if not (wanted and given and given.password):
        return False
    return hmac.compare_digest(digest(given.password), digest(wanted.get_secret_value()))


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
        if not readiness.is_ready(current_home()):
            return {"status": "starting"}, 503
    except UnavailableError:
        return {"status": "unavailable", "message": "The database cannot be read."}, 503
    return {"status": "ok"}


@blueprint.get("/metrics")
@monitors
@cookieless
def metrics() -> ResponseReturnValue:
    from server.operations.monitoring import Figures

    figures = Figures(current_home(), current_app.extensions["metrics"])
    return generate_latest(figures), {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
