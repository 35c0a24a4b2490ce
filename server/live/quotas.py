"""How much a listener or a station may add: by the API, as a scrobbler or in uploads."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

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


class Bill(NamedTuple):
    rows: int
    name_bytes: int


def store_within(
    home: Home, meter: Meter, rows: dict[Payer, list[dict[str, Any]]], store: Callable[[], Report]
) -> Report:
    """Calls `store` if each payer has room for their rows. Refusals and repeats cost nothing."""
    bills = {
        payer: Bill(len(theirs), new_name_bytes(home, names_in(theirs)))
        for payer, theirs in rows.items()
    }
    for payer, bill in bills.items():
        require(meter, payer, bill)
    report = store()
    for payer, bill in bills.items() if report.added else ():
        charge(meter, payer, bill._replace(rows=min(bill.rows, report.added)))
    return report


def require(meter: Meter, payer: Payer, bill: Bill, what: str = "post") -> None:
    for most, amount, unit in _items(payer, bill):
        quota = f"A {payer.kind} may {what} {most:,} {unit} in {DAYS} days"
        if amount > most:
            raise SkywaveError(f"{quota}, and this {what} alone has {amount:,}.")
        meter.require(
            f"{most}/{DAYS} days", amount, f"{quota}, so nothing was stored.", unit, *payer
        )


def charge(meter: Meter, payer: Payer, bill: Bill) -> None:
    for most, amount, unit in _items(payer, bill):
        meter.charge(f"{most}/{DAYS} days", amount, unit, *payer)


def _items(payer: Payer, bill: Bill) -> list[tuple[int, int, str]]:
    rows = MOST_ROWS[payer.kind], bill.rows, "rows"
    names = MOST_NAME_BYTES, bill.name_bytes, "bytes of new artists and titles"
    return [item for item in (rows, names) if item[1]]


def names_in(rows: Iterable[dict[str, Any]]) -> set[tuple[str, str]]:
    """A stream's title counts as the artist and title that it most likely names."""
    return {
        (_name(row, "artist"), _name(row, "title"))
        if row.get("artist")
        else _name(row, "stream_title").partition(" - ")[::2]
        for row in rows
        if row.get("artist") or row.get("stream_title")
    }


def new_name_bytes(home: Home, names: set[tuple[str, str]]) -> int:
    if not names:
        return 0
    new = nodes.unknown_spellings(home.database, names)
    return sum(len(f"{artist}{title}".encode()) for artist, title in new)


def _name(row: dict[str, Any], column: str) -> str:
    """In a form that can be looked up. A faulty one is refused later, with its row."""
    return (cell_text(row.get(column)) or "").strip().replace("\0", "")
