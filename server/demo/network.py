"""Fills a home with the simulated network and its weekly shows, and keeps it up to date."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from graph.errors import SkywaveError
from graph.progress import Progress, quietly, within
from graph.store.writer import write
from profiles import local_time
from profiles.decay import DAY, HOUR, SECOND
from server.core import clock
from server.core.home import Home
from server.demo import listeners, music
from server.demo.stations import (
    FLAGSHIP,
    GENRES,
    SMALL,
    STATIONS,
    Station,
    station_records,
    tag_records,
)
from server.studio.shows import ShowPlan, schedule

HISTORY_DAYS = 35
HOURS_BETWEEN_SHOWS, SHOW_HOURS = 2, 4
_SHOW_TITLES = ("{} Breakfast", "The {} Matinee", "{} After Dark")
# The station, the weekday from Monday, the hour, and the title.
_FIXED_SHOWS = (
    (FLAGSHIP, 0, 6, "Monday's New Records"),
    (FLAGSHIP, 2, 15, "The Long Way Home"),
    (FLAGSHIP, 4, 19, "Lamps On"),
    (FLAGSHIP, 6, 9, "Sunday Allotment"),
    (SMALL, 1, 19, "Fiddles in the Shed"),
    (SMALL, 5, 9, "Low Tide Requests"),
)


class Simulated(BaseModel):
    """How far a home's simulation has run."""

    opening_day: int
    until: int


def fill(
    home: Home,
    address: str = "http://127.0.0.1:8000",
    *,
    now: int | None = None,
    days: int = HISTORY_DAYS,
    progress: Progress = quietly,
) -> None:
    """Stores the network with `days` of history. Called again, it adds what has happened since.

    The stations' streams are on the demo server at `address`.
    """
    now = now or clock.now()
    if _state_file(home).exists():
        streams = [
            {key: row[key] for key in ("station", "url")} for row in station_records(address)
        ]
        write(home.database, "stations", streams)
    else:
        progress("Inventing stations and bands", 0)
        invented = music.invent()
        write(home.database, "stations", station_records(address))
        write(home.database, "tags", tag_records())
        write(home.database, "tags", invented.artist_tags)
        write(home.database, "library", invented.library_records())
        write(home.database, "listens", listeners.imported_histories(listeners.invent(), invented))
        _schedule_shows(home, now - days * DAY)
        _save_state(home, Simulated(opening_day=now // DAY, until=0))
    catch_up(home, now, days, within(progress, 0.1, 1))


def catch_up(home: Home, now: int, days: int = HISTORY_DAYS, progress: Progress = quietly) -> None:
    """Stores what began to air, and the visits that ended, since last time; `days` at most."""
    done = Simulated.model_validate_json(_state_file(home).read_bytes())
    since = max(done.until, now - days * DAY)
    if since >= now:
        return
    plays, listens = events(since, now, done.opening_day)
    if done.until:  # from here on, whoever tries the demo acts for its accounts
        accounts = listeners.invent().keys.head(listeners.WITH_ACCOUNTS).to_list()
        listens = listens.filter(~pl.col("listener").is_in(accounts))
    write(home.database, "plays", plays, progress=within(progress, 0.1, 0.8))
    write(home.database, "listens", listens, progress=within(progress, 0.8, 1))
    _save_state(home, Simulated(opening_day=done.opening_day, until=now))


def events(since: int, until: int, opening_day: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The play and listen records that became known after `since`, up to `until`."""
    invented, audience = music.invent(), listeners.invent()
    days = np.arange(since // DAY - 1, until // DAY + 2)
    plays = music.plays(invented, days, opening_day)
    listens = listeners.listens(audience, invented, plays, days[:-1], opening_day)

    def named(rows: pl.DataFrame, known_at: pl.Expr) -> pl.DataFrame:
        rows = rows.filter(known_at.is_between(since, until, closed="right"))
        return rows.with_columns(
            station=pl.Series([station.key for station in STATIONS]).gather(rows["number"]),
            artist=invented.tracks["artist"].gather(rows["track"]),
            title=invented.tracks["title"].gather(rows["track"]),
        )

    listens = listens.with_columns(listener=audience.keys.gather(listens["listener"]))
    ended = pl.col("time") + pl.col("seconds").fill_null(0) * SECOND
    return named(plays, pl.col("time")), named(listens, ended)


def _state_file(home: Home) -> Path:
    return home.folder / "simulated.json"


def _save_state(home: Home, state: Simulated) -> None:
    draft = _state_file(home).with_suffix(".draft")
    draft.write_text(state.model_dump_json())
    draft.replace(_state_file(home))


def _schedule_shows(home: Home, since: int) -> None:
    """Weekly ones, so that somebody is live at every hour."""
    for number, weekday, hour, title in _FIXED_SHOWS:
        start = local_time.reading(since, STATIONS[number].zone).replace(hour=hour, minute=0)
        start += timedelta((weekday - start.weekday()) % 7)
        _add_show(home, STATIONS[number], start, title, number + weekday)
    others = [station for station in STATIONS[SMALL + 1 :] if station.launched_days_ago > 365]
    given: Counter[Station] = Counter()
    for slot in range(7 * 24 // HOURS_BETWEEN_SHOWS):
        moment = (since // HOUR + slot * HOURS_BETWEEN_SHOWS) * HOUR
        starts = {station: local_time.reading(moment, station.zone) for station in others}
        awake = [station for station in others if 6 <= starts[station].hour <= 22]
        station = min(awake, key=lambda each: given[each])
        nouns = GENRES[station.genres[0]].nouns.split()
        noun = nouns[(given[station] + 3 * others.index(station)) % len(nouns)]
        title = _SHOW_TITLES[starts[station].hour // 6 - 1].format(noun)
        _add_show(home, station, starts[station], title, slot)
        given[station] += 1


def _add_show(home: Home, station: Station, start: datetime, title: str, variant: int) -> None:
    genre = GENRES[station.genres[0]]
    hosts, styles = genre.adjectives.split(), genre.styles.split(",")
    host, style = f"The {hosts[variant % len(hosts)]} Crew", styles[variant % len(styles)]
    about = f"Live from the studio, with {style} and requests."
    plan = ShowPlan(title, start.replace(tzinfo=None), SHOW_HOURS * 60, True, host, about)
    with suppress(SkywaveError):  # it is there already, from a build that was cut short
        schedule(home, station.key, plan)
