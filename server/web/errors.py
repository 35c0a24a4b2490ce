"""Failures as one plain sentence: JSON for programs, a page for people."""

import errno
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from jinja2.filters import do_filesizeformat
from werkzeug import exceptions

from graph.errors import (
    DiskFullError,
    ForbiddenError,
    NotFoundError,
    SkywaveError,
    UnavailableError,
)
from server.accounts.viewer import Viewer
from server.web.identity import presented_token
from server.web.metrics import route_of

_SENTENCES = {
    404: "There is nothing at this address.",
    405: "This address does not take that method.",
    500: "Something went wrong on the server. The details are in its log.",
}
_STATUSES = {ForbiddenError: 403, NotFoundError: 404}
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


def install(app: APIFlask) -> None:
    app.register_error_handler(SkywaveError, _refused)
    app.register_error_handler(HTTPError, _invalid)
    app.register_error_handler(exceptions.HTTPException, _failed)
    app.register_error_handler(UnavailableError, _unavailable)
    app.register_error_handler(OSError, _on_disk)
    vars(app)["log_exception"] = _log  # Flask's own line names the path


def _log(failure: Any) -> None:
    fields = {"route": route_of(request.environ)}
    log.error("Unexpected error", exc_info=failure, extra={"fields": fields})


def _unavailable(error: UnavailableError) -> ResponseReturnValue:
    log.error("%s", error)
    g.viewer = g.get("viewer", Viewer())  # the page must not need the database
    status = 507 if isinstance(error, DiskFullError) else 503
    return _respond(status, str(error), {"Retry-After": str(RETRY_SECONDS)})


def _on_disk(error: OSError) -> ResponseReturnValue:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return _unavailable(DiskFullError("The server's disk is full. Free some space and try again."))


def _refused(error: SkywaveError) -> ResponseReturnValue:
    statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return _respond(next(statuses, 400), str(error))


def _invalid(error: HTTPError) -> ResponseReturnValue:
    message = " ".join(list(_complaints(error.detail))[:3]) or str(error.message)
    return _respond(error.status_code, message, error.headers, error.detail)


def _complaints(detail: Any, name: str = "") -> Iterator[str]:
    if isinstance(detail, Mapping):
        for key, inner in detail.items():
            yield from _complaints(inner, name if key == "_schema" else str(key))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _complaints(inner, name)
    elif detail:
        yield f"{name}: {str(detail).rstrip('.')}.".removeprefix(": ")


def _failed(error: exceptions.HTTPException) -> ResponseReturnValue:
    status, message = error.code or 500, str(error.description)
    if message == type(error).description:
        message = _SENTENCES.get(status, message)
        if status == 413:
            limit = request.max_content_length or 0
            if (request.content_length or limit + 1) <= limit:
                limit = request.max_form_memory_size or 0  # one field of a form was too long
            message = f"That is too large: the limit is {do_filesizeformat(limit, binary=True)}."
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    if status == 500:
        g.viewer = g.get("viewer", Viewer())  # the page must not need the database
    return _respond(status, message, headers)


def _respond(
    status: int, message: str, headers: Any = None, detail: Any = None
) -> ResponseReturnValue:
    by_token = presented_token(request.environ) is not None
    # A page's script shows the sentence in place, so that nothing typed into a form is lost.
    navigating = "HX-Boosted" in request.headers and request.method == "GET"
    by_script = "HX-Request" in request.headers and not navigating
    signing_in_is_no_use = status == 401 and not g.get("cookies", True)
    if by_token or by_script or signing_in_is_no_use or request.path.startswith("/api/"):
        return {"message": message, "detail": detail or {}}, status, headers or {}
    if status == 401:
        wanted = request.script_root + request.full_path.rstrip("?")
        return redirect(url_for("sign_in.form", next=wanted if request.method == "GET" else None))
    return render_template("error.html", status=status, message=message), status, headers or {}
