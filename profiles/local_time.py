"""A station's own clock and calendar."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl

from profiles.decay import SECOND


def reading(moment: int, zone: str | None) -> datetime:
    """What clocks in `zone` show at `moment`. A station without a zone lives in UTC."""
    return datetime.fromtimestamp(moment / SECOND, ZoneInfo(zone or "UTC"))


def readings(moments: pl.Expr, zone: str | None) -> pl.Expr:
    return moments.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone or "UTC")


def offsets(moments: pl.Expr, zone: str | None) -> pl.Expr:
    """How far clocks in `zone` are ahead of UTC at each moment."""
    return readings(moments, zone).dt.replace_time_zone(None).dt.epoch("ms") - moments


def moment(wall: datetime, zone: str | None) -> int:
    """When clocks in `zone` show `wall`.

    An hour that happens twice is taken the first time; one that is skipped runs on in the
    offset before it.
    """
    return round(wall.replace(tzinfo=ZoneInfo(zone or "UTC"), fold=0).timestamp() * SECOND)


def midnight(day: date, zone: str | None) -> int:
    """When `day` begins in `zone`."""
    return moment(datetime(day.year, day.month, day.day), zone)
