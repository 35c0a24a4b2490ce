"""Everything that the station played on one day of its own calendar."""

from datetime import date, timedelta

import polars as pl
from flask import request
from flask.typing import ResponseReturnValue

from graph.errors import SkywaveError
from server import spreadsheet
from server.pages.studio.frame import blueprint, render
from server.tracks import airplay
from server.web import allow, current_home
from server.web.downloads import download

EARLIEST, LATEST = date(1971, 1, 1), date(2999, 1, 1)


@blueprint.get("/<key:key>/play-log")
@allow.staff
def play_log(key: str) -> ResponseReturnValue:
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
