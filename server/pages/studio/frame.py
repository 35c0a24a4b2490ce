"""What the studio's tabs share: the station's heading, and the row of tabs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flask import current_app, render_template, request, url_for

from graph.audience.study import PERIODS
from server.pages import Link, Section
from server.studio import details
from server.tracks import airplay
from server.web import current_home, current_viewer
from server.web.policy import View, policy_of

blueprint = Section(
    "studio",
    __name__,
    url_prefix="/studio",
    links=[Link("Studio", "studio.index", "mic", group="studio", order=10)],
    styles=["studio/studio.css"],
)


class Tab(NamedTuple):
    order: int
    label: str
    endpoint: str


_TABS: list[Tab] = []


def tab(label: str, path: str, order: int = 50) -> Callable[[View], View]:
    """Routes `/studio/KEY/PATH` to the view, which shows as a tab to those who may open it."""

    def add(view: View) -> View:
        _TABS.append(Tab(order, label, f"studio.{view.__name__}"))
        blueprint.get(f"/<key:key>/{path}")(view)
        return view

    return add


def render(template: str, key: str, *, under: str | None = None, **context: Any) -> str:
    """A template that extends `studio/frame.html`. A page below a tab names that tab's label."""
    home, viewer = current_home(), current_viewer()
    period = request.args.get("period")
    kept: dict[str, Any] = {"period": period} if period in PERIODS else {}
    tabs = [
        (each.label, url_for(each.endpoint, key=key, **kept))
        for each in sorted(_TABS)
        if (access := policy_of(current_app.view_functions[each.endpoint]).access)
        and access.permits(viewer, {"key": key})
    ]
    own = (each.label for each in _TABS if each.endpoint == request.endpoint)
    station = details.details(home, key)
    return render_template(
        template,
        key=key,
        station={**station, "name": station["name"] or key},
        on_air=airplay.on_air(home, [key]).get(key),
        last_play=next(iter(airplay.recent_plays(home, key, 1)), None),
        tabs=tabs,
        current_tab=under or next(own, ""),
        **context,
    )
