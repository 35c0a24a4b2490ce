"""Follows an AzuraCast server: what is playing and, with a key, its history and listeners.

Each report has a cursor, so the first poll after an outage reads all that was missed.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from graph.errors import SkywaveError
from graph.progress import Progress
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from server.core import clock
from server.live.base import Kind, Outcome, Setting, Source, mount_settings

if TYPE_CHECKING:
    from server.core.home import Home
    from server.live.azuracast_client import Client

WINDOW = 6 * HOUR
"""AzuraCast clips a connection to the range asked for. Ranges always start at a multiple of this,
so a connection read twice has one start, and only grows."""
REPORTS_EVERY = 5 * MINUTE
SECONDS_PER_POLL = 20


def poll(home: Home, source: Source, progress: Progress) -> Outcome:
    from server.data import importing
    from server.live import mounts, outbound, sources
    from server.live.azuracast_client import Client, key_for_source, links
    from server.sources import azuracast as reports
    from server.sources.batch import Options, dig

    deadline = time.monotonic() + SECONDS_PER_POLL
    by_remote = {link.remote_station: link for link in links(home, source.address)}
    any_key = key_for_source(source, next(iter(by_remote.values()), None))
    with Client(source.address, any_key) as client:
        reply = client.get_json("api/nowplaying")
    if not isinstance(reply, list):
        raise SkywaveError(f"{source.address} does not answer as AzuraCast does.")
    entries = {str(code): each for each in reply if (code := dig(each, "station", "shortcode"))}
    linked = {
        code: link
        for code, each in entries.items()
        if (link := by_remote.get(code) or by_remote.get(str(dig(each, "station", "id"))))
    }
    ours = {code: link.station for code, link in linked.items()}
    if not (stations := mounts.assign_stations(home, source, entries, ours)):
        return Outcome("It lists no station to follow.")
    listed, playing = reports.now_playing([entries[c] for c in stations], Options(mounts=stations))
    mounts.introduce(home, source, listed)
    added = {"history": importing.add_batches(home, [playing]).added, "listeners": 0}
    sources.update(home, source, state=source.state)

    errors, unfinished = [], False
    for code, station in stations.items():
        if not (api_key := key_for_source(source, linked.get(code))):
            continue
        with Client(source.address, api_key, code) as client:
            for report in added:
                try:
                    for new, share in _catch_up(home, source, client, report, station):
                        added[report] += new
                        progress(f"Reading the {report} of {station}", share)
                        if share < 1 and time.monotonic() > deadline:
                            unfinished = True
                            break
                except outbound.ServiceError as error:
                    if error.transient:
                        raise
                    errors.append(error)  # one report refused must not stop the others
    if errors and not unfinished:
        raise errors[0]
    summary = "Stations: {:,}. New plays: {history:,}. New listens: {listeners:,}."
    sentence = summary.format(len(stations), **added) + " Catching up." * unfinished
    on_air = [code for code in stations if dig(entries[code], "is_online") is not False]
    return Outcome(sentence, unfinished, on_air)


def _catch_up(
    home: Home, source: Source, client: Client, report: str, station: str
) -> Iterator[tuple[int, float]]:
    """Stores a window at a time, and yields how many rows were new and the share now read."""
    from server.data import importing
    from server.live import sources
    from server.sources import azuracast as reports
    from server.sources.batch import Options

    now = clock.now() // MINUTE * MINUTE  # AzuraCast widens a range to whole minutes
    cursors, which = source.state.setdefault("read_until", {}), f"{client.address}/{report}"
    if clock.is_ahead(cursors.get(which, 0)):
        cursors[which] = now - WINDOW  # what was asked of the future came back empty
    if now - cursors.get(which, 0) < REPORTS_EVERY:
        return
    first = cursors.get(which, now - source.settings["days"] * DAY) // WINDOW * WINDOW
    options = Options(station=station, secret=home.secret)
    for start in range(first, now, WINDOW):
        end = min(start + WINDOW, now)
        if report == "history":
            batches = [reports.history(p, options) for p in client.history(start, end - SECOND)]
        else:
            rows = client.listeners(start, end - SECOND)
            batches = [reports.listeners(rows, options)] if rows else []
        added = importing.add_batches(home, [b for b in batches if not b.rows.is_empty()]).added
        cursors[which] = end
        sources.update(home, source, state=source.state)
        yield added, (end - first) / (now - first)


def _parse_key(text: str) -> str:
    from server.live.azuracast_client import checked_key

    return text.strip() and checked_key(text)


def _suggest(home: Home) -> list[tuple[str, dict[str, str]]]:
    from server.live import sources
    from server.live.azuracast_client import links
    from server.live.outbound import server_of

    followed = {server_of(source.address) for source in sources.of_kind(home, "azuracast")}
    return [
        (
            f"Playout is connected to AzuraCast at {address}. "
            "Its listeners and live plays can come in too, with the same key.",
            {"address": address, "only_mapped": "on"},
        )
        for address in sorted({link.address for link in links(home)})
        if server_of(address) not in followed
    ]


KIND = Kind(
    title="AzuraCast",
    purpose="Plays, genres and listeners, with whatever an outage missed.",
    help="Follow an AzuraCast server. A mount here is a station's short name.",
    poll=poll,
    every=30 * SECOND,
    longest_back_off=15 * MINUTE,
    suggest=_suggest,
    settings=[
        *mount_settings("Short names", "jazz_radio=jazz"),
        Setting(
            "api_key",
            "API key (optional)",
            parse=_parse_key,
            form={
                "type": "password",
                "autocomplete": "new-password",
                "help": "History and listeners need one that may view reports. "
                "A key given for playout is used by itself.",
            },
            option={"envvar": "AZURACAST_API_KEY", "show_envvar": True},
        ),
        Setting(
            "days",
            "Days of history to start with",
            int,
            14,
            limits={"ge": 0, "le": 3650},
            option={"help": "Of history to start with."},
        ),
    ],
)
