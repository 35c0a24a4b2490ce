"""One station's audience over one period: what every report starts from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import polars as pl
from sqlalchemy import Connection, Row

from graph.audience import visits
from graph.audience.cohorts import Tastes, tastes
from graph.catalogue import Catalogue
from graph.records import UNDATED
from graph.store import airplay, anonymity
from graph.store import audience as store
from graph.store.database import Database
from graph.store.sequences import newest_play
from profiles import local_time, matrices, seasons
from profiles.audience import FEWEST_LISTENERS
from profiles.decay import DAY
from profiles.matrices import Array, Matrix

PERIODS: dict[str, int | None] = {"7d": 7, "28d": 28, "91d": 91, "all": None}
"""The only periods there are, in whole days, narrowest first."""
LEAST_SHARE = 0.005
TAG_SCHEMA = {"tag": pl.String, "share": pl.Float64, "lift": pl.Float64}
TAGS: Any = pl.List(pl.Struct(TAG_SCHEMA))


class Scheduled(Protocol):
    @property
    def title(self) -> str: ...

    def spans(self, since: int, until: int) -> Iterable[tuple[int, int]]: ...


@dataclass(frozen=True)
class Study:
    database: Database
    connection: Connection
    catalogue: Catalogue
    station: Row[Any]
    shows: Sequence[Scheduled]
    period: str
    now: int
    held: dict[str, pl.DataFrame] = field(default_factory=dict, init=False)
    """Earlier figures by name, to be shown because too few listeners have changed since."""
    _derived: dict[object, pl.DataFrame] = field(default_factory=dict, init=False)
    _timeless: dict[object, pl.DataFrame] = field(default_factory=dict, init=False)

    def over(self, period: str) -> "Study":
        """The same audience in another period, which shares the work that they have in common."""
        if period == self.period:
            return self
        other = replace(self, period=period)
        common = "all_visits", "listeners", "listener_ids", "tastes", "plays", "_timeless"
        vars(other).update({name: getattr(self, name) for name in common})
        return other

    def timeless(self, derive: Callable[["Study"], pl.DataFrame]) -> pl.DataFrame:
        """As `derived`, for what is the same in every period."""
        if derive not in self._timeless:
            self._timeless[derive] = derive(self)
        return self._timeless[derive]

    def derived(self, derive: Callable[["Study"], pl.DataFrame]) -> pl.DataFrame:
        """What `derive` makes of this study, worked out once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    @property
    def zone(self) -> str | None:
        return self.station.timezone

    @cached_property
    def position(self) -> int:
        return self.catalogue.position(self.station.key)

    # Time

    @cached_property
    def closed(self) -> int:
        """The last midnight at the station. Nothing later says anything about taste."""
        return local_time.midnight(local_time.reading(self.now, self.zone).date(), self.zone)

    @cached_property
    def last_day(self) -> date:
        """Where periods end: yesterday, or for a log that has stopped, its last day."""
        newest = self.all_visits.select(visits.END.filter(visits.DATED).max()).item()
        return local_time.reading(min(newest or self.closed, self.closed - 1), self.zone).date()

    def start(self, period: str) -> int:
        if days := PERIODS[period]:
            return local_time.midnight(self.last_day - timedelta(days - 1), self.zone)
        return UNDATED

    # Totals

    @cached_property
    def all_visits(self) -> pl.DataFrame:
        """The listener's id is negated in those that the station itself claims. They count as
        somebody else's, or naming a key would show whether that listener has been here."""
        listens = store.station_listens(self.connection, self.station.id)
        sign = pl.when("hearsay").then(-1).otherwise(1)
        return visits.from_listens(listens.with_columns(pl.col("listener_id") * sign))

    @cached_property
    def visits(self) -> pl.DataFrame:
        """Those in the period, and today's."""
        return visits.between(self.all_visits, self.start(self.period), self.now + 1)

    @cached_property
    def plays(self) -> pl.DataFrame:
        """The last thirteen weeks of the station's log, up to the last midnight."""
        last = newest_play(self.connection, self.station.id, self.closed + 1) or self.closed
        since = min(last - 91 * DAY, self.start("91d") - DAY)
        plays = airplay.between(self.connection, self.station.id, since, self.closed)
        return plays.unique("time", keep="first", maintain_order=True).drop("artist", "title")

    # Taste

    @cached_property
    def listeners(self) -> pl.Series:
        """Everybody who had listened by the last midnight."""
        return visits.between(self.all_visits, UNDATED, self.closed)["listener_id"].unique()

    @cached_property
    def listener_ids(self) -> pl.Series:
        """Those on whom taste rests. Claimed ones need not wait: the station knows all of that."""
        ids = self.listeners
        admitted = anonymity.admit_listeners(self.database, self.station.id, ids.filter(ids > 0))
        return pl.concat([admitted, ids.filter(ids < 0)])

    @cached_property
    def tastes(self) -> Tastes:
        reading = self.database, self.connection, self.catalogue
        return tastes(*reading, self.station.id, self.listener_ids, self.closed)

    def closed_visits(self, period: str) -> pl.DataFrame:
        return visits.weighed(visits.between(self.all_visits, self.start(period), self.closed))

    @property
    def wider_periods(self) -> list[str]:
        """The period asked for, then each wider one."""
        return list(PERIODS)[list(PERIODS).index(self.period) :]

    def head_count(self, rows: pl.DataFrame) -> int:
        """How many listeners of known taste made these visits."""
        return int(self.tastes.cohorts.head_counts(self.tastes.visits(rows))[0])

    @cached_property
    def taste_period(self) -> str:
        """The narrowest period, from the one asked for, that has enough listeners."""
        for period in self.wider_periods:
            if self.head_count(self.closed_visits(period)) >= FEWEST_LISTENERS:
                return period
        return "all"

    @cached_property
    def taste_visits(self) -> pl.DataFrame:
        return self.closed_visits(self.taste_period)

    def profiles(self, counts: Matrix) -> Matrix:
        """From `Tastes.visits`, each group's shares of tags; none for a group of too few."""
        cohorts = self.tastes.cohorts
        return matrices.shares(cohorts.mixture(counts) @ cohorts.overall)

    def own_tastes(self, counts: Matrix) -> Matrix:
        """The same from `evidence` alone, without the choice of this station: what may steer it."""
        cohorts = self.tastes.cohorts
        known = cohorts.members @ cohorts.elsewhere.sum(axis=1) > 0
        mixture = cohorts.mixture(matrices.only(counts, known[counts.indices]))
        return matrices.shares(mixture @ cohorts.elsewhere)

    @cached_property
    def profile(self) -> Array:
        return self.profiles(self.tastes.visits(self.taste_visits)).toarray()[0]

    def strongest(self, shares: Array, limit: int) -> list[int]:
        """Tag ids, leaving out mere traces."""
        names = self.catalogue.tag_names
        present = np.flatnonzero(shares >= LEAST_SHARE).tolist()
        return sorted(present, key=lambda tag: (-round(float(shares[tag]), 5), names[tag]))[:limit]

    def lasting(self, shares: Array, limit: int) -> list[int]:
        """`strongest`, without seasonal tags: a December's listening is no wish for January."""
        names = self.catalogue.tag_names
        tag_ids = self.strongest(shares, len(shares))
        return [tag for tag in tag_ids if not seasons.is_seasonal(names[tag])][:limit]

    def described(self, shares: Array, tag_ids: list[int]) -> list[dict[str, Any]]:
        network = self.tastes.network
        return [
            {
                "tag": self.catalogue.tag_names[tag],
                "share": round(float(shares[tag]), 3),
                "lift": None
                if network is None
                else round(float(matrices.ratio(shares[tag], network[tag])), 1),
            }
            for tag in tag_ids
        ]

    def top_tags(self, shares: Array, limit: int = 5) -> list[dict[str, Any]]:
        return self.described(shares, self.strongest(shares, limit))
