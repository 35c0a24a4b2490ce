"""A user's own account: password and API tokens."""

from flask import flash, request, url_for
from flask.typing import ResponseReturnValue

from server.accounts import authentication
from server.pages import Section, sign_in, tokens
from server.web import allow, current_home, current_viewer, identity

blueprint = Section("account", __name__, url_prefix="/account")


@blueprint.route("", methods=["GET", "POST"])
@allow.account
def page() -> ResponseReturnValue:
    return tokens.render("accounts/account.html", current_viewer())


@blueprint.post("/password")
@allow.account
def change_password() -> ResponseReturnValue:
    user = sign_in.check_password(str(current_viewer().name), request.form["current"])
    authentication.change_password(current_home(), user.id, request.form["password"])
    identity.sign_in(user)
    flash("Your password is changed, and every other browser is signed out.")
    return sign_in.load_afresh(url_for(".page"))


@blueprint.post("/tokens/<int:token_id>/revoke")
@allow.account
def revoke(token_id: int) -> ResponseReturnValue:
    return tokens.revoke_token(token_id, current_viewer())
