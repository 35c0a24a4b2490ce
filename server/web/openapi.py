"""Adds to the API's description: who may call each route, and input that a view reads itself."""

import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

from apiflask import APIFlask

from server.web import allow
from server.web.policy import policy_of

_ERROR = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/HTTPError"}}}}


def documented(declare: Callable[[Any], Any], many: bool = False) -> Callable[[Any], Any]:
    """Describes a view as `declare`, a `blueprint.input(...)`, would, but parses nothing.

    With `many` the body is an array, which APIFlask does not learn from a schema's own `many`.
    """

    def decorate(view: Any) -> Any:
        @wraps(declare(view))
        def unparsed(**arguments: Any) -> Any:
            return view(**arguments)

        vars(unparsed)["takes_array"] = many
        return unparsed

    return decorate


def install(app: APIFlask) -> None:
    app.config.update(AUTO_SERVERS=False, VALIDATION_ERROR_STATUS_CODE=400)
    app.description = "Send a token from `skywave token create` as `Authorization: Bearer TOKEN`."
    # APIFlask adds a schema again if it met it nested first. The references resolve all the same.
    warnings.filterwarnings("ignore", ".* has already been added to the spec", module="apispec")
    app.security_schemes = {"token": {"type": "http", "scheme": "bearer"}}

    @app.spec_processor
    def describe(spec: Any) -> Any:
        schemas = spec["components"].setdefault("schemas", {})
        schemas.setdefault("HTTPError", app.config["HTTP_ERROR_SCHEMA"])
        for rule in app.url_map.iter_rules():
            view = app.view_functions[rule.endpoint]
            access = policy_of(view).access
            operations = spec["paths"].get(re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule), {})
            for method, operation in operations.items():
                if access is None or method.upper() not in (rule.methods or ()):
                    continue
                if getattr(view, "takes_array", False):
                    body = operation["requestBody"]["content"]["application/json"]
                    body["schema"] = {"type": "array", "items": body["schema"]}
                reasons = {"400": "The request cannot be carried out as it stands"}
                if access is not allow.anyone:
                    operation["security"] = [{"token": []}]
                    reasons |= {"401": "No valid token", "403": f"Only for {access.who}"}
                for status, reason in reasons.items():
                    operation["responses"].setdefault(status, {"description": reason, **_ERROR})
        return spec
