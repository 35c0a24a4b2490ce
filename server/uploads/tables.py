"""Uploads that wait, and the reports of those that were imported."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text

from graph.store.tables import metadata

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("scope_kind", "scope_key", "name")),
    *(Column(name, BigInteger, nullable=False) for name in ("size", "created", "touched")),
    Column("options", JSON, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    Column("job_id", Integer),
    Column("turn", Integer, nullable=False),
    Column("before", JSON, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("outcome", JSON),
    Index(None, "scope_kind", "scope_key"),
)
