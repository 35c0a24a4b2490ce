"""A station's audience reports, for the studio's pages, the API and CSV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from graph.audience import response, taste, times
from graph.audience.study import PERIODS, Study
from graph.errors import NotFoundError, SkywaveError
from graph.records import ANONYMOUS_PREFIX
from graph.store import audience as store
from graph.store import lookup
from profiles import local_time
from profiles.audience import FEWEST_LISTENERS
from server.core import clock, serving, spreadsheet
from server.core.home import Home
from server.studio import editions, shows

REPORTS: dict[str, Callable[[Study], pl.DataFrame]] = {
    "totals": lambda study: pl.DataFrame([_totals(study)]),
    "growth": times.growth,
    "tags": taste.tags,
    "repertoire": taste.repertoire,
    "gap": taste.gap,
    "suggestions": taste.suggestions,
    "segments": taste.segments,
    "shared": taste.shared,
    "hours": times.hours,
    "dayparts": times.dayparts,
    "shows": times.shows,
    "trend": times.trend,
    "tune-outs": response.tune_outs,
    "tag-response": response.tag_response,
    "chart": response.chart,
    "likes": response.likes,
}
_TASTE = "tags", "gap", "suggestions", "segments", "shared", "trend", "likes"
_SLICES = {"hours": ["weekday", "hour"], "dayparts": ["daypart"], "shows": ["show"]}
"""These have totals too, which are never held back. Each with the columns that name a row."""
_TOTALS = "listeners", "hours", "broadcasts"


@contextmanager
def studying(
    home: Home, station: str, period: str | None = "all", now: int | None = None
) -> Iterator[Study]:
    """Reports made from one study share their work, and see the same data.

    With no period it is four weeks or, for a station that has undated listens, all time.
    """
    if period is not None and period not in PERIODS:
        raise SkywaveError(f"The period must be one of {', '.join(PERIODS)}.")
    schedule = shows.of_station(home, station)
    catalogue = serving.catalogue(home)
    with home.database.reading() as connection:
        row = lookup.station(connection, station)
        period = period or ("all" if store.has_undated(connection, row.id) else "28d")
        study = Study(
            home.database, connection, catalogue, row, schedule, period, now or clock.now()
        )
        figures = {name: REPORTS[name] for name in (*_TASTE, *_SLICES)} | {"about": _about_taste}
        yield editions.settle(home, study, figures)


def report(study: Study, name: str) -> pl.DataFrame:
    if name not in REPORTS:
        raise NotFoundError(f"There is no report {name!r}; there are {', '.join(REPORTS)}.")
    held = study.held.get(name)
    if held is not None and name not in _SLICES:
        return held
    rows = study.derived(REPORTS[name])
    if held is None:
        return rows
    key = _SLICES[name]
    tastes = held.drop(*_TOTALS, strict=False).unique(key, keep="first")
    totals = rows.select(c for c in rows.columns if c in (*key, *_TOTALS))
    joined = totals.join(tastes, key, how="left", maintain_order="left")
    return joined.select(rows.columns).with_columns(pl.col("tags").fill_null([]))


def _about_taste(study: Study) -> pl.DataFrame:
    evidence = bool(taste.elsewhere(study).any())
    about = {
        "taste_period": study.taste_period,
        "taste_since": _first_day(study, study.taste_period),
        "taste_until": study.last_day,
        "cohorts": len(study.tastes.cohorts.sizes),
        "outside_evidence": evidence,
        "note": _note(study, has_tags=len(study.derived(taste.tags)) > 0, evidence=evidence),
    }
    return pl.DataFrame([about])


def _about(study: Study) -> dict[str, Any]:
    rows = study.held["about"] if "about" in study.held else study.derived(_about_taste)
    return rows.row(0, named=True)


def _first_day(study: Study, period: str) -> Any:
    return local_time.reading(study.start(period), study.zone).date() if PERIODS[period] else None


def as_csv(study: Study, name: str) -> str:
    """A row that has a list of tags becomes one row for each."""
    rows = report(study, name)
    if "listeners" in rows.columns and "estimated" not in rows.columns:
        rows = rows.with_columns(estimated=_is_estimated(study))
    if "tags" in rows.columns:
        rows = rows.explode("tags", empty_as_null=True).unnest("tags")
    return spreadsheet.to_csv(rows)


def summary(study: Study) -> dict[str, Any]:
    """The totals and the tags, with what a reader needs to know about them."""
    return {
        **context(study),
        **_totals(study),
        **_about(study),
        "tags": report(study, "tags").to_dicts(),
        "waiting": len(study.listeners) - len(study.listener_ids),
    }


def context(study: Study) -> dict[str, Any]:
    return {
        "station": study.station.key,
        "timezone": study.zone or "UTC",
        "period": study.period,
        "since": _first_day(study, study.period),
        **{name: value for name, value in _about(study).items() if name.startswith("taste_")},
        "estimated": _is_estimated(study),
    }


def _is_estimated(study: Study) -> bool:
    """Whether some listeners are only told apart by a hash of their address and player."""
    listener_ids = study.all_visits["listener_id"].abs()
    return store.any_key_starts_with(study.connection, listener_ids, ANONYMOUS_PREFIX)


def _totals(study: Study) -> dict[str, Any]:
    return {**times.headline(study), "estimated": _is_estimated(study)}


def _note(study: Study, has_tags: bool, evidence: bool) -> str | None:
    if study.all_visits["listener_id"].n_unique() < FEWEST_LISTENERS:
        return "Taste is shown once five different people have listened."
    if len(study.listeners) < FEWEST_LISTENERS:
        return "Taste is shown for whole days, so it appears after midnight at the station."
    if len(study.listener_ids) < FEWEST_LISTENERS:
        return "Taste is shown once five people have each listened on three different days."
    if not has_tags:
        return "Too little of what these listeners hear has tags. Tag the station or its artists."
    known, sampled = int(study.tastes.cohorts.sizes.sum()), len(study.tastes.listener_ids)
    if 2 * known < sampled:
        return f"Only {known:,} of {sampled:,} listeners hear anything that has tags."
    if not evidence:
        return (
            "There is no outside evidence: fewer than five of these listeners are known to hear "
            "anything else, so their tags mostly mirror the station's own. Tune-outs and likes "
            "say more."
        )
    return None
