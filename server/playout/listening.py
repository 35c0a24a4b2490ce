"""What the people listening now love, in a form that gives no one listener away.

It is a mixture of the audience report's cohorts, so nothing can be learned from picks that the
report would not show. Who is there only changes the mixture, and never for fewer than five.
"""

from graph.audience import visits
from graph.rotation.appeal import Audience
from graph.store import library
from profiles.audience import FEWEST_LISTENERS
from profiles.decay import DAY, HOUR, MINUTE
from server.home import Home
from server.studio import audience

STEP = 10 * MINUTE
MOST_TAGS = 60
WINDOWS = {
    "The people listening now": 30 * MINUTE,
    "Listeners of the last three hours": 3 * HOUR,
    "Listeners of the last day": DAY,
    "Listeners of the last week": 7 * DAY,
    "The station's listeners": None,
}


def present_audience(home: Home, station: str, station_id: int, now: int) -> Audience | None:
    """From the narrowest window that has five listeners of known taste, if any has."""
    moment = now // STEP * STEP

    def find() -> Audience | None:
        with audience.studying(home, station, now=moment) as study:
            for who, span in WINDOWS.items():
                since = moment - span if span else 0
                present = visits.weighed(visits.between(study.weighable, since, moment))
                if study.head_count(present) >= FEWEST_LISTENERS:
                    shares = study.profiles(study.tastes.visits(present)).toarray()[0]
                    tags = study.strongest(shares, MOST_TAGS)
                    return Audience({tag: float(shares[tag]) for tag in tags}, who)
        return None

    with home.database.reading() as connection:
        if not library.is_heard(connection, station_id):
            return None
    return home.cache.get(("present audience", station_id), {"clock": moment}, find)
