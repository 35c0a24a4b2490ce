"""The tabs that show audience reports."""

from typing import Any

from flask import request

from server.pages.studio.frame import render, tab
from server.shows import listings
from server.studio import audience
from server.web import allow, current_home


@tab("Overview", "overview", order=10)
@allow.staff
def overview(key: str) -> str:
    figures = _figures(key, "growth", "gap", "tune-outs", "likes", "repertoire", "chart")
    shows = listings.upcoming(current_home(), key, 3)
    return render("studio/overview.html", key, upcoming=shows, **figures)


@tab("Taste", "taste", order=20)
@allow.staff
def taste(key: str) -> str:
    figures = _figures(key, "repertoire", "gap", "suggestions", "segments", "shared")
    return render("studio/taste.html", key, **figures)


@tab("Times", "times", order=30)
@allow.staff
def times(key: str) -> str:
    return render("studio/times.html", key, **_figures(key, "hours", "dayparts", "shows", "trend"))


@tab("Tracks", "tracks", order=40)
@allow.staff
def tracks(key: str) -> str:
    figures = _figures(key, "tune-outs", "tag-response", "chart", "likes")
    return render("studio/tracks.html", key, **figures)


def _figures(key: str, *names: str) -> dict[str, Any]:
    with audience.studying(current_home(), key, request.args.get("period")) as study:
        reports = {
            name.replace("-", "_"): audience.report(study, name).to_dicts() for name in names
        }
        return {"audience": audience.summary(study), "heard": len(study.all_visits) > 0, **reports}
