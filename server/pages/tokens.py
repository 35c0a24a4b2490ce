"""Listing, making, replacing and revoking API tokens: one user's or, for an admin, everybody's."""

from typing import Any, cast

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from server.accounts import tokens
from server.accounts.viewer import Role, Viewer
from server.pages import Link, Section, see_other
from server.web import allow, current_home, current_viewer

LONGEST_MESSAGE = 600
"""It travels in the cookie."""

blueprint = Section(
    "admin_tokens",
    __name__,
    url_prefix="/admin/tokens",
    links=[Link("Tokens", "admin_tokens.page", "key-round", "admin", order=90)],
)


def render(template: str, maker: Viewer | None) -> ResponseReturnValue:
    token = _create() if request.method == "POST" else None
    return render_template(template, tokens=tokens.listed(current_home(), maker), token=token)


def revoke_token(token_id: int, maker: Viewer | None) -> ResponseReturnValue:
    tokens.revoke(current_home(), token_id, maker)
    return see_other(".page", "The token is revoked.")


def see_parting(
    endpoint: str, message: str, parting: tokens.Parting, /, **values: Any
) -> ResponseReturnValue:
    """Names the user's tokens. The next page offers to replace those that are `left`."""
    ended = parting._replace(kept=[])
    left = [token.id for token in parting.kept]
    return see_other(endpoint, f"{message} {ended}"[:LONGEST_MESSAGE].strip(), left=left, **values)


def render_with_changes(template: str, **context: Any) -> str:
    """An admin's page, below the tokens that have `ended`, are `left` or were `replaced`."""
    changes = {"ended": [], "left": left(), "replaced": []}
    return render_template("accounts/above_page.html", template=template, **changes | context)


def left(station: str | None = None) -> list[tokens.Token]:
    ids = request.args.getlist("left", type=int)
    listed = tokens.listed(current_home(), station=station) if ids else []
    return [token for token in listed if token.id in ids]


def replace_chosen(station: str | None = None) -> list[tuple[tokens.Token, str]]:
    ids = request.form.getlist("token", type=int)
    return tokens.replace(current_home(), ids, current_viewer(), station)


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
    return render("admin/tokens.html", maker=None)


@blueprint.post("/replace")
@allow.admin
def replace() -> ResponseReturnValue:
    replaced = replace_chosen()
    listed = tokens.listed(current_home())
    page = render_with_changes("admin/tokens.html", tokens=listed, token=None, replaced=replaced)
    return page, {"HX-Push-Url": url_for(".page")}


@blueprint.post("/<int:token_id>/revoke")
@allow.admin
def revoke(token_id: int) -> ResponseReturnValue:
    return revoke_token(token_id, maker=None)
