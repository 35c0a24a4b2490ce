"""Times in any usual spelling, a whole column at once."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import resources

import polars as pl

from graph.errors import SkywaveError
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from server.sources import date_names

_HOURS_EAST = {
    **dict.fromkeys(("z", "utc", "gmt", "wet"), 0),
    **{"west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3},
    **{"msk": 3, "sast": 2, "hkt": 8, "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5},
    **{"acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "hst": -10},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"akst": -9, "akdt": -8},
}
_SPELLING = r"""(?x)^
    (?:(?P<weekday>\pL[\pL\pM-]*)\.?,?\s+)?
    (?P<a>\d{1,4}|[\pL\pM]+)(?:st|nd|rd|th|er)?(?P<mark>[-/.\s])\s*(?:de\s|d[’'])?
    (?P<b>\d{1,2}|[\pL\pM]+)(?:st|nd|rd|th)?[-/.,\s]+(?:del?\s)?(?P<c>\d{1,4})\.?
    (?:(?:[t:_]|,?\s+(?:at\s|-\s)?)(?P<hour>\d{1,2})
       (?:[:.h](?P<minute>\d\d)(?:[:.m](?P<second>\d\d(?:[.,]\d+)?)s?)?)?
       \s*(?:(?P<half>[ap])\.?m\.?)?)?
    \s*(?P<zone>[a-z]{1,5})?
    \s*(?:(?P<sign>[-+−])(?P<east>\d\d?):?(?P<east_minutes>\d\d)?)?
    (?:\s*\([^)]*\))?$"""
_SHORT_YEAR = r"^([\pL\pM]+)\.?\s+(\d\d?[a-z]*[-/.,\s]+\d\d?[-,\s]+\d\d?(?:[:.h]\d|\s*[ap]))"
_UNIX = r"^[1-9](?:[0-9]{8,10}|[0-9]{12})$"
"""Twelve digits are more often a date with hours and minutes."""
_EXACT = re.compile(
    rf"(?a)(?P<whole>{_UNIX})|(?P<seconds>[1-9]\d{{8,9}}\.\d{{1,4}})|"
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+](0\d|1[0-4]):[0-5]\d)"
)
_1970, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
_GROUPED_NUMBER = r"^\d{1,3}([,. ]\d{3}){3,}$"
_SPREADSHEET_DAYS_TO_1970 = 25_569
_SERIALS = 30_000, 80_000


@cache
def zone_names() -> dict[str, str]:
    """Every IANA zone, by its name in lower case."""
    listed = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in listed if name != "Factory"}


def zone_named(name: str) -> str:
    if zone := zone_names().get(name.strip().lower()):
        return zone
    raise SkywaveError(f"There is no time zone {name!r}: use a name like Europe/Brussels.")


def exact(text: str) -> int | None:
    """One time in a spelling that programs use, which needs no zone and no other row."""
    if not (found := _EXACT.fullmatch(text)):
        return None
    if found["whole"] or found["seconds"]:
        return int(text) if float(text) >= 10**11 else round(float(text) * SECOND)
    try:
        return (datetime.fromisoformat(text) - _1970) // _MILLISECOND
    except ValueError:
        return None


class AmbiguousDateError(SkywaveError):
    """Nothing so far says whether the day or the month comes first, or which month is meant."""


class Clock:
    """Reads one file's times, and remembers its months' names and its order of day and month."""

    def __init__(self, order: str | None = None, zone_given: bool = False) -> None:
        self.order = order
        self._fixed = order is not None
        self._zone_given = zone_given
        self._month_names: set[str] = set()

    def read(self, texts: pl.Series, lines: pl.Series) -> pl.DataFrame:
        """`time` in milliseconds, null if unreadable, and `floating` if it has no offset."""
        if texts.str.contains(_UNIX).all():
            count = texts.cast(pl.Int64)
            time = count.zip_with(count >= 10**11, count * SECOND)
            return pl.DataFrame({"time": time, "floating": texts.is_null()})
        text = pl.col("text")
        rows = pl.DataFrame({"text": texts, "line": lines})
        # Nearly every large file is in one of these spellings, which polars reads directly.
        first = texts.drop_nulls().head(1).str.slice(10, 1).to_list()
        layout = f"%Y-%m-%d{' ' if first == [' '] else 'T'}%H:%M:%S%.f"
        floating = not texts.head(100).str.contains(r"(Z|:\d\d[-+.].*[-+:]\d+|[-+]\d{4})$").any()
        usual = text.str.to_datetime(
            layout + ("" if floating else "%#z"), time_unit="ms", strict=False, cache=False
        )
        dated = pl.when(text.str.slice(4, 1) == "-").then(usual.dt.epoch("ms"))
        rows = rows.with_columns(time=dated, floating=pl.lit(floating)).with_row_index()
        others = rows.filter(pl.col("time").is_null(), text.is_not_null())
        if not others.is_empty():
            read = self._spelled(others).with_columns(others["index"])
            rows = rows.update(read, on="index")
        return rows.select("time", "floating")

    def _spelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        text = pl.col("text").str.normalize("NFKC").str.to_lowercase()
        # Compact ISO 8601, and C's `Fri Jan 5 14:23:00 2024`.
        text = text.str.replace(
            r"^(\d{4})(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)(.*))$", "$1-$2-$3 $4:$5:$6$7"
        )
        text = text.str.replace(
            r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _-]?(\d\d)(\d\d)(z?)$", "$1-$2-$3 $4:$5$6"
        )
        text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        text = text.str.replace(r"^(.* \d\d?) (\d\d:\d\d:\d\d(?: [a-z]+)?) (\d{4})$", "$1 $3 $2")
        # `Mar 13 24 20:05` is not a weekday and then 13 24 20.
        text = text.str.replace(_SHORT_YEAR, "$1-$2")
        fields = rows.select(
            "text",
            "line",
            text.str.extract_groups(_SPELLING).alias("fields"),
            number=pl.when(text.str.contains(_GROUPED_NUMBER))
            .then(text.str.replace_all(r"\D", ""))
            .otherwise(text.str.replace(",", "."))
            .cast(pl.Float64, strict=False),
        ).unnest("fields")
        months = self._months(fields)
        weekdays = date_names.weekdays(fields["weekday"].drop_nulls().unique())
        fields = fields.with_columns(
            pl.col("a", "b", "c", "hour", "minute", "east", "east_minutes").cast(
                pl.Int64, strict=False
            ),
            year_first=pl.col("a").str.contains(r"^\d{4}$"),
            month_first=pl.col("a").replace_strict(months, default=None, return_dtype=pl.Int64),
            month_second=pl.col("b").replace_strict(months, default=None, return_dtype=pl.Int64),
        )
        offset = self._offset()
        known_weekday = pl.col("weekday").is_null() | pl.col("weekday").is_in(weekdays)
        wall = pl.when(known_weekday).then(self._date(fields) + _time_of_day())
        number = pl.col("number")
        is_serial = number.is_between(*_SERIALS)
        counted = (
            pl.when(is_serial)
            .then(((number - _SPREADSHEET_DAYS_TO_1970) * DAY / SECOND).round() * SECOND)
            # A spreadsheet's 1.6E+09 has lost the digits that matter.
            .when(pl.col("text").str.contains("[eE]") | ~number.abs().lt(1e17))
            .then(None)
            .when(number < 1e11)
            .then(number * SECOND)
            .when(number < 1e14)
            .then(number)
            .otherwise(number / 1000)
        )
        known_zone = pl.col("zone").is_null() | offset.is_not_null() | self._zone_given
        return fields.select(
            time=pl.coalesce(
                counted.round().cast(pl.Int64), pl.when(known_zone).then(wall - offset.fill_null(0))
            ),
            floating=pl.coalesce(is_serial, offset.is_null()),
        )

    def _months(self, fields: pl.DataFrame) -> dict[str, int]:
        """The number of each month that these rows name."""
        words = pl.concat([fields["a"].unique(), fields["b"].unique()])
        words = words.filter(words.str.contains(r"\pL"))
        meanings = date_names.months({*words, *self._month_names})
        self._month_names = set(meanings)
        unsure = [word for word, numbers in meanings.items() if len(numbers) > 1]
        rows = fields.filter(pl.col("a").is_in(unsure) | pl.col("b").is_in(unsure))
        if not rows.is_empty():
            raise AmbiguousDateError(
                f"Line {rows['line'][0]}: the date {rows['text'][0]!r} is ambiguous, as that name "
                "can mean more than one month. Write the month as a number."
            )
        return {word: min(numbers) for word, numbers in meanings.items()}

    def _offset(self) -> pl.Expr:
        named = {name: int(hours * HOUR) for name, hours in _HOURS_EAST.items()}
        if self._zone_given:  # China, Cuba and the Philippines use these too
            named = {
                name: east for name, east in named.items() if name not in ("cst", "cdt", "pst")
            }
        east = pl.col("east") * HOUR + pl.col("east_minutes").fill_null(0) * MINUTE
        signed = pl.when(pl.col("sign") == "+").then(east).otherwise(-east)
        zone = pl.col("zone").replace_strict(named, default=None, return_dtype=pl.Int64)
        return pl.when(east > 18 * HOUR).then(1 << 60).otherwise(pl.coalesce(signed, zone))

    def _date(self, fields: pl.DataFrame) -> pl.Expr:
        a, b, c, year_first = map(pl.col, ("a", "b", "c", "year_first"))
        self._settle(fields.filter(~year_first, a.is_not_null(), b.is_not_null()))
        if self.order is None:  # no country puts the month first between dots
            swapped = pl.lit(False)
        else:
            swapped = ~year_first & b.is_not_null() & (self.order == "mdy")
        swapped |= a.is_null()
        year = pl.when(year_first).then(a).when(c < 70).then(c + 2000).when(c < 100).then(c + 1900)
        month = pl.coalesce("month_first", "month_second", pl.when(swapped).then(a).otherwise(b))
        day = pl.when(year_first).then(c).when(swapped).then(b).otherwise(a)
        written = pl.format("{}-{}-{}", year.otherwise(c), month, day)
        return written.str.to_date("%Y-%m-%d", strict=False).dt.epoch("d").cast(pl.Int64) * DAY

    def _settle(self, dates: pl.DataFrame) -> None:
        if self._fixed:
            return
        a, b = pl.col("a"), pl.col("b")
        shown = {
            "dmy": dates.filter(a.is_between(13, 31), b <= 12),
            "mdy": dates.filter(b.is_between(13, 31), a <= 12),
        }
        for order, proof in shown.items():
            if not proof.is_empty() and self.order not in (None, order):
                raise SkywaveError(
                    f"Line {proof['line'][0]}: {proof['text'][0]!r} has day and month the other "
                    "way round from other rows. Say which is right with --date-order dmy or mdy."
                )
            self.order = self.order if proof.is_empty() else order
        unsure = dates.filter(
            a != b, a.is_between(1, 12), b.is_between(1, 12), pl.col("mark") != "."
        )
        if self.order is None and not unsure.is_empty():
            raise AmbiguousDateError(
                f"Line {unsure['line'][0]}: the date {unsure['text'][0]!r} is ambiguous, as day or "
                "month could come first. Say which with --date-order dmy or mdy."
            )


def day_of_serial(days: pl.Expr) -> pl.Expr:
    """A spreadsheet's number for a day, as ISO 8601; null for other numbers."""
    since_1970 = pl.when(days.is_between(*_SERIALS)).then(days - _SPREADSHEET_DAYS_TO_1970)
    return since_1970.cast(pl.Date).cast(pl.String)


def _time_of_day() -> pl.Expr:
    hour, minute, half = pl.col("hour").fill_null(0), pl.col("minute").fill_null(0), pl.col("half")
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    hour = (
        pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    )
    since_midnight = hour * HOUR + minute * MINUTE + (second * SECOND + 1e-6).cast(pl.Int64)
    return pl.when(since_midnight <= DAY, minute < 60, second < 61).then(since_midnight)


def may_repeat(reading: pl.Expr) -> pl.Expr:
    """Whether a clock's reading is in one of the nights in which most countries' clocks go back."""
    day = (reading + HOUR).cast(pl.Datetime("ms")).dt
    return _at_night(reading) & (day.weekday() == 7) & day.month().is_in([4, 10, 11])


def _at_night(reading: pl.Expr) -> pl.Expr:
    return (reading + HOUR) % DAY < 5 * HOUR


def folds(rows: pl.DataFrame, unbroken: bool = False) -> pl.Series:
    """Which rows follow, within the hour, a step back of the clock in the night.

    `rows` has each `moment`, whether it is `local`, and then a column that says whose it is.
    An `unbroken` log that runs from its first hour straight into the next began after any step.
    """
    if len(rows) < 2 or not rows["local"].any():
        return pl.repeat(False, len(rows), eager=True)
    moment, whose = pl.col("moment"), rows.columns[2:] or ["local"]
    numbered = rows.with_row_index()
    if rows["moment"].diff().sign().sum() < 0:  # newest first
        numbered = numbered.reverse()
    night = numbered.filter("local", _at_night(moment))
    stepped = pl.when(moment.diff().is_between(1 - HOUR, -1)).then(moment).forward_fill()
    later = night.filter((moment - stepped.over(whose)).is_between(0, HOUR))["index"]
    if unbroken and night.select(may_repeat(moment).any()).item():
        opening = moment // HOUR == moment.min() // HOUR
        gap = moment.filter(~opening).min() - moment.filter(opening).max()
        straight = ~(opening & pl.col("index").is_in(later.implode())).any() & (gap < HOUR // 2)
        begun = numbered.filter("local").filter(
            (opening & straight).over(whose), may_repeat(moment)
        )
        later = pl.concat([later, begun["index"]])
    return pl.int_range(len(rows), eager=True).is_in(later.cast(pl.Int64).implode())


def written(time: pl.Expr, floating: pl.Expr | None = None) -> pl.Expr:
    """ISO 8601, in UTC unless `floating`, with milliseconds only where there are any."""
    known = pl.when(time.abs() < 10**14).then(time)
    text = known.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return text + (
        "Z" if floating is None else pl.when(floating).then(pl.lit("")).otherwise(pl.lit("Z"))
    )
