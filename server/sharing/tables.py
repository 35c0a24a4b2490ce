"""What a lone server on SQLite keeps as files in its home. There, these tables stay empty."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Table, Text

from graph.store.tables import metadata

file_parts = Table(
    "file_parts",
    metadata,
    Column("bundle", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
# A version is listed only once all of its parts are stored.
model_versions = Table(
    "model_versions",
    metadata,
    Column("family", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("current", Boolean, nullable=False),
)
shared_secrets = Table(
    "shared_secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

TRANSIENT = (
    *("file_parts", "model_versions", "shared_secrets"),
    *("uploads", "rate_counters", "job_lanes"),
)
"""Tables whose rows no backup takes: it has the models and the secret as files."""
