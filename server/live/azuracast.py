"""Follows an AzuraCast server: what is playing and, with a key, its history and listeners.

Each report has a cursor, so the first turn after an outage reads all that was missed.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from sqlalchemy import select

from graph.errors import SkywaveError
from graph.progress import Progress
from graph.store import library
from profiles import local_time
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from server import clock, outbound
from server.data import importing
from server.home import Home
from server.live import mounts, sources
from server.live.polling import Outcome
from server.playout.tables import azuracast_links as links
from server.sources import azuracast as reports
from server.sources.batch import Batch, Options, dig

WINDOW = 6 * HOUR
"""AzuraCast clips a connection to the range asked for. Ranges always start at a multiple of this,
so a connection read twice has one start, and only grows."""
REPORTS_EVERY = 5 * MINUTE
SECONDS_IN_A_TURN = 20
ROWS_PER_PAGE = 500
MOST_PAGES = 100

Report = Callable[[outbound.Service, dict[str, str], Options], Iterator[Batch]]


def playout_addresses(home: Home) -> list[str]:
    """The servers that playout is connected to."""
    with home.database.reading() as connection:
        return list(connection.scalars(select(links.c.address).distinct().order_by("address")))


def _playout_links(home: Home, address: str) -> dict[str, tuple[str, str]]:
    """Our station and its API key, by AzuraCast's number or shortcode."""
    with home.database.reading() as connection:
        return {
            link.remote_station: (
                library.station_keys(connection, [link.station_id])[0],
                link.api_key,
            )
            for link in connection.execute(select(links).where(links.c.address == address)).all()
        }


def _service(source: sources.Source, path: str, api_key: str | None) -> outbound.Service:
    headers = {"Accept": "application/json", **({"X-API-Key": api_key} if api_key else {})}
    return outbound.Service("AzuraCast", source.address + path, headers, attempts=1)


def poll(home: Home, source: sources.Source, progress: Progress) -> Outcome:
    deadline = time.monotonic() + SECONDS_IN_A_TURN
    playout = _playout_links(home, source.address)
    any_key = source.api_key or next((api_key for _, api_key in playout.values()), None)
    with _service(source, "", any_key) as service:
        reply = service.get_json("api/nowplaying")
    if not isinstance(reply, list):
        raise SkywaveError(f"{source.address} does not answer as AzuraCast does.")
    entries = {str(code): each for each in reply if (code := dig(each, "station", "shortcode"))}
    linked = {
        code: link
        for code, each in entries.items()
        if (link := playout.get(code) or playout.get(str(dig(each, "station", "id"))))
    }
    stations = mounts.stations_of(home, source, entries, {c: to for c, (to, _) in linked.items()})
    if not stations:
        return Outcome("It lists no station to follow.")
    listed, playing = reports.now_playing([entries[c] for c in stations], Options(mounts=stations))
    mounts.introduce(home, source, listed)
    added = {"history": importing.add_batches(home, [playing]).added, "listeners": 0}
    sources.note(home, source, state=source.state)

    errors, unfinished = [], False
    for code, station in stations.items():
        if not (api_key := source.api_key or (linked[code][1] if code in linked else None)):
            continue
        with _service(source, f"/api/station/{quote(code, safe='')}", api_key) as service:
            for name in _REPORTS:
                try:
                    for new, share in _catch_up(home, source, service, name, station):
                        added[name] += new
                        progress(f"Reading the {name} of {station}", share)
                        if share < 1 and time.monotonic() > deadline:
                            unfinished = True
                            break
                except outbound.ServiceError as error:
                    if error.passing:
                        raise
                    errors.append(error)  # one report refused must not stop the others
    if errors and not unfinished:
        raise errors[0]
    said = "Stations: {:,}. New plays: {history:,}. New listens: {listeners:,}."
    return Outcome(said.format(len(stations), **added) + " Catching up." * unfinished, unfinished)


def _catch_up(
    home: Home, source: sources.Source, service: outbound.Service, name: str, station: str
) -> Iterator[tuple[int, float]]:
    """Stores a window at a time, and yields how many rows were new and the share now read."""
    now = clock.now() // MINUTE * MINUTE  # AzuraCast widens a range to whole minutes
    cursors, which = source.state.setdefault("read_until", {}), f"{service.address}/{name}"
    if now - cursors.get(which, 0) < REPORTS_EVERY:
        return
    first = cursors.get(which, now - source.settings["days"] * DAY) // WINDOW * WINDOW
    options = Options(station=station, secret=home.secret)
    for start in range(first, now, WINDOW):
        end = min(start + WINDOW, now)
        bounds = {
            bound: local_time.reading(at, "UTC").isoformat(timespec="seconds")
            for bound, at in (("start", start), ("end", end - SECOND))
        }
        batches = [b for b in _REPORTS[name](service, bounds, options) if not b.rows.is_empty()]
        added = importing.add_batches(home, batches).added
        cursors[which] = end
        sources.note(home, source, state=source.state)
        yield added, (end - first) / (now - first)


def _history(
    service: outbound.Service, bounds: dict[str, str], options: Options
) -> Iterator[Batch]:
    for page in range(1, MOST_PAGES + 1):
        reply = service.get_json("history", **bounds, per_page=ROWS_PER_PAGE, page=page)
        yield reports.history(_rows(service, reply), options)
        if not isinstance(pages := dig(reply, "total_pages"), int) or page >= pages:
            return
    raise outbound.ServiceError(f"The history at {service.address} has too many pages.")


def _listeners(
    service: outbound.Service, bounds: dict[str, str], options: Options
) -> Iterator[Batch]:
    if rows := _rows(service, service.get_json("listeners", **bounds, unique="false")):
        yield reports.listeners(rows, options)


def _rows(service: outbound.Service, reply: Any) -> list[Any]:
    """Anything else must not pass for an empty report, or the cursor would skip it."""
    if not isinstance(rows := reply.get("rows") if isinstance(reply, dict) else reply, list):
        raise outbound.ServiceError(f"A report at {service.address} is not in the form expected.")
    return rows


_REPORTS: dict[str, Report] = {"history": _history, "listeners": _listeners}
