"""Runs an AzuraCast station through one sequential playlist, which is refilled on a schedule.

A refresh reads what has aired and what is cued, plans from there, and replaces the playlist.
"""

import re
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import Row, select

from graph.autodj.pool import Song
from graph.errors import NotFoundError, SkywaveError
from graph.store import library as store
from graph.store import locks, lookup
from profiles.decay import DAY, HOUR, MINUTE
from server.autodj import formats, library, picking
from server.autodj.context import StationContext
from server.autodj.tables import put, row_of
from server.core import clock
from server.core.home import Home
from server.data import importing
from server.live import azuracast_client, outbound
from server.live.azuracast_client import Client
from server.live.tables import azuracast_links as links
from server.sources import azuracast as reports
from server.sources.batch import Options, as_list, dig

PLANNED_AHEAD = 12 * HOUR
"""So that the station plays on in our order through a long outage."""
SYNC_EVERY = timedelta(hours=6)


def link_of(home: Home, station: str) -> Row[Any] | None:
    with home.database.reading() as connection:
        return row_of(connection, links, lookup.station(connection, station).id)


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
    api_key = azuracast_client.key_for_link(home, address, station, api_key)
    if not re.fullmatch(r"[\w-]{1,100}", remote_station):
        raise SkywaveError("Give AzuraCast's number or short name for the station.")
    if not (0 < playlist < 2**31 and 5 <= minutes <= 360):
        raise SkywaveError("Give the playlist's number, and 5 to 360 minutes between refreshes.")
    row = {"address": address, "api_key": api_key, "remote_station": remote_station}
    with Client(address, api_key, remote_station, patient=True) as client:
        _check_playlist(client, playlist)
    if importing.add_rows(home, "stations", [{"station": station}]).faults:
        raise SkywaveError(f"{station!r} cannot be a station's key.")
    with home.database.writing() as connection:
        station_id = lookup.station(connection, station).id
        put(connection, links, station_id, playlist=playlist, minutes=minutes, failures=0, **row)


def disconnect(home: Home, station: str) -> None:
    with home.database.writing() as connection:
        put(connection, links, lookup.station(connection, station).id)


def due(home: Home, now: int) -> list[str]:
    """The stations to refresh now. One that keeps failing is tried less and less often."""
    with home.database.reading() as connection:
        ids = [
            link.station_id
            for link in connection.execute(select(links)).all()
            if clock.is_ahead(link.tried or 0)
            or now - (link.tried or 0)
            >= azuracast_client.pause_after(link.failures, link.minutes * MINUTE)
        ]
        return store.station_keys(connection, ids)


def refresh_due(home: Home) -> dict[str, str]:
    """What became of each station that is due."""
    outcomes = {}
    for station in due(home, clock.now()):
        try:
            outcomes[station] = refresh(home, station)
        except SkywaveError as error:  # its link keeps the sentence, and backs off
            outcomes[station] = str(error)
    return outcomes


def refresh(home: Home, station: str, *, sync: bool = False) -> str:
    """Returns what it did, in a sentence. The library is read if `sync`, or if that is due."""
    if (link := link_of(home, station)) is None:
        raise NotFoundError(f"Station {station!r} is not connected to AzuraCast.")
    # Two refreshes at once would append to each other's playlist.
    with locks.held(home.database, f"azuracast-{link.station_id}"):
        now = clock.now()
        _update_link(home, link, tried=now)
        try:
            with Client(link.address, link.api_key, link.remote_station, patient=True) as client:
                outcome = _refresh(home, station, link, client, sync)
        except SkywaveError as error:
            _update_link(home, link, error=str(error), failures=link.failures + 1)
            raise
        _update_link(home, link, refreshed=now, error=None, failures=0)
    return outcome


def _refresh(home: Home, station: str, link: Row[Any], client: Client, sync: bool) -> str:
    _check_playlist(client, link.playlist)
    sentences = []
    if sync or not clock.is_recent(link.synced, SYNC_EVERY):
        sentences.append(str(library.replace(home, station, _files(client), "AzuraCast", bool)))
        _update_link(home, link, synced=clock.now())
    refreshed = None if clock.is_ahead(link.refreshed or 0) else link.refreshed
    since = max(refreshed or 0, clock.now() - 7 * DAY) - HOUR
    pages = client.history(since, clock.now() + MINUTE)
    importing.add_batches(home, [reports.history(page, Options(station=station)) for page in pages])

    context = StationContext(home, station)
    pick_weights, cued = context.pick_weights(), _cued(context, client)
    with home.database.reading() as connection:
        scheduler, _ = context.scheduler(connection, pick_weights, queued=cued)
    if not (picks := scheduler.plan(picking.MOST_TRACKS, PLANNED_AHEAD)):
        raise SkywaveError(picking.ALL_VETOED)
    listed = formats.m3u([pick.song for pick in picks]).encode()

    def replace() -> bytes:
        """An import appends, so a second attempt must empty the playlist again."""
        client.send("DELETE", f"playlist/{link.playlist}/empty")
        upload = {"playlist_file": ("skywave.m3u", listed, "audio/x-mpegurl")}
        return client.send("POST", f"playlist/{link.playlist}/import", files=upload)

    results = as_list(dig(client.parsed(client.patiently(replace)), "import_results"))
    found = sum(dig(each, "match") is not None for each in results)
    ours_since = max(refreshed or context.now, since)
    ours_until = context.now + link.minutes * MINUTE
    with home.database.writing() as connection:
        picking.mark_hours(connection, link.station_id, ours_since, ours_until)
    if found < len(picks):
        _update_link(home, link, synced=None)
        raise SkywaveError(
            f"AzuraCast found {found:,} of {len(picks):,} files; its library will be read again."
        )
    return " ".join([*sentences, f"The playlist holds {found:,} tracks."])


def _check_playlist(client: Client, number: int) -> None:
    playlist = client.get_json(f"playlist/{number}")
    needed = {"source": "songs", "order": "sequential", "avoid_duplicates": False}
    if any(dig(playlist, name) != value for name, value in needed.items()):
        raise SkywaveError(
            f"In AzuraCast, make playlist {number} song-based and sequential, and switch off "
            "“Avoid duplicate artists/titles”, or it will change the order."
        )


def _files(client: Client) -> list[dict[str, Any]]:
    records = []
    for rows in client.files(library.MOST_FILES):
        for row in rows:
            path, artist, title, album, genre = (
                str(dig(row, name) or "") or None
                for name in ("path", "artist", "title", "album", "genre")
            )
            details = {"path": path, "album": album, "tags": genre}
            named = library.named(artist, title, PurePosixPath(path or "").stem)
            records.append(named | details | {"seconds": dig(row, "length") or None})
    return records


def _cued(context: StationContext, client: Client) -> list[Song]:
    """Emptying the playlist clears AzuraCast's queue, but not what Liquidsoap already holds."""
    sent = (row for row in as_list(client.get_json("queue")) if dig(row, "sent_to_autodj"))
    named = [(str(dig(row, "song", "artist")), str(dig(row, "song", "title"))) for row in sent]
    with context.home.database.reading() as connection:
        track_ids = store.find_tracks(connection, named)
    positions = (context.pool.position(track_id) for track_id in track_ids if track_id)
    return [context.pool.songs[position] for position in positions if position is not None]


def _update_link(home: Home, link: Row[Any], **values: Any) -> None:
    with home.database.writing() as connection:
        its = links.c.station_id == link.station_id
        connection.execute(links.update().where(its).values(values))
