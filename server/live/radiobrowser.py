"""Keeps the stations of Radio Browser's directory, of those that work, up to date."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from graph.errors import SkywaveError
from graph.progress import Progress
from profiles.decay import DAY, HOUR
from server.core import clock
from server.live.base import Kind, Outcome, Setting, Source

if TYPE_CHECKING:
    from server.core.home import Home
    from server.live.outbound import Service
    from server.sources.batch import Batch

ROWS_PER_PAGE = 5000
KEYS_PER_QUESTION = 100
MOST_STATIONS = 250_000
USUAL_STATIONS = 55_000
"""Only for the progress bar: a reply does not give the total."""
OLDEST_CLICK = 2 * DAY


class _WithdrawnError(Exception):
    pass


def poll(home: Home, source: Source, progress: Progress) -> Outcome:
    """A sync keeps to one mirror, as their pages may differ, and starts over on the next."""
    from server.live import mirrors, sources

    def go_on(step: str, share: float) -> None:
        """Comes before every request."""
        if sources.is_withdrawn(home, source):
            raise _WithdrawnError
        progress(step, share)

    *others, last = mirrors.to_try(source.address)
    with suppress(_WithdrawnError):
        for mirror in others:
            with suppress(SkywaveError):
                return _sync(home, source, mirror, go_on)
        return _sync(home, source, last, go_on)
    return Outcome("The sync was stopped.")


def _sync(home: Home, source: Source, address: str, progress: Progress) -> Outcome:
    from profiles import local_time
    from server.data import importing
    from server.live import outbound
    from server.sources.batch import dig

    most = min(source.settings["most"] or MOST_STATIONS, MOST_STATIONS)
    started = local_time.reading(clock.now(), "UTC").strftime("%Y-%m-%d %H:%M:%S")
    seen: set[str] = set()
    stored = changed = 0
    newest = ""
    with outbound.Service("Radio Browser", address, seconds=60) as service:
        for offset in range(0, most, ROWS_PER_PAGE):
            progress(f"Read {len(seen):,} stations", min(offset / min(most, USUAL_STATIONS), 0.99))
            limit = min(ROWS_PER_PAGE, most - offset)
            page = _entries(
                service, "search", **_query(source.settings), offset=offset, limit=limit
            )
            keyed = {str(key): entry for entry in page if (key := dig(entry, "stationuuid"))}
            complete = len(page) < limit
            if not (new := [entry for key, entry in keyed.items() if key not in seen]):
                break
            seen.update(keyed)
            newest = max(newest, *(str(entry.get("lastchangetime") or "") for entry in new))
            report = importing.add_batches(home, [_changes(home, new, source.state.get("synced"))])
            stored, changed = stored + report.added + report.duplicate, changed + report.added
            if complete:
                break
        else:
            complete = bool(source.settings["most"])
        if complete and (seen or _is_narrowed(source)):
            _demote_others(home, source, service, seen, progress)
        if source.settings["count_clicks"]:
            _send_clicks(home, source, service, seen, progress)
    source.state["synced"] = min(started, newest)  # our clock may be ahead of the directory's
    return Outcome(
        f"Stations: {stored:,}. New or changed: {changed:,}. Unplayable: {len(seen) - stored:,}."
    )


def _is_narrowed(source: Source) -> bool:
    return any(KIND.selection(source.settings))


def _send_clicks(
    home: Home, source: Source, service: Service, listed: set[str], progress: Progress
) -> None:
    """One for each listed station that was played here since the last sync.

    The directory counts one for each address, station and day, so a call for every play adds none.
    """
    from graph.store import former_stations
    from graph.store import live as store
    from server.live.outbound import ServiceError

    now = clock.now()
    since = max(source.state.get("clicks_sent", now), now - OLDEST_CLICK)
    source.state["clicks_sent"] = now
    with home.database.reading() as connection:
        played = store.played_stations(connection, since, now)
        merged = former_stations.successors(connection)
    for key in sorted(key for key in listed if merged.get(key, key) in played):
        progress("Telling which stations were played", 0.99)
        try:
            service.send("GET", f"json/url/{quote(key, safe='')}")
        except ServiceError as error:
            if error.transient:
                return


def _demote_others(
    home: Home, source: Source, service: Service, listed: set[str], progress: Progress
) -> None:
    """What the directory no longer lists is broken or gone, unless it has moved here."""
    from graph.store import former_stations
    from graph.store import live as store
    from server.live import sources
    from server.sources import radiobrowser
    from server.stations import dead_streams

    narrowed = _is_narrowed(source)
    parts = (each for each in sources.of_kind(home, source.kind) if not each.paused)
    if narrowed and not all(map(_is_narrowed, parts)):
        return  # the sync of the whole directory finds out without asking
    with home.database.reading() as connection:
        known = store.described_by(connection, radiobrowser.JSON_FORMAT)
        moved = store.edited_details(connection, known).filter("url")["station"]
        merged = former_stations.successors(connection)
    missing = set(known) - {merged.get(key, key) for key in listed} - set(moved)
    if narrowed:  # they may only be outside this part
        asked = sorted(missing | {key for key in merged if merged[key] in missing})
        missing -= {merged.get(key, key) for key in _working(service, asked, progress)}
    dead_streams.report_unlisted(home, missing)


def _working(service: Service, keys: list[str], progress: Progress) -> set[str]:
    """Those that the directory has, and that passed its last check."""
    from server.sources.batch import dig

    found: set[str] = set()
    for start in range(0, len(keys), KEYS_PER_QUESTION):
        progress(f"Checked {start:,} other stations", 0.99)
        asked = ",".join(keys[start : start + KEYS_PER_QUESTION])
        entries = _entries(service, "byuuid", uuids=asked)
        found.update(str(dig(e, "stationuuid")) for e in entries if dig(e, "lastcheckok") != 0)
    return found


def _entries(service: Service, route: str, **query: Any) -> list[Any]:
    if not isinstance(reply := service.get_json(f"json/stations/{route}", **query), list):
        raise SkywaveError(f"{service.address} does not answer as Radio Browser does.")
    return reply


def _query(settings: dict[str, Any]) -> dict[str, str]:
    query = {"hidebroken": "true", "order": "name"}  # votes would change between pages
    if settings["most"]:
        query |= {"order": "votes", "reverse": "true"}
    if settings["country"]:
        query["countrycode"] = settings["country"].upper()
    if settings["language"]:
        query |= {"language": settings["language"].lower(), "languageExact": "true"}
    if settings["tag"]:
        query |= {"tag": settings["tag"].lower(), "tagExact": "true"}
    return query


def _changes(home: Home, entries: list[Any], synced: str | None) -> Batch:
    """Of a station whose entry is as it was, only votes, extras and a new address: the directory's
    checks change these without its `lastchangetime`. Never what was edited here."""
    import polars as pl

    from graph.records import EXTRAS
    from graph.store import live as store
    from server.sources import radiobrowser

    batch = radiobrowser.stations(entries)
    with home.database.reading() as connection:
        known = store.station_details(connection, batch.rows["station"])["station"]
        edited = store.edited_details(connection, known)
        given = store.urls_given(connection, radiobrowser.JSON_FORMAT, known)
    old = pl.Series([str(entry.get("lastchangetime")) <= (synced or "") for entry in entries])
    fresh = ~(old & batch.rows["station"].is_in(known.implode()))
    before = pl.col("station").replace_strict(given, default=None, return_dtype=pl.String)
    rows = batch.rows.with_columns(
        pl.when(fresh).then(pl.exclude("line", "station", "url", "votes", *EXTRAS)).name.keep(),
        url=pl.when(pl.col("url").str.strip_chars().ne_missing(before) | fresh).then("url"),
    )
    rows = rows.with_columns(
        pl.when(~pl.col("station").is_in(edited.filter(name)["station"].implode())).then(name)
        for name in edited.columns[1:]
        if name in rows
    )
    return replace(batch, rows=rows.filter(batch.rows["url"].str.contains(r"(?i)^\s*https?://")))


KIND = Kind(
    title="Radio Browser",
    purpose="A public directory of playable stations, synced daily.",
    help="Fill Skywave with the directory's working stations; by default from the public servers.",
    poll=poll,
    every=DAY,
    longest_back_off=6 * HOUR,
    lane="long",
    job_title="Sync Radio Browser",
    default_address="https://all.api.radio-browser.info",
    notice="With the usual address, each sync goes to one of the directory's mirrors.",
    one_per="settings",  # a directory may be followed in several parts
    settings=[
        Setting(
            "country",
            "Only this country (optional)",
            limits={"pattern": "^([A-Za-z]{2})?$"},
            advice="Give the country as two letters, such as PT.",
            form={"maxlength": 2, "placeholder": "PT"},
            option={"help": "Two letters."},
        ),
        Setting("language", "Only this language (optional)", form={"placeholder": "portuguese"}),
        Setting("tag", "Only this tag (optional)", form={"placeholder": "jazz"}),
        Setting(
            "most",
            "Only this many, by votes (optional)",
            int,
            None,
            limits={"ge": 1},
            option={"help": "Only this many, by votes."},
        ),
        Setting(
            "count_clicks",
            "Tell the directory which stations are played",
            bool,
            False,
            selects=False,
            form={"help": "It ranks stations by this. Once a day, and never who listened."},
            option={"help": "Tell the directory, once a day, which stations were played."},
        ),
    ],
)
