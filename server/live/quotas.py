"""How much a listener or a station may post, by the API or as a scrobbler."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import polars as pl

from graph.errors import SkywaveError
from graph.store import nodes
from server.core.home import Home
from server.data.importing import Report
from server.sources.batch import cell_text

DAYS = 30
MOST_ROWS = {"listener": 1_000_000, "station": 5_000_000}
MOST_NAME_BYTES = 8_000_000
"""Of artists and titles that are new here: some 200,000 tracks' worth."""


class Meter(Protocol):
    """Counts amounts against rates such as "100/30 days", across workers."""

    def require(self, rate: str, amount: int, sentence: str, *subject: str) -> None:
        """Raises with that sentence if the amount is more than is left."""

    def charge(self, rate: str, amount: int, *subject: str) -> None: ...


class Payer(NamedTuple):
    kind: str
    """`listener` or `station`."""
    key: str


def store_within(
    home: Home, meter: Meter, rows: dict[Payer, list[dict[str, Any]]], store: Callable[[], Report]
) -> Report:
    """Calls `store` if each payer has room for their rows. Refusals and repeats cost nothing."""
    bills = []
    for payer, theirs in rows.items():
        for most, amount, unit in (
            (MOST_ROWS[payer.kind], len(theirs), "rows"),
            (MOST_NAME_BYTES, _new_name_bytes(home, theirs), "bytes of new artists and titles"),
        ):
            if not amount:
                continue
            quota = f"A {payer.kind} may post {most:,} {unit} in {DAYS} days"
            if amount > most:
                raise SkywaveError(f"{quota}, and this post alone has {amount:,}.")
            rate = f"{most}/{DAYS} days"
            meter.require(rate, amount, f"{quota}, so nothing was stored.", unit, *payer)
            bills.append((rate, amount, unit, payer))
    report = store()
    for rate, amount, unit, payer in bills if report.added else ():
        meter.charge(rate, min(amount, report.added) if unit == "rows" else amount, unit, *payer)
    return report


def _new_name_bytes(home: Home, rows: list[dict[str, Any]]) -> int:
    names = {(_name(row, "artist"), _name(row, "title")) for row in rows if row.get("artist")}
    if not names:
        return 0
    spelled = pl.DataFrame(list(names), ["artist", "title"], orient="row")
    with home.database.reading() as connection:
        known = nodes.with_stored_spellings(connection, spelled)
    new = known.filter(pl.col("spelling_id").is_null())
    return sum(int(new[column].str.len_bytes().sum()) for column in spelled.columns)


def _name(row: dict[str, Any], column: str) -> str:
    """In a form that can be looked up. A faulty one is refused later, with its row."""
    return (cell_text(row.get(column)) or "").strip().replace("\0", "")
