"""Numbers and lengths in any usual spelling, a whole column at once."""

import polars as pl

_GROUPED = r"^[1-9]\d{0,2}[.,]\d{3}$"


def numbers(texts: pl.Series, *, whole: bool = False) -> pl.Series:
    """Each number, or null. `1,234` is settled by the rest of the column, else by being whole."""
    plain = texts.cast(pl.Float64, strict=False)
    # A program that writes 1.000 for one writes no number without its point.
    grouped = whole and texts.str.contains(".", literal=True).any()
    grouped = grouped and (
        (plain % 1 != 0).any() or not texts.str.contains(".", literal=True).all()
    )
    if plain.null_count() == texts.null_count() and not grouped:
        return plain
    text = pl.lit(texts).str.normalize("NFKC").str.replace_all(r"(\d)[\s'’_](\d{3})", "$1$2")
    text = text.str.replace_all(r"(\d)[\s'’_](\d{3})", "$1$2").str.replace(r"\s*s(ec(onds)?)?$", "")
    text = pl.lit(pl.select(text).to_series())
    either = text.str.contains(_GROUPED)
    by_comma = text.str.contains(r"^-?(\d+,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$")
    by_point = text.str.contains(r"^-?(\d+\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)$")
    comma, point = pl.select(a=(by_comma & ~either).any(), b=(by_point & ~either).any()).row(0)
    if comma != point:
        settled = text.str.replace_all("." if comma else ",", "", literal=True)
    elif whole:
        settled = text.str.replace("[.,]", "")
    else:
        settled = pl.when(~text.str.contains(",")).then(text)
    spelled = (
        pl.when(either)
        .then(settled)
        .when(by_comma)
        .then(text.str.replace_all(".", "", literal=True))
        .when(by_point)
        .then(text.str.replace_all(",", ""))
        .otherwise(text)
    )
    return pl.select(spelled.str.replace(",", ".").cast(pl.Float64, strict=False)).to_series()


def lengths(texts: pl.Series) -> pl.Series:
    """Seconds, from a number, `3:45` or `1:03:45`."""
    if not texts.str.contains(":", literal=True).any():
        return numbers(texts)
    fields = texts.str.extract_groups(r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$").struct.unnest()
    hours, minutes, seconds = (
        field.str.replace(",", ".").cast(pl.Float64, strict=False) for field in fields
    )
    return (hours.fill_null(0) * 3600 + minutes * 60 + seconds).fill_null(numbers(texts))
