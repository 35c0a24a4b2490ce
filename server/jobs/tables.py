"""What has been asked of the job runner, and what came of it."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from graph.store.tables import metadata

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
