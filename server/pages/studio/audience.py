"""The tabs that show the audience: its reports, and its coming week."""

from datetime import date
from typing import Any

from flask import request

from server.pages.studio.frame import render, tab
from server.studio import activity, audience, shows
from server.web import allow, current_home

USUAL_SHOW_HOURS = (1, 2, 3, 4)


@tab("Overview", "overview", order=10)
@allow.staff
def overview(key: str) -> str:
    figures = _figures(key, "growth", "gap", "tune-outs", "likes", "repertoire", "chart")
    upcoming = shows.upcoming(current_home(), key, 3)
    return render("studio/overview.html", key, upcoming=upcoming, **figures)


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


@tab("Outlook", "outlook", order=35)
@allow.staff
def outlook(key: str) -> str:
    length = request.args.get("hours", 2, type=int)
    week = activity.of_station(current_home(), key, length)
    days: dict[date, list[float | None]] = {}
    for hour in week.hours:
        cells = days.setdefault(hour.start.date(), [None] * 24)
        cells[hour.start.hour] = hour.listeners
    return render(
        "studio/outlook.html",
        key,
        week=week,
        length=length,
        lengths=USUAL_SHOW_HOURS,
        days=[{"name": f"{day:%a}", "data": cells} for day, cells in days.items()],
        clock=[f"{hour:02}:00" for hour in range(24)],
    )
