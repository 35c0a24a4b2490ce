"""The owner's tab: the station's details and tags, and who works there."""

import re

from flask import flash, request, url_for
from flask.typing import ResponseReturnValue

from graph.errors import NotFoundError, SkywaveError
from server.accounts import invitations, users
from server.pages import see_other
from server.pages.studio.frame import blueprint, render, tab
from server.sources.times import zone_names
from server.studio import details
from server.web import allow, current_home, current_viewer


@tab("Settings", "settings", order=90)
@allow.owner
def settings(key: str, invitation: str | None = None) -> str:
    return render(
        "studio/settings.html",
        key,
        under="Settings",
        zones=sorted(zone_names().values()),
        team=users.of_station(current_home(), key),
        pending=invitations.pending(current_home(), key),
        invitation=invitation,
    )


@blueprint.post("/<key:key>/details")
@allow.owner
def save_details(key: str) -> ResponseReturnValue:
    typed = request.form.get("tags")
    tags = None if typed is None else re.split(r"[,;\r\n]", typed)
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
    users.set_station_role(current_home(), user_id, key, None)
    flash("They are off the team, and their tokens for the station are revoked.")
    return see_other(".settings", key=key)
