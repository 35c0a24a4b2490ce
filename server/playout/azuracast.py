"""Runs an AzuraCast station through one sequential playlist, which is refilled on a schedule.

A refresh reads what has aired and what is cued, plans from there, and replaces the playlist.
"""

import re
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import Row, select

from graph.errors import NotFoundError, SkywaveError
from graph.rotation.pool import Song
from graph.store import library as stored_library
from graph.store import locks, lookup
from profiles import local_time
from profiles.decay import DAY, HOUR, MINUTE
from server import clock, outbound
from server.data import importing
from server.home import Home
from server.live import sources
from server.playout import formats, library, picking
from server.playout.desk import Desk
from server.playout.tables import azuracast_links as links
from server.playout.tables import put
from server.sources import azuracast as reports
from server.sources.batch import Options, as_list, dig

PLANNED_AHEAD = 12 * HOUR
"""So that the station plays on in our order through a long outage."""
SYNC_EVERY = 6 * HOUR
FILES_PER_PAGE = 500
FIRST_PAUSE_SECONDS = 1.0
LONGEST_BACK_OFF = HOUR


def link_of(home: Home, station: str) -> Row[Any] | None:
    with home.database.reading() as connection:
        its = links.c.station_id == lookup.station(connection, station).id
        return connection.execute(select(links).where(its)).first()


def connect(
    home: Home,
    station: str,
    address: str,
    api_key: str,
    remote_station: str,
    playlist: int,
    minutes: int = 30,
) -> None:
    """For admins only. The link is stored once AzuraCast has shown a playlist that we can use.

    An empty key keeps the stored one, as long as the address is the same. An unknown station is
    created.
    """
    address = outbound.checked_address(address)
    try:
        before = link_of(home, station)
    except NotFoundError:
        before = None
    api_key = api_key.strip() or (before.api_key if before and before.address == address else "")
    followed = (s.api_key for s in sources.of_kind(home, "azuracast") if s.address == address)
    api_key = api_key or next(filter(None, followed), "")
    if not re.fullmatch(r"[!-~]{1,200}", api_key):
        raise SkywaveError("Give an API key from AzuraCast's “My API keys” page.")
    if not re.fullmatch(r"[\w-]{1,100}", remote_station):
        raise SkywaveError("Give AzuraCast's number or short name for the station.")
    if not (0 < playlist < 2**31 and 5 <= minutes <= 360):
        raise SkywaveError("Give the playlist's number, and 5 to 360 minutes between refreshes.")
    row = {"address": address, "api_key": api_key, "remote_station": remote_station}
    with _service(address, api_key, remote_station) as service:
        _check_playlist(service, playlist)
    if importing.add_rows(home, "stations", [{"station": station}]).faults:
        raise SkywaveError(f"{station!r} cannot be a station's key.")
    with home.database.writing() as connection:
        station_id = lookup.station(connection, station).id
        put(connection, links, station_id, playlist=playlist, minutes=minutes, failures=0, **row)


def disconnect(home: Home, station: str) -> None:
    with home.database.writing() as connection:
        put(connection, links, lookup.station(connection, station).id)


def due(home: Home, now: int) -> list[str]:
    """The stations whose turn it is. One that keeps failing is tried less and less often."""
    with home.database.reading() as connection:
        ids = [
            link.station_id
            for link in connection.execute(select(links)).all()
            if now - (link.tried or 0)
            >= (
                outbound.back_off(link.failures, MINUTE, LONGEST_BACK_OFF)
                if link.failures
                else link.minutes * MINUTE
            )
        ]
        return stored_library.station_keys(connection, ids)


def refresh(home: Home, station: str, *, sync: bool = False) -> str:
    """Returns what it did, in a sentence. The library is read if `sync`, or if that is due."""
    if (link := link_of(home, station)) is None:
        raise NotFoundError(f"Station {station!r} is not connected to AzuraCast.")
    # Two refreshes at once would append to each other's playlist.
    with locks.held(home.database, f"azuracast-{link.station_id}"):
        now = clock.now()
        _note(home, link, tried=now)
        try:
            with _service(link.address, link.api_key, link.remote_station) as service:
                outcome = _refresh(home, station, link, service, sync)
        except SkywaveError as error:
            _note(home, link, error=str(error), failures=link.failures + 1)
            raise
        _note(home, link, refreshed=now, error=None, failures=0)
    return outcome


