"""The queue, which is a table: asking for a job, following it and cancelling it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
)

from graph.errors import NotFoundError
from graph.store.tables import metadata
from server.core import clock
from server.core.home import Home
from server.jobs.registry import Lane, kind_named

Status = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE = ("queued", "running")

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("kind", "title", "lane", "status")),
    Column("arguments", JSON, nullable=False),
    Column("user_id", Integer),
    Column("scheduled", Boolean, nullable=False, default=False),
    Column("cancelling", Boolean, nullable=False, default=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("step", Text, nullable=False, default=""),
    Column("share", Double, nullable=False, default=0.0),
    Column("result", JSON),
    Column("error", Text),
    Column("created", BigInteger, nullable=False),
    Column("started", BigInteger),
    Column("finished", BigInteger),
    Index(None, "status", "lane"),
    Index(None, "kind", "id"),
    sqlite_autoincrement=True,
)
# When each periodic kind was last due.
job_turns = Table(
    "job_turns",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("time", BigInteger, nullable=False),
)
# Which machine works each lane, and when it last said so.
job_lanes = Table(
    "job_lanes",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("machine", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
)


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    title: str
    lane: Lane
    status: Status
    arguments: dict[str, Any]
    user_id: int | None
    scheduled: bool
    cancelling: bool
    attempts: int
    step: str
    share: float
    result: Any
    error: str | None
    created: int
    started: int | None
    finished: int | None

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


def enqueue(
    home: Home,
    kind: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    title: str | None = None,
    user_id: int | None = None,
) -> Job:
    """Asks for a job; if the very same one is still waiting, returns that.

    Admins may follow and cancel it, and so may the user `user_id`.
    """
    arguments = dict(arguments or {})
    with home.database.writing() as connection:
        for waiting in where(connection, jobs.c.kind == kind, jobs.c.status == "queued"):
            if (waiting.arguments, waiting.user_id) == (arguments, user_id):
                return waiting
        return insert(connection, kind, title, arguments=arguments, user_id=user_id)


def get(home: Home, job_id: int) -> Job:
    with home.database.reading() as connection:
        for found in where(connection, jobs.c.id == job_id):
            return found
    raise NotFoundError(f"There is no job {job_id}.")


def recent(home: Home, kind: str | None = None, limit: int = 20) -> list[Job]:
    """Newest first. With no kind named, scheduled quick jobs are left out, but for the latest
    failure of each kind."""
    failures = select(func.max(jobs.c.id)).where(jobs.c.status == "failed").group_by(jobs.c.kind)
    routine = jobs.c.scheduled & (jobs.c.lane == "quick") & jobs.c.id.not_in(failures)
    with home.database.reading() as connection:
        return where(connection, jobs.c.kind == kind if kind else ~routine, limit=limit)


def cancel(home: Home, job_id: int) -> Job:
    """A waiting job ends at once, a running one when it next reports its progress."""
    update = jobs.update().where(jobs.c.id == job_id)
    with home.database.writing() as connection:
        ended = {"status": "cancelled", "finished": clock.now()}
        connection.execute(update.where(jobs.c.status == "queued").values(ended))
        connection.execute(update.where(jobs.c.status == "running").values(cancelling=True))
    return get(home, job_id)


def where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Job]:
    query = select(jobs).where(*conditions).order_by(jobs.c.id.desc()).limit(limit)
    return [Job(**row) for row in connection.execute(query).mappings()]


def insert(connection: Connection, name: str, title: str | None = None, **values: Any) -> Job:
    kind = kind_named(name)
    values |= {"kind": name, "title": title or kind.title, "lane": kind.lane, "status": "queued"}
    statement = jobs.insert().values(created=clock.now(), **values).returning(jobs)
    return Job(**connection.execute(statement).mappings().one())
