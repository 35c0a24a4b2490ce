"""Live shows, one-off or weekly by the clock on the station's wall: when they are on, and edits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Integer,
    Table,
    Text,
    case,
    exists,
    func,
    select,
)

from graph.errors import NotFoundError, SkywaveError
from graph.store import lookup
from graph.store.tables import metadata, stations
from profiles import local_time
from profiles.decay import DAY, HOUR, MINUTE
from server.core import clock
from server.core.home import Home

MOST_SHOWS = 1000
LONGEST_MINUTES = 24 * 60
LONGEST_TEXT = {"title": 120, "host": 120, "description": 1000}
YEARS = range(2000, 2100)
WEEK = 7 * DAY
_OFFSET = 15 * HOUR
"""More than any zone's from UTC."""
_SLACK = LONGEST_MINUTES * MINUTE + _OFFSET

shows = Table(
    "shows",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("station_id", ForeignKey("stations.id"), nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("description", Text, nullable=False),
    # The first start as the station's clock shows it, read as UTC, so that it follows the zone.
    Column("wall", BigInteger, nullable=False),
    Column("minutes", Integer, nullable=False),
    Column("weekly", Boolean, nullable=False),
    # The `Past` of a weekly show that has moved, oldest first.
    Column("past", JSON),
    sqlite_autoincrement=True,
)
_ANY_SHOW = select(exists().select_from(shows))


class Past(NamedTuple):
    """A weekly time that a show has left."""

    wall: int
    minutes: int
    until: int
    """Broadcasts that start from then on are at the show's next time."""


@dataclass(frozen=True)
class Show:
    id: int
    station: str
    station_name: str
    zone: str | None
    title: str
    host: str
    description: str
    first_start: datetime
    """As the station's clock shows it, without a zone."""
    minutes: int
    weekly: bool
    past: tuple[Past, ...] = ()

    def spans(self, since: int, until: int) -> Iterator[tuple[int, int]]:
        """The start and end of each broadcast that overlaps `since` to before `until`, in order."""
        times = [(_on_the_wall(wall), minutes, True, end) for wall, minutes, end in self.past]
        moved = 0
        for wall, minutes, weekly, end in [
            *times,
            (self.first_start, self.minutes, self.weekly, until),
        ]:
            first, end = local_time.moment(wall, self.zone), min(end, until)
            earliest = max(0, (max(since, moved) - first - _SLACK) // WEEK)
            for week in range(earliest, (end - first + _SLACK) // WEEK + 1) if weekly else [0]:
                start = local_time.moment(wall + timedelta(weeks=week), self.zone)
                if moved <= start < end and start + minutes * MINUTE > since:
                    yield start, start + minutes * MINUTE
            moved = end


class Broadcast(NamedTuple):
    show: Show
    start: datetime
    """In the station's zone, as is `end`."""
    end: datetime
    live: bool


class ShowPlan(NamedTuple):
    title: str
    start: datetime
    """The first start. Without a zone, it is on the station's clock."""
    minutes: int
    weekly: bool = False
    host: str = ""
    description: str = ""


def of_station(home: Home, station: str) -> list[Show]:
    with home.database.reading() as connection:
        return _stored(connection, shows.c.station_id == lookup.station(connection, station).id)


def upcoming(home: Home, station: str, n: int = 5, now: int | None = None) -> list[Broadcast]:
    """The next broadcast of each of the station's shows, soonest first; one under way leads."""
    now = now or clock.now()
    following = []
    for show in of_station(home, station):
        until = max(now, local_time.moment(show.first_start, show.zone)) + WEEK + 2 * DAY
        if span := next(show.spans(now, until), None):
            following.append(_broadcast(show, span, now))
    return sorted(following, key=lambda broadcast: broadcast.start.timestamp())[:n]


def live_now(home: Home, now: int | None = None) -> list[Broadcast]:
    """Every station's shows that are under way, the latest to start first."""
    if not home.database.rows(_ANY_SHOW)[0][0]:
        return []
    now = now or clock.now()
    since = now + _OFFSET - shows.c.wall
    since_last = case((shows.c.weekly, since % WEEK), else_=since)
    near = since_last.between(0, shows.c.minutes * MINUTE + 2 * _OFFSET) & (since >= 0)
    with home.database.reading() as connection:
        possible = _stored(connection, near | shows.c.past.is_not(None))
    live = [_broadcast(show, span, now) for show in possible for span in show.spans(now, now + 1)]
    return sorted(live, key=lambda broadcast: -broadcast.start.timestamp())


def schedule(home: Home, station: str, plan: ShowPlan, replacing: int | None = None) -> int:
    """Adds a show, or changes the one numbered `replacing`. Returns its number.

    A weekly show that moves keeps the broadcasts that have begun.
    """
    _check(plan)
    with home.database.writing() as connection:
        row = lookup.station(connection, station)
        start = plan.start
        if start.tzinfo:
            start = local_time.reading(round(start.timestamp() * 1000), row.timezone)
        values = {
            **{name: getattr(plan, name).strip() for name in LONGEST_TEXT},
            "wall": local_time.moment(start.replace(second=0, microsecond=0), None),
            "minutes": plan.minutes,
            "weekly": plan.weekly,
        }
        if replacing is None:
            added = shows.insert().values(station_id=row.id, **values).returning(shows.c.id)
            show_id = connection.execute(added).scalar_one()
        else:
            show_id = replacing
            old = _require_show(connection, row.id, show_id)
            if past := _past(old, start, plan):
                values["past"] = past
            connection.execute(shows.update().where(shows.c.id == show_id).values(values))
        _check_room(_stored(connection, shows.c.station_id == row.id), show_id)
    return show_id


def _past(old: Show, start: datetime, plan: ShowPlan) -> list[Past]:
    """An earlier first start at the same weekly time is no move, but makes the past longer."""
    earlier, wall = (
        old.first_start - start.replace(tzinfo=None),
        local_time.moment(old.first_start, None),
    )
    same = plan.weekly and plan.minutes == old.minutes and not earlier % timedelta(weeks=1)
    now, moved = clock.now(), old.past[-1].until if old.past else 0
    ends = [end for begin, end in old.spans(now - WEEK - _SLACK, now + 1) if begin >= moved]
    if not old.weekly or not ends or (same and earlier >= timedelta()):
        return list(old.past)
    return [*old.past, Past(wall, old.minutes, max(now, *ends))]


def _on_the_wall(wall: int) -> datetime:
    return local_time.reading(wall, None).replace(tzinfo=None)


def cancel(home: Home, station: str, show_id: int) -> None:
    with home.database.writing() as connection:
        _require_show(connection, lookup.station(connection, station).id, show_id)
        connection.execute(shows.delete().where(shows.c.id == show_id))


def _stored(connection: Connection, *conditions: ColumnElement[Any]) -> list[Show]:
    show, station = shows.c, stations.c
    query = (
        select(show.id, station.key, func.coalesce(station.name, station.key), station.timezone)
        .add_columns(show.title, show.host, show.description, show.wall, show.minutes, show.weekly)
        .add_columns(show.past)
        .join_from(shows, stations)
        .where(*conditions)
        .order_by(show.wall, show.id)
    )
    return [
        Show(*row[:7], _on_the_wall(row.wall), *row[8:10], tuple(map(Past._make, row.past or ())))  # type: ignore[call-arg]
        for row in connection.execute(query)
    ]


def _broadcast(show: Show, span: tuple[int, int], now: int) -> Broadcast:
    start, end = span
    return Broadcast(
        show, local_time.reading(start, show.zone), local_time.reading(end, show.zone), start <= now
    )


def _require_show(connection: Connection, station_id: int, show_id: int) -> Show:
    for show in _stored(connection, shows.c.station_id == station_id):
        if show.id == show_id:
            return show
    raise NotFoundError(f"This station has no show numbered {show_id}.")


def _check(plan: ShowPlan) -> None:
    if not plan.title.strip():
        raise SkywaveError("A show needs a title.")
    for name, longest in LONGEST_TEXT.items():
        if len(getattr(plan, name)) > longest or "\0" in getattr(plan, name):
            raise SkywaveError(
                f"A show's {name} must be plain text of at most {longest} characters."
            )
    if not 1 <= plan.minutes <= LONGEST_MINUTES:
        raise SkywaveError(f"A show lasts from 1 to {LONGEST_MINUTES} minutes.")
    if plan.start.year not in YEARS:
        raise SkywaveError(f"A show must start between the years {YEARS[0]} and {YEARS[-1]}.")


def _check_room(schedule: list[Show], show_id: int) -> None:
    if len(schedule) > MOST_SHOWS:
        raise SkywaveError(f"A station can hold {MOST_SHOWS} shows; remove some that are over.")
    show = next(each for each in schedule if each.id == show_id)
    for other in schedule:
        if other is not show and _overlap(show, other):
            raise SkywaveError(f"That time overlaps the show {other.title!r}.")


def _overlap(one: Show, other: Show) -> bool:
    """Compared on the wall clock, where the weeks are all alike."""
    first, second = sorted((one, other), key=lambda show: show.first_start)
    apart = (second.first_start - first.first_start).total_seconds() / 60
    week = WEEK // MINUTE
    if not first.weekly:
        return apart < first.minutes
    return apart % week < first.minutes or apart % week + second.minutes > week
