"""The owner's tab: the station's details and tags, who works there, and its tokens."""

from collections.abc import Sequence

from flask import request, url_for
from flask.typing import ResponseReturnValue

from graph.errors import NotFoundError, SkywaveError
from server.accounts import invitations, tokens, users
from server.pages import see_other
from server.pages.studio.frame import blueprint, render, tab
from server.pages.tokens import left, replace_chosen, see_parting
from server.sources.times import zone_names
from server.studio import details
from server.web import allow, current_home, current_viewer


@tab("Settings", "settings", order=90)
@allow.owner
def settings(
    key: str, invitation: str | None = None, replaced: Sequence[tuple[tokens.Token, str]] = ()
) -> str:
    return render(
        "studio/settings.html",
        key,
        under="Settings",
        zones=sorted(zone_names().values()),
        team=users.of_station(current_home(), key),
        pending=invitations.pending(current_home(), key),
        invitation=invitation,
        tokens=tokens.listed(current_home(), station=key),
        left=left(key),
        replaced=replaced,
    )


@blueprint.post("/<key:key>/details")
@allow.owner
def save_details(key: str) -> ResponseReturnValue:
    tags = details.split_tags(request.form.get("tags"))
    details.edit(current_home(), key, request.form, tags)
    return see_other(".settings", "The station is saved.", key=key)


@blueprint.post("/<key:key>/settings")
@allow.owner
def invite(key: str) -> str:
    """Answers with the page itself, so that the link is never kept in a cookie or an address."""
    as_owner = request.form.get("role") == "owner"
    by = current_viewer().user_id
    if by is None:
        raise SkywaveError("Sign in to invite somebody: a token cannot.")
    code = invitations.create(current_home(), key, "owner" if as_owner else "dj", by)
    return settings(key, url_for("sign_in.invitation", code=code, _external=True))


@blueprint.post("/<key:key>/invitations/<int:number>/withdraw")
@allow.owner
def withdraw_invitation(key: str, number: int) -> ResponseReturnValue:
    invitations.withdraw(current_home(), key, number)
    return see_other(".settings", "The invitation is withdrawn.", key=key)


@blueprint.post("/<key:key>/team/<int:user_id>/remove")
@allow.owner
def remove_from_team(key: str, user_id: int) -> ResponseReturnValue:
    viewer = current_viewer()
    if viewer.user_id in (None, user_id):
        raise SkywaveError("Only another owner or an admin, signed in, can do that.")
    if all(user.id != user_id for user in users.of_station(current_home(), key)):
        raise NotFoundError("That person is not on this station's team.")
    parting = users.set_station_role(current_home(), user_id, key, None)
    return see_parting(".settings", "They are off the team.", parting, key=key)


@blueprint.post("/<key:key>/tokens/replace")
@allow.owner
def replace_tokens(key: str) -> ResponseReturnValue:
    _require_account()
    page = settings(key, replaced=replace_chosen(key))
    return page, {"HX-Push-Url": url_for(".settings", key=key)}


@blueprint.post("/<key:key>/tokens/<int:token_id>/revoke")
@allow.owner
def revoke(key: str, token_id: int) -> ResponseReturnValue:
    _require_account()
    tokens.revoke(current_home(), token_id, station=key)
    return see_other(".settings", "The token is revoked.", key=key)


def _require_account() -> None:
    """Or whoever left with an owner's token could swap it for one that nobody has named."""
    if current_viewer().user_id is None:
        raise SkywaveError("Sign in to manage the station's tokens: a token cannot.")
