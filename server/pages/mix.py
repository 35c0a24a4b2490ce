"""Start a mix from a track, an artist or a tag."""

from typing import Any

from flask import render_template, url_for

from graph.errors import SkywaveError
from server.pages import Link, Section
from server.tracks import mixing
from server.web import allow, current_home, rate_limit
from server.web.schemas import MixQuery, theme_of

blueprint = Section(
    "mix",
    __name__,
    links=[Link("Mix", "mix.page", "shuffle", order=40)],
    styles=["mix/mix.css"],
)


@blueprint.get("/mix")
@allow.anyone
@rate_limit("60/minute")
@blueprint.input(MixQuery, location="query", arg_name="query")
def page(query: dict[str, Any]) -> str:
    home, theme = current_home(), theme_of(query)
    entries, problem = [], None
    if theme.artist or theme.title or theme.tag:
        try:
            entries = mixing.mix(home, theme, query["n"])
        except SkywaveError as error:
            problem = str(error)

    def address(endpoint: str = ".page", **changes: Any) -> str:
        given = theme._asdict() | changes
        return url_for(endpoint, **{name: value for name, value in given.items() if value})

    return render_template(
        "mix/page.html",
        theme=theme,
        entries=entries,
        problem=problem,
        seed_reason=mixing.SEED_REASON,
        address=address,
        starters=None if entries else mixing.starters(home),
    )
