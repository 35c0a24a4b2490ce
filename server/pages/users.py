"""Accounts, for an admin: roles, stations, linked listeners, resets and sign-up."""

from flask import request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from server.accounts import authentication, users
from server.accounts.viewer import STATION_ROLES
from server.admin import linking
from server.pages import Link, Section, page_number, see_other, tokens
from server.web import allow, current_home, current_viewer

PER_PAGE = 25

blueprint = Section(
    "users",
    __name__,
    url_prefix="/admin/users",
    links=[Link("Users", "users.index", "users", "admin", order=80)],
)


@blueprint.get("")
@allow.admin
def index() -> ResponseReturnValue:
    page = page_number()
    text = request.args.get("q", "")[: users.LONGEST_NAME]
    found, total = users.search(current_home(), text, PER_PAGE, (page - 1) * PER_PAGE)
    return tokens.render_with_changes(
        "admin/users.html", users=found, total=total, page=page, per_page=PER_PAGE, text=text
    )


@blueprint.post("")
@allow.admin
def create() -> ResponseReturnValue:
    """The admin never learns the password: the new user chooses it through a link."""
    return reset(users.create(current_home(), request.form["name"], None).id)


@blueprint.post("/sign-up")
@allow.admin
def set_sign_up() -> ResponseReturnValue:
    is_open = request.form["open"] == "yes"
    users.SIGN_UP_OPEN.set(current_home(), is_open)
    return see_other(".index", f"Sign-up is now {'open' if is_open else 'closed'}.")


@blueprint.get("/<int:user_id>")
@allow.admin
def show(user_id: int) -> ResponseReturnValue:
    user = users.get(current_home(), user_id)
    return tokens.render_with_changes("admin/user.html", user=user)


@blueprint.post("/<int:user_id>/reset")
@allow.admin
def reset(user_id: int) -> ResponseReturnValue:
    if user_id == current_viewer().user_id:
        raise BadRequest("Change your own password on your account page.")
    code, parting = authentication.start_reset(current_home(), user_id)
    link = url_for("sign_in.reset_form", code=code, _external=True)
    user = users.get(current_home(), user_id)
    page = tokens.render_with_changes(
        "admin/user.html", user=user, link=link, ended=parting.ended, left=parting.kept
    )
    return page, {"HX-Push-Url": url_for(".show", user_id=user_id)}


@blueprint.post("/<int:user_id>/admin")
@allow.admin
def set_admin(user_id: int) -> ResponseReturnValue:
    parting = users.set_admin(current_home(), user_id, request.form["admin"] == "yes")
    return tokens.see_parting(".show", "Saved.", parting, user_id=user_id)


@blueprint.post("/<int:user_id>/stations")
@allow.admin
def set_station(user_id: int) -> ResponseReturnValue:
    if request.form["role"] not in STATION_ROLES:
        raise BadRequest("The role at a station is DJ or owner.")
    role = STATION_ROLES[request.form["role"]]
    parting = users.set_station_role(current_home(), user_id, request.form["station"], role)
    return tokens.see_parting(".show", "Saved.", parting, user_id=user_id)


@blueprint.post("/<int:user_id>/link")
@allow.admin
def link(user_id: int) -> ResponseReturnValue:
    linking.link(current_home(), user_id, request.form["listener"])
    return see_other(".show", "Saved.", user_id=user_id)


@blueprint.post("/<int:user_id>/unlink")
@allow.admin
def unlink(user_id: int) -> ResponseReturnValue:
    linking.unlink(current_home(), user_id)
    return see_other(".show", "Saved.", user_id=user_id)


@blueprint.post("/<int:user_id>/delete")
@allow.admin
def delete(user_id: int) -> ResponseReturnValue:
    parting = users.remove(current_home(), user_id)
    return tokens.see_parting(".index", "The account is deleted.", parting)
