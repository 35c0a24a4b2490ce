"""Analyses one station's sound or, once a day, that of every station analysed before."""

from datetime import timedelta

from graph.progress import Progress
from profiles import extras
from server.home import Home
from server.jobs import job
from server.jobs.stations import for_each


def _stations(home: Home) -> list[str]:
    from graph.store import library as store
    from server.playout import library
    from server.sound import results

    with home.database.reading() as connection:
        analysed = store.station_keys(connection, results.analysed(home))
    return sorted(set(analysed).intersection(library.stations_with_folders(home)))


def _interval(home: Home) -> timedelta | None:
    used = extras.installed("audio") and any(home.models.glob("sound/*/library/current"))
    return timedelta(days=1) if used else None


@job("Analyse the library's sound", every=_interval)
def run(
    home: Home,
    progress: Progress,
    station: str | None = None,
    size: str | None = None,
    retrain: bool = False,
) -> dict[str, str]:
    from server.sound import analysis

    if station is not None:
        return {station: str(analysis.analyse(home, station, size, retrain, progress))}
    return for_each(
        _stations(home), lambda key, stage: analysis.analyse(home, key, progress=stage), progress
    )
