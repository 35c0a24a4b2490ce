"""Listing, making and revoking API tokens: one user's or, for an admin, everybody's."""

from typing import cast

from flask import render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from server.accounts import tokens
from server.accounts.viewer import Role
from server.pages import Link, Section, see_other
from server.web import allow, current_home, current_viewer

blueprint = Section(
    "admin_tokens",
    __name__,
    url_prefix="/admin/tokens",
    links=[Link("Tokens", "admin_tokens.page", "key-round", "admin", order=90)],
)


def render(template: str, user_id: int | None) -> ResponseReturnValue:
    token = _create() if request.method == "POST" else None
    return render_template(template, tokens=tokens.listed(current_home(), user_id), token=token)


def revoke_token(token_id: int, user_id: int | None) -> ResponseReturnValue:
    tokens.revoke(current_home(), token_id, user_id)
    return see_other(".page", "The token is revoked.")


def _create() -> str:
    """`scope` is a role, with its listener or station after a colon or else in `key`."""
    role, _, key = request.form["scope"].partition(":")
    if role not in ("listener", "dj", "owner", "admin"):
        raise BadRequest("Choose what the token may do.")
    key = key or request.form.get("key", "")
    return tokens.create(
        current_home(),
        cast(Role, role),
        listener=key if role == "listener" else None,
        station=None if role == "listener" else key,
        label=request.form.get("label", "").strip(),
        by=current_viewer(),
    )


@blueprint.route("", methods=["GET", "POST"])
@allow.admin
def page() -> ResponseReturnValue:
    return render("admin/tokens.html", user_id=None)


@blueprint.post("/<int:token_id>/revoke")
@allow.admin
def revoke(token_id: int) -> ResponseReturnValue:
    return revoke_token(token_id, user_id=None)