def _refresh(
    home: Home, station: str, link: Row[Any], service: outbound.Service, sync: bool
) -> str:
    _check_playlist(service, link.playlist)
    said = []
    if sync or clock.now() - (link.synced or 0) >= SYNC_EVERY:
        said.append(str(library.replace(home, station, _files(service), "AzuraCast", bool)))
        _note(home, link, synced=clock.now())
    since = max(link.refreshed or 0, clock.now() - 7 * DAY) - HOUR
    start, end = (local_time.reading(at, "UTC") for at in (since, clock.now() + MINUTE))
    history = service.get_json(
        "history", start=start.isoformat(timespec="seconds"), end=end.isoformat(timespec="seconds")
    )
    importing.add_batches(home, [reports.history(history, Options(station=station))])

    desk = Desk(home, station)
    appeal, cued = desk.appeal(), _cued(desk, service)
    with home.database.reading() as connection:
        scheduler, _ = desk.scheduler(connection, appeal, queued=cued)
    if not (picks := scheduler.plan(picking.MOST_TRACKS, PLANNED_AHEAD)):
        raise SkywaveError(picking.ALL_VETOED)
    listed = formats.m3u([pick.song for pick in picks]).encode()

    def replace() -> bytes:
        """An import appends, so a second attempt must empty the playlist again."""
        service.send("DELETE", f"playlist/{link.playlist}/empty")
        upload = {"playlist_file": ("skywave.m3u", listed, "audio/x-mpegurl")}
        return service.send("POST", f"playlist/{link.playlist}/import", files=upload)

    results = as_list(dig(service.parsed(service.patiently(replace)), "import_results"))
    found = sum(dig(each, "match") is not None for each in results)
    ours_since = max(link.refreshed or desk.now, since)
    with home.database.writing() as connection:
        picking.mark_hours(
            connection, link.station_id, ours_since, desk.now + link.minutes * MINUTE
        )
    if found < len(picks):
        _note(home, link, synced=None)
        raise SkywaveError(
            f"AzuraCast found {found:,} of {len(picks):,} files; its library will be read again."
        )
    return " ".join([*said, f"The playlist holds {found:,} tracks."])


def _service(address: str, api_key: str, remote_station: str) -> outbound.Service:
    base = f"{address}/api/station/{remote_station}"
    headers = {"X-API-Key": api_key, "Accept": "application/json"}
    return outbound.Service("AzuraCast", base, headers, seconds=60, first_pause=FIRST_PAUSE_SECONDS)


def _check_playlist(service: outbound.Service, number: int) -> None:
    playlist = service.get_json(f"playlist/{number}")
    needed = {"source": "songs", "order": "sequential", "avoid_duplicates": False}
    if any(dig(playlist, name) != value for name, value in needed.items()):
        raise SkywaveError(
            f"In AzuraCast, make playlist {number} song-based and sequential, and switch off "
            "“Avoid duplicate artists/titles”, or it will change the order."
        )


def _files(service: outbound.Service) -> list[dict[str, Any]]:
    records = []
    for page in range(1, library.MOST_FILES // FILES_PER_PAGE + 1):
        reply = service.get_json("files", per_page=FILES_PER_PAGE, page=page)
        rows, pages = dig(reply, "rows"), dig(reply, "total_pages")
        if not isinstance(rows, list) or not isinstance(pages, int):
            raise SkywaveError("AzuraCast's list of files is not in the form expected.")
        for row in rows:
            path, artist, title, album, genre = (
                str(dig(row, name) or "") or None
                for name in ("path", "artist", "title", "album", "genre")
            )
            details = {"path": path, "album": album, "tags": genre}
            named = library.named(artist, title, PurePosixPath(path or "").stem)
            records.append(named | details | {"seconds": dig(row, "length") or None})
        if page >= pages:
            return records
    raise SkywaveError(f"AzuraCast lists more than {library.MOST_FILES:,} files.")


def _cued(desk: Desk, service: outbound.Service) -> list[Song]:
    """Emptying the playlist clears AzuraCast's queue, but not what Liquidsoap already holds."""
    sent = (row for row in as_list(service.get_json("queue")) if dig(row, "sent_to_autodj"))
    named = [(str(dig(row, "song", "artist")), str(dig(row, "song", "title"))) for row in sent]
    with desk.home.database.reading() as connection:
        track_ids = stored_library.find_tracks(connection, named)
    positions = (desk.pool.position(track_id) for track_id in track_ids if track_id)
    return [desk.pool.songs[position] for position in positions if position is not None]


def _note(home: Home, link: Row[Any], **values: Any) -> None:
    with home.database.writing() as connection:
        connection.execute(
            links.update().where(links.c.station_id == link.station_id).values(values)
        )
