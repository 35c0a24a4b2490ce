"""How much of each rate limit has been used."""

from sqlalchemy import BigInteger, Column, Table, Text

from graph.store.tables import metadata

rate_counters = Table(
    "rate_counters",
    metadata,
    Column("key", Text, primary_key=True),
    Column("used", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False, index=True),
)
