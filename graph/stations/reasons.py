"""Why a station is in a list: its largest part for which the graph holds evidence to show."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from graph.snapshot import Snapshot
from graph.stations import launches
from graph.stations.model import Model
from graph.stations.ranking import Lists
from graph.stations.scorers import FOR_HEARD
from graph.stations.scorers.base import Query, strongest_links
from graph.stations.scorers.clock import shifts
from graph.stations.scorers.content import taste_vectors
from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

CROWD = 5
"""A reason speaks of other listeners only if it rests on at least this many."""
COMPANIONS_KEPT = 60
SECOND_REASON_SHARE = 0.15
"""A second reason is given if its part is at least this share of the first one's."""


def companions(snapshot: Snapshot) -> Matrix | None:
    """For each station, those that a crowd of its listeners also hears, by cosine."""
    heard = matrices.binary(snapshot.confidence)
    audience = heard.sum(axis=0)
    # One more than a crowd, since the listener who reads the reason may be one of them.
    heard = matrices.only(heard, audience[heard.indices] > CROWD)
    if not heard.nnz:
        return None
    by_station = matrices.transposed(heard)

    def block(rows: slice) -> Matrix:
        both = by_station[rows] @ heard
        return matrices.with_values(
            both, both.data * (both.data > CROWD) / np.sqrt(audience[both.indices])
        )

    return strongest_links(len(audience), COMPANIONS_KEPT, block, dense=False)


class Wording(NamedTuple):
    """The sentences that differ between a listener's list and a station's similar ones."""

    tags: str
    hinted: str
    inferred: str
    others: str
    walk: str
    pattern: str
    locale: str


TO_A_LISTENER = Wording(
    tags="Matches your taste for {}",
    hinted="Its name suggests {}, which you like",
    inferred="Its artists suggest {} (inferred), which you like",
    others="Listeners of {} also tune in",
    walk="Plays tracks that DJs put next to the music you hear",
    pattern="Fits the pattern of your listening",
    locale="In your language or from your country",
)
OF_A_STATION = Wording(
    tags="Also strong on {}",
    hinted="Its name suggests {}",
    inferred="Its artists suggest {} (inferred)",
    others="Shares listeners with {}",
    walk="Plays music that goes with this station's",
    pattern="A close match overall",
    locale="In the same language or country",
)


@kernels.compiled
def _dense(columns: Array, values: Array, width: int) -> Array:
    weights = np.zeros(width, dtype=np.float32)
    for entry, column in enumerate(columns):
        weights[column] += values[entry]
    return weights


@kernels.compiled
def _on_edges(
    stations: Array, targets: Array, favourite: Array, liked: Array, listens: Array
) -> Array:
    facts = np.zeros((len(stations), 3), dtype=np.int64)
    for place, station in enumerate(stations):
        edge = np.searchsorted(targets, station)
        if edge < len(targets) and targets[edge] == station:
            facts[place, 0], facts[place, 1], facts[place, 2] = (
                favourite[edge],
                liked[edge],
                listens[edge],
            )
    return facts


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _own_sentence(favourite: int, liked: int, listens: int) -> str | None:
    if favourite:
        return "One of your favourites"
    if liked:
        return "You liked this station"
    if listens > 1:
        return f"You have tuned in {listens:,} times"
    return "You have tuned in before" if listens else None


