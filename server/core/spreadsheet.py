"""CSV that a spreadsheet shows as text and never runs as a formula.

A cell that would start a formula gets a leading apostrophe. So does one that already looks
guarded, which lets `unguarded` restore every cell exactly.
"""

from collections.abc import Iterable, Iterator

import polars as pl

_FORMULA = r"'*\s*[=+\-@＝＋－＠\t\r]"


def guarded(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unguarded(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def to_csv(rows: pl.DataFrame, *, header: bool = True) -> str:
    """The rows as CSV, with every text column guarded. Numbers stay numbers."""
    return rows.with_columns(guarded(pl.col(pl.String))).write_csv(include_header=header)


def csv_chunks(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    """One CSV file, piece by piece, under the header of the first frame."""
    for index, rows in enumerate(frames):
        yield to_csv(rows, header=index == 0)
