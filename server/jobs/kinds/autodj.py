"""The AutoDJ's library, its sound, and its playlists in AzuraCast."""

from datetime import timedelta

from graph.progress import Progress
from profiles import extras
from server.core.models import SOUND_LIBRARY
from server.home import Home
from server.jobs import job
from server.jobs.stations import for_each
from server.live import azuracast_client
from server.playout.tables import any_folders


def _scan_interval(home: Home) -> timedelta | None:
    return timedelta(hours=6) if any_folders(home) else None


@job("Read the music folders", every=_scan_interval)
def library_scan(
    home: Home,
    progress: Progress,
    station: str | None = None,
    folder: str | None = None,
    seen_as: str | None = None,
) -> dict[str, str]:
    """Reads one station's folder of audio files, or every station's."""
    from server.playout import library

    if station is not None:
        return {station: str(library.scan(home, station, folder, seen_as, progress))}
    return for_each(
        library.stations_with_folders(home),
        lambda key, stage: library.scan(home, key, progress=stage),
        progress,
    )


def _analysis_interval(home: Home) -> timedelta | None:
    used = extras.installed("audio") and SOUND_LIBRARY.members(home)
    return timedelta(days=1) if used else None


@job("Analyse the library's sound", every=_analysis_interval)
def sound_analysis(
    home: Home,
    progress: Progress,
    station: str | None = None,
    size: str | None = None,
    retrain: bool = False,
) -> dict[str, str]:
    """Analyses one station's sound or, once a day, that of every station analysed before."""
    from server.sound import analysis

    if station is not None:
        return {station: str(analysis.analyse(home, station, size, retrain, progress))}
    return for_each(
        analysis.stations(home),
        lambda key, stage: analysis.analyse(home, key, progress=stage),
        progress,
    )


def _refresh_interval(home: Home) -> timedelta | None:
    return timedelta(minutes=1) if azuracast_client.links(home) else None


@job("Refresh AzuraCast playlists", lane="quick", every=_refresh_interval)
def azuracast_refresh(home: Home, progress: Progress, station: str | None = None) -> dict[str, str]:
    """Refills the playlist of one AzuraCast station, or of each whose turn has come."""
    from server.playout import azuracast

    if station is not None:
        return {station: azuracast.refresh(home, station, sync=True)}
    return azuracast.refresh_due(home)
