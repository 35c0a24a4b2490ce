"""Songs' trends with their proposed moves, and the songs that rest."""

from flask import request
from flask.typing import ResponseReturnValue

from server.autodj import rules, trends
from server.autodj.context import StationContext
from server.pages import page_number, see_other
from server.pages.studio.frame import blueprint, render, tab
from server.web import allow, current_home

PER_PAGE = 25


@tab("Trends", "trends", order=45)
@allow.staff
def song_trends(key: str) -> str:
    context = StationContext(current_home(), key)
    return render(
        "autodj/trends.html",
        key,
        trends=trends.of_songs(context),
        seasons=trends.seasonal(context),
        rules=context.rules,
        page=page_number(),
        per_page=PER_PAGE,
    )


@blueprint.post("/<key:key>/trends/moves")
@allow.staff
def accept_moves(key: str) -> ResponseReturnValue:
    named = list(zip(*map(request.form.getlist, ("artist", "title")), strict=False))
    moved = trends.accept(StationContext(current_home(), key), named)
    said = f"{len(moved)} songs have moved."
    if len(moved) == 1:
        said = f"{moved[0]['title']} is now in {moved[0]['move_to']}."
    return see_other(".song_trends", said, key=key)


@blueprint.post("/<key:key>/trends/rules")
@allow.staff
def save_resting(key: str) -> ResponseReturnValue:
    """Each of the page's forms changes its own rule."""
    form, home = request.form, current_home()
    if "never_rested" in form:
        song = form.get("artist", ""), form.get("title", "")
        trends.exempt(home, key, *song, form["never_rested"] == "yes")
    elif "most_rested" in form:
        rules.change(home, key, {"most_rested": form["most_rested"]})
    elif "name" in form:
        rows = zip(*map(form.getlist, ("name", "start", "end", "words")), strict=False)
        seasons = [
            {
                "name": name,
                "start": start,
                "end": end,
                "words": [word for word in words.split(",") if word.strip()],
            }
            for name, start, end, words in rows
            if name.strip()
        ]
        rules.change(home, key, {"seasons": seasons})
    return see_other(".song_trends", "Saved. It holds from the next pick or refill.", key=key)
