"""The DJ's planner: a running order to generate, pin, veto, reorder and export."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flask import flash, render_template, request
from flask.typing import ResponseReturnValue

from graph.autodj.rules import RULE_NAMES
from graph.errors import NotFoundError, SkywaveError
from server.autodj import formats, orders, planner, sound_checks
from server.autodj.context import StationContext
from server.data.moments import moment_at
from server.pages import see_other
from server.pages.studio.frame import blueprint, render, tab
from server.web import allow, current_home
from server.web.responses import download

SLOTS = {15: "15 minutes", 30: "30 minutes", 60: "1 hour"} | {
    60 * hours: f"{hours} hours" for hours in (2, 3, 4, 6, 12)
}
MOST_FOUND = 6
MOST_NAMED = 5

blueprint.styles = [*blueprint.styles, "autodj/planner.css"]
blueprint.scripts = [*blueprint.scripts, "autodj/planner.js"]


@tab("Planner", "planner", order=60)
@allow.staff
def planner_tab(key: str) -> str:
    context = StationContext(current_home(), key)
    draft = planner.current(current_home(), key)
    in_draft = {pick.order_id for pick in draft.picks}
    return render(
        "autodj/planner.html",
        key,
        draft=draft,
        context=context,
        waiting=[order for order in orders.waiting(context) if order.id not in in_draft],
        vetoes=orders.vetoes(context),
        misfits=sound_checks.flagged(current_home(), key, draft.picks),
        slots=SLOTS,
        rule_names=RULE_NAMES,
    )


@blueprint.post("/<key:key>/planner")
@allow.staff
def generate_plan(key: str) -> ResponseReturnValue:
    minutes = request.form.get("minutes", type=int)
    if minutes not in SLOTS:
        raise SkywaveError("Choose how long the slot is.")
    start = moment_at(current_home(), key, request.form.get("start"))
    planner.generate(current_home(), key, minutes, start)
    return see_other(".planner_tab", key=key)


@blueprint.post("/<key:key>/planner/edit")
@allow.staff
def edit_plan(key: str) -> ResponseReturnValue:
    """`do` is an action, then the row's index and, for a move, where to."""
    action, *numbers = request.form.get("do", "").split(" ")
    if len(numbers) > 2 or not all(each.isdecimal() and len(each) < 9 for each in numbers):
        raise SkywaveError("Say what to do with which row.")
    planner.edit(current_home(), key, request.form.get("version", ""), action, *map(int, numbers))
    return see_other(".planner_tab", key=key)


@blueprint.get("/<key:key>/planner/export")
@allow.staff
def export_plan(key: str) -> ResponseReturnValue:
    draft, form = planner.current(current_home(), key), request.args.get("format", "")
    if form not in formats.FORMATS or not draft.picks:
        raise NotFoundError("There is no plan to export in that format.")
    return download(*formats.as_file(draft.picks, draft.zone, form))


@blueprint.post("/<key:key>/planner/import")
@allow.staff
def import_plan(key: str) -> ResponseReturnValue:
    if not (upload := request.files.get("file")):
        raise SkywaveError("Choose a playlist file.")
    with TemporaryDirectory(dir=current_home().folder) as folder:
        upload.save(file := Path(folder, "playlist"))
        missing = planner.load(current_home(), key, file)
    if missing:
        named = ", ".join(name[:60] for name in missing[:MOST_NAMED])
        flash(f"Left out {len(missing):,} that the station does not have: {named}.", "warning")
    return see_other(".planner_tab", key=key)


@blueprint.get("/<key:key>/planner/find")
@allow.staff
def find_tracks(key: str) -> str:
    context, text = StationContext(current_home(), key), request.args.get("q", "")[:200]
    songs = [context.pool.songs[position] for position in orders.search(context, text, MOST_FOUND)]
    return render_template("autodj/planner_found.html", key=key, songs=songs, text=text.strip())


@blueprint.post("/<key:key>/planner/order")
@allow.staff
def order_track(key: str) -> ResponseReturnValue:
    action, artist, title = (request.form.get(name, "") for name in ("do", "artist", "title"))
    context = StationContext(current_home(), key)
    position = context.position(artist, title)
    if action == "pin":
        orders.add(context, "pin", position)
        flash("It is pinned to air next.")
    elif action == "request":
        orders.add(context, "request", position)
        flash("It will air as soon as the rules allow.")
    elif action == "veto":
        orders.veto(context, position)
        flash("It is off the air until you lift the veto.")
    else:
        planner.append(current_home(), key, artist, title)
        flash("It is at the end of the plan.")
    return see_other(".planner_tab", key=key)


@blueprint.post("/<key:key>/planner/orders/<int:number>/withdraw")
@allow.staff
def withdraw_order(key: str, number: int) -> ResponseReturnValue:
    orders.withdraw(current_home(), key, number)
    return see_other(".planner_tab", key=key)


@blueprint.post("/<key:key>/planner/vetoes/<int:number>/lift")
@allow.staff
def lift_veto(key: str, number: int) -> ResponseReturnValue:
    orders.lift(current_home(), key, number)
    return see_other(".planner_tab", key=key)
