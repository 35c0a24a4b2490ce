"""A station's categories of music: the proposal from its log, spin targets and new releases."""

from datetime import date
from typing import Any

from flask import flash, request
from flask.typing import ResponseReturnValue

from graph.autodj.programming import MOST_SPINS
from graph.errors import SkywaveError
from graph.records import MUSIC
from profiles import stream_titles
from profiles.decay import DAY
from profiles.stream_titles import Format
from server.autodj import categories, clocks, filing, planner, programming, proposal
from server.autodj.context import StationContext
from server.pages import see_other
from server.pages.studio.frame import blueprint, render
from server.web import allow, current_home

SAVED = "Saved. It holds from the next pick, refill or plan."
MOST_NAMED = 5


def some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(name[:60] for name in names[:MOST_NAMED]) + more


def days_given() -> tuple[date | None, date | None]:
    """The form's `first_day` and `last_day`."""
    try:
        given = (request.form.get(name) for name in ("first_day", "last_day"))
        first, last = (date.fromisoformat(text) if text else None for text in given)
    except ValueError:
        raise SkywaveError("Give a day as year, month and day, like 2024-01-31.") from None
    return first, last


@blueprint.get("/<key:key>/planner/categories")
@allow.staff
def music_categories(key: str) -> str:
    home, context = current_home(), StationContext(current_home(), key)
    summary, hourly = filing.summary(home, key), clocks.week(context.programming).values()
    return render(
        "autodj/categories.html",
        key,
        under="Planner",
        programming=context.programming,
        summary={each.name: each for each in summary},
        slotted={slot for each in hourly for slot in (each.slots if each else [MUSIC])},
        asked=sum(each.tracks * (each.spins or 0) for each in summary),
        room=7 * DAY // context.pool.usual_length,
        names=categories.names(home, key),
        has_files=context.repertoire.is_library,
        most_spins=MOST_SPINS,
    )


@blueprint.post("/<key:key>/planner/categories")
@allow.staff
def save_categories(key: str) -> ResponseReturnValue:
    """Every button saves all of the form. One may also `remove` a row, or move it `up`."""
    form = request.form
    fields = enumerate(zip(*map(form.getlist, ("name", "spins", "rest_hours")), strict=False))
    rows: list[dict[str, Any]] = []
    for at, (name, spins, rest) in fields:
        row = {"name": name, "spins": spins or None, "rest_hours": rest or 0}
        row["default"] = name == form.get("default") != ""
        if not name.strip() and (spins or rest):
            raise SkywaveError("Give the new category a name.")
        if name.strip() and at != form.get("remove", type=int):
            rows.insert(max(len(rows) - (at == form.get("up", type=int)), 0), row)
    clocks.set_categories(current_home(), key, rows)
    return see_other(".music_categories", SAVED, key=key)


@blueprint.get("/<key:key>/planner/proposal")
@allow.staff
def proposed_format(key: str) -> str:
    present, found, why_not = programming.of_station(current_home(), key), None, None
    try:
        found = proposal.propose(current_home(), key)
    except SkywaveError as error:
        why_not = str(error)
    return render(
        "autodj/proposal.html",
        key,
        under="Planner",
        proposal=found,
        why_not=why_not,
        present=present,
        week=found and clocks.week(found.programming),
    )


@blueprint.post("/<key:key>/planner/proposal")
@allow.staff
def accept_proposal(key: str) -> ResponseReturnValue:
    proposal.accept(current_home(), key)
    said = "These are now your categories and clocks. Change whatever you like."
    return see_other(".music_categories", said, key=key)


@blueprint.post("/<key:key>/planner/releases")
@allow.staff
def add_releases(key: str) -> ResponseReturnValue:
    lines = filter(None, map(str.strip, request.form.get("tracks", "").splitlines()))
    if not (tracks := list(dict.fromkeys(map(_artist_and_title, lines)))):
        raise SkywaveError("Name a track on each line, as Artist - Title.")
    if lacking := categories.add_releases(current_home(), key, tracks, *days_given()):
        names = some([" – ".join(track) for track in lacking])
        flash(f"These air once the library has their files: {names}.", "warning")
    said = f"{len(tracks):,} new releases are" if tracks[1:] else f"{tracks[0][1][:60]} is"
    return see_other(".library_files", f"{said} in New.", key=key, category="new")


def _artist_and_title(line: str) -> tuple[str, str]:
    """Two cells pasted from a spreadsheet have a tab between them."""
    artist, _, rest = line.partition("\t")
    if title := rest.strip().partition("\t")[0]:
        return artist, title
    if found := stream_titles.halves(line[: 2 * categories.LONGEST_NAME], Format()):
        return found
    raise SkywaveError(f"Write “{line[:60]}” as Artist - Title, with spaces around the dash.")


@blueprint.post("/<key:key>/planner/categories/fill")
@allow.staff
def fill_category(key: str) -> ResponseReturnValue:
    """With no `category`, a folder's is taken back."""
    home, category = current_home(), request.form.get("category", "")
    folder, upload = request.form.get("folder", "").strip(), request.files.get("file")
    if bool(folder) == bool(upload):
        raise SkywaveError("Choose a playlist, or name a folder: one of the two.")
    if not category:
        filing.assign_folder(home, key, folder, None)
        return see_other(".music_categories", SAVED, key=key)
    if upload:
        data = upload.read(planner.MOST_FILE_BYTES + 1)
        count, missing = filing.assign_playlist(home, key, data, category)
        if missing:
            flash(f"Left out {len(missing):,} that you do not have: {some(missing)}.", "warning")
    else:
        count = filing.assign_folder(home, key, folder, category)
    said = f"{count:,} {'is' if count == 1 else 'are'} now in {category}."
    return see_other(".library_files", said, key=key, category=category)
