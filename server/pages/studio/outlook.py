"""The coming week's audience."""

from datetime import date

from flask import request

from server.pages.studio.frame import render, tab
from server.studio import activity
from server.web import allow, current_home

USUAL_SHOW_HOURS = (1, 2, 3, 4)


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
