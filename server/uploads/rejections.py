"""Every rejected row of an upload, packed small enough to keep with its report."""

import base64
import io
from typing import Any

import polars as pl

from server.sources.report import REJECTED


def packed(frames: list[pl.DataFrame]) -> str:
    rows = pl.concat([pl.DataFrame(schema=REJECTED), *frames]).sort("member", "line")
    rows.with_columns(pl.col("line").diff().fill_null(pl.col("line"))).write_parquet(
        file := io.BytesIO()
    )
    return base64.b64encode(file.getvalue()).decode()


def of(outcome: dict[str, Any]) -> pl.DataFrame:
    """Line, reason and member of an archive, in the order of the file."""
    if "rejections" not in outcome:
        return pl.DataFrame(outcome.get("report", {}).get("problems", []), REJECTED, orient="row")
    rows = pl.read_parquet(base64.b64decode(outcome["rejections"]))
    return rows.with_columns(pl.col("line").cum_sum())