class _Evidence:
    """What can be said of each station in one listener's list. A method gives None for nothing."""

    def __init__(self, model: Model, query: Query, stations: Array, wording: Wording) -> None:
        self.wording = wording
        self.model, self.query, self.stations = model, query, stations
        self.catalogue, self.histories = query.catalogue, query.histories

    def _shared(
        self, own: Array, profiles: Matrix, count: int
    ) -> tuple[list[list[int]], list[int]]:
        tops, sizes = kernels.top_contributors(own, profiles, self.stations, count)
        return [[key for key in top if key >= 0] for top in tops.tolist()], sizes.tolist()

    @cached_property
    def _tags(self) -> list[list[int]]:
        if not self.catalogue.tag_vectors.nnz:
            return [[]] * len(self.stations)
        return self._shared(self.query.derived(taste_vectors)[0], self.catalogue.tag_vectors, 2)[0]

    @cached_property
    def _artists(self) -> tuple[list[list[int]], list[int]]:
        liked = _dense(
            *self.histories.on_artists(self.histories.tracks.taste)[1:], self.catalogue.artist_count
        )
        return self._shared(liked, self.catalogue.station_artists, 2)

    @cached_property
    def _companions(self) -> list[list[int]]:
        if self.model.companions is None:
            return [[]] * len(self.stations)
        own = _dense(*self.histories.station_shares[1:], self.catalogue.size)
        return self._shared(own, self.model.companions, 1)[0]

    def own(self) -> list[str | None]:
        """For every place: what the listener has done with the station."""
        edges = self.histories.stations
        facts = _on_edges(
            self.stations, edges.targets, edges["favourite"], edges["liked"], edges["listens"]
        )
        return [_own_sentence(*fact) for fact in facts.tolist()]

    def tags(self, place: int) -> str | None:
        if not self._tags[place]:
            return None
        names = _listed([self.catalogue.tag_names[tag] for tag in self._tags[place]])
        starts, station = self.catalogue.known_tags.indptr, self.stations[place]
        if starts[station] == starts[station + 1]:
            hinted = len(matrices.row(self.catalogue.station_tags, station)[0])
            return (self.wording.hinted if hinted else self.wording.inferred).format(names)
        return self.wording.tags.format(names)

    def artists(self, place: int) -> str | None:
        tops, sizes = self._artists
        if not tops[place]:
            return None
        names = _listed([self.catalogue.artist_names[artist] for artist in tops[place]])
        if sizes[place] > len(tops[place]):
            return f"Plays {sizes[place]:,} artists you like, such as {names}"
        return f"Plays {names}, whom you like"

    def walk(self, place: int) -> str | None:
        return self.artists(place) or self.wording.walk

    def on_air(self, place: int) -> str | None:
        taste = self.query.derived(taste_vectors)[0].clip(0)
        now = shifts(self.model.scorers["on-air"][1], self.query.at)
        tag = kernels.top_contributors(taste, now, self.stations[place : place + 1], 1)[0][0, 0]
        return f"Strong on {self.catalogue.tag_names[tag]} at this hour" if tag >= 0 else None

    def others(self, place: int) -> str | None:
        if self._companions[place]:
            return self.wording.others.format(self.catalogue.names[self._companions[place][0]])
        return self.tags(place) or self.wording.pattern

    def hours(self, place: int) -> str | None:
        return "Busy at the hours when you listen" if self._has_crowd(place) else None

    def audience(self, place: int) -> str | None:
        return "Popular with listeners here" if self._has_crowd(place) else None

    def locale(self, place: int) -> str | None:
        return self.wording.locale

    def votes(self, place: int) -> str | None:
        votes = self.catalogue.stations["votes"][int(self.stations[place])]
        return f"{votes:,} {'vote' if votes == 1 else 'votes'} in the directory"

    def _has_crowd(self, place: int) -> bool:
        crowds, station = self.model.companions, self.stations[place]
        return (
            crowds is not None
            and station < crowds.shape[0]
            and crowds.indptr[station + 1] > crowds.indptr[station]
        )


Teller = Callable[[_Evidence, int], str | None]
_TELLERS: dict[str, Teller] = {
    "artists": _Evidence.artists,
    "walk": _Evidence.walk,
    "on-air": _Evidence.on_air,
    "locale": _Evidence.locale,
    "votes": _Evidence.votes,
    **dict.fromkeys(("tags", "ibrs", "filled", "related", "boosts"), _Evidence.tags),
    **dict.fromkeys(("hours", "time-of-day"), _Evidence.hours),
    **dict.fromkeys(("audience", "popular"), _Evidence.audience),
}
_VIVID = {"on-air": 10, "artists": 2, "locale": 0.2}
"""How much a part says to a person, beside its size."""
_NO_REASON = "Something different to try"
_SILENT = {*FOR_HEARD, "feedback", "familiarity", "loyalty", "newcomers", "trend"}
"""The listener's own visits open every reason; the rest only correct other parts."""


def reasons(model: Model, query: Query, lists: Lists, wording: Wording) -> list[str]:
    """One or two short sentences for each station in the list of the query's only listener."""
    stations = lists.stations[0][lists.stations[0] >= 0]
    evidence = _Evidence(model, query, stations, wording)
    tellers, vividness = _voices(lists.names)
    sizes = lists.parts[0] * vividness
    new = launches.just_launched(query.catalogue, query.at).tolist()
    told = []
    each = stations.tolist(), evidence.own(), sizes.tolist(), (-sizes).argsort().tolist()
    for place, (station, own, size, order) in enumerate(zip(*each, strict=False)):
        first, second, least = own or ("Just launched" if station in new else None), None, 0.0
        for part in order:
            if size[part] <= least:
                break
            if (sentence := tellers[part](evidence, place)) and sentence != first:
                if first:
                    second = sentence
                    break
                first, least = sentence, SECOND_REASON_SHARE * size[part]
        told.append(f"{first}. {second}." if second else f"{first or _NO_REASON}.")
    return told


@cache
def _voices(names: tuple[str, ...]) -> tuple[list[Teller], Array]:
    """For each part: what speaks for it, and how loudly."""
    vividness = [0 if name in _SILENT else _VIVID.get(name, 1) for name in names]
    tellers = [_TELLERS.get(name, _Evidence.others) for name in names]
    return tellers, np.array(vividness, dtype=np.float32)
