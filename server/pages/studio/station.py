"""The way into the studio, and a station's small tabs: its play log, uploads and sharing."""

from datetime import date, timedelta
from functools import partial
from html import escape

import polars as pl
from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from graph.errors import SkywaveError
from server.core import spreadsheet
from server.pages.studio.frame import blueprint, render, tab
from server.pages.uploads import UploadPages
from server.studio import details
from server.tracks import airplay
from server.uploads.storage import MEMBER_LIMITS, Scope
from server.web import allow, current_home, current_viewer
from server.web.responses import download

MOST_LISTED = 60
EARLIEST, LATEST = date(1971, 1, 1), date(2999, 1, 1)
WIDGET_COUNTS = [2, 3, 4, 5, 6, 8]
WIDGET_THEMES = {"auto": "The reader's own", "light": "Light", "dark": "Dark"}
HEADING_PIXELS, ROW_PIXELS = 56, 60


@blueprint.get("")
@allow.any_staff
def index() -> ResponseReturnValue:
    home, viewer, text = current_home(), current_viewer(), request.args.get("q", "").strip()
    own = None if viewer.is_admin else viewer.stations
    if own and len(own) == 1:
        return redirect(url_for(".overview", key=min(own)))
    stations = details.find(home, own, text, MOST_LISTED + 1)
    return render_template(
        "studio/index.html",
        stations=stations[:MOST_LISTED],
        more=len(stations) > MOST_LISTED,
        playing=airplay.on_air(home, [station["key"] for station in stations]),
        text=text,
    )


@blueprint.get("/<key:key>")
@allow.staff
def station(key: str) -> ResponseReturnValue:
    return redirect(url_for(".overview", key=key))


@blueprint.get("/<key:key>/play-log")
@allow.staff
def play_log(key: str) -> ResponseReturnValue:
    """Everything that the station played on one day of its own calendar."""
    day = _day(key)
    plays = airplay.plays_on(current_home(), key, day)
    if request.args.get("format") == "csv":
        rows = [(each.start.isoformat(), each.artist, each.title, each.seconds) for each in plays]
        schema = {"time": str, "artist": str, "title": str, "seconds": float}
        text = spreadsheet.to_csv(pl.DataFrame(rows, schema, orient="row"))
        return download(text, f"plays-{day}.csv")
    around = {"before": day - timedelta(1), "after": day + timedelta(1)}
    return render("studio/play_log.html", key, under="Tracks", day=day, plays=plays, **around)


def _day(key: str) -> date:
    """The day asked for, else that of the last play."""
    if not request.args.get("day"):
        last = airplay.recent_plays(current_home(), key, 1)
        return last[0].start.date() if last else date.today()
    day = request.args.get("day", type=date.fromisoformat)
    if day is None or not EARLIEST <= day <= LATEST:
        raise SkywaveError("Give the day as year, month and day, like 2024-01-31.")
    return day


def _scope(key: str) -> Scope:
    details.details(current_home(), key)  # an admin may name one that does not exist
    return Scope("station", key)


_upload_pages = UploadPages(
    blueprint,
    "/<key:key>/upload",
    allow.staff,
    _scope,
    partial(render, "uploads/tab.html", under="Upload"),
    MEMBER_LIMITS,
)


@tab("Upload", "upload", order=80)
@allow.staff
def upload(key: str) -> str:
    """Takes a DJ's set, or the station's play log."""
    return _upload_pages.index(key=key)


@tab("Share", "share", order=75)
@allow.staff
def share(key: str) -> str:
    """What a station can give to its listeners: its pages, and the widget's embed code."""
    count, theme = request.args.get("n", 4, type=int), request.args.get("theme", "auto")
    count = count if count in WIDGET_COUNTS else 4
    theme = theme if theme in WIDGET_THEMES else "auto"
    address = url_for("player.widget", key=key, n=count, theme=theme)
    height = HEADING_PIXELS + ROW_PIXELS * count
    code = (
        f'<iframe src="{escape(request.host_url.rstrip("/") + address)}" title="You may also like" '
        f'width="360" height="{height}" loading="lazy" '
        'style="max-width:100%;border:0;border-radius:16px"></iframe>'
    )
    return render(
        "studio/share.html",
        key,
        address=address,
        height=height,
        code=code,
        count=count,
        counts=WIDGET_COUNTS,
        theme=theme,
        themes=WIDGET_THEMES,
    )
