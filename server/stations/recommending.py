"""Station lists for the command line, the API and the pages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from graph import workers
from graph.catalogue import Catalogue
from graph.errors import SkywaveError
from graph.frames import ListenerEdges
from graph.histories import Histories
from graph.progress import Progress, quietly
from graph.stations import grasp, ranking, reasons, training
from graph.stations.grasp import Grasp
from graph.stations.model import FUSION, StationModel, check_name
from graph.stations.muting import muted_stations
from graph.stations.request import LONGEST_LIST, Request
from graph.stations.scorers.base import Query
from graph.store import reader, revisions
from profiles import adaptive, kernels
from profiles.matrices import Array
from server.core import clock, listening, serving
from server.core.home import Home
from server.experiments import impressions, lifecycle
from server.experiments.design import Experiment
from server.stations import dead_streams, stream_urls

MOST_PLACES_AT_ONCE = 20_000
LISTENERS_AT_ONCE = 5_000
LISTENERS_FOR_A_CLUSTER = 50_000
"""More, since the model is sent along each time."""


class Recommender(NamedTuple):
    """All that a list depends on, besides its listener."""

    model: StationModel
    catalogue: Catalogue
    experiment: Experiment | None
    demoted: frozenset[str]
    """The stations whose streams are dead."""


@dataclass
class Item:
    station: str
    name: str
    url: str | None
    score: float
    parts: dict[str, float]
    """They add up to the score."""
    reason: str


@dataclass(slots=True)
class StationList:
    items: list[Item]
    personal: bool
    """False while nothing is known of the listener's taste, or nothing that the model can use."""
    model: str
    grasp: Grasp
    has_artists: bool
    """Whether any artist is part of the listener's taste."""


@dataclass(frozen=True)
class Context:
    """The circumstances of a list."""

    model: str | None = None
    """By default the one that an admin has promoted, else `fusion`."""
    at: int = field(default_factory=clock.now)
    languages: tuple[str, ...] = ()
    country: str | None = None
    offset: int = 0
    """How many places at the top are passed over, for a later page."""


@dataclass(frozen=True)
class Picks:
    """What somebody says they like: tag labels, artists' names and station keys."""

    tags: Collection[str] = ()
    artists: Collection[str] = ()
    stations: Collection[str] = ()


def recommender(home: Home, stored: Mapping[str, int] | None = None) -> Recommender:
    stored = revisions.latest(home.database) if stored is None else stored
    return Recommender(
        *serving.state(home, stored),
        lifecycle.in_force(home, stored),
        dead_streams.demoted(home, stored),
    )


def recommend(
    home: Home,
    listener: str | None,
    request: Request,
    context: Context | None = None,
    state: Recommender | None = None,
) -> StationList:
    """With a `state` of the caller's own it is a preview, and no part of any experiment."""
    context = context or Context()
    if state:
        return list_for(state, listening.history(home, listener, state.catalogue), request, context)
    state = recommender(home, stored := revisions.latest(home.database))
    own = listening.history(home, listener, state.catalogue, stored)
    return shown_to(home, listener, state, own, request, context)


def for_many(
    home: Home, listeners: Sequence[str], request: Request, context: Context
) -> list[StationList]:
    """What `recommend` gives each of them."""
    if len(listeners) * (context.offset + request.n) > MOST_PLACES_AT_ONCE:
        raise SkywaveError(
            f"One call ranks up to {MOST_PLACES_AT_ONCE:,} places: name fewer listeners."
        )
    state = recommender(home, stored := revisions.latest(home.database))
    histories = ((key, listening.history(home, key, state.catalogue, stored)) for key in listeners)
    return [shown_to(home, key, state, own, request, context) for key, own in histories]


def shown_to(
    home: Home,
    listener: str | None,
    state: Recommender,
    own: Histories,
    request: Request,
    context: Context,
) -> StationList:
    """`list_for`, but during an experiment by the model of the listener's arm, and logged."""
    experiment, now = state.experiment, clock.now()
    if (
        experiment is None
        or listener is None
        or context.model
        or experiment.state(now) != "running"
        or not set(experiment.models) <= set(state.model.names)
    ):
        return list_for(state, own, request, context)
    arm = experiment.arm(listener)
    ranked = list_for(state, own, request, replace(context, model=experiment.models[arm]))
    stations = [item.station for item in ranked.items[: impressions.PLACES_LOGGED]]
    shown = impressions.Impression(experiment.id, listener, now, arm, stations, bool(own.ids[0]))
    impressions.record(home, shown)
    return ranked


def from_picks(
    home: Home,
    picks: Picks,
    request: Request,
    context: Context | None = None,
    listener: str | None = None,
) -> StationList:
    """A list from the picks alone, less what `listener` has ruled out. Nothing is stored."""
    state = recommender(home)
    request = replace(request, unwanted=_unwanted(home, state.catalogue, listener))
    return list_for(state, _picked(home, state.catalogue, picks), request, context or Context())


def similar(
    home: Home,
    station: str,
    request: Request,
    context: Context | None = None,
    state: Recommender | None = None,
    listener: str | None = None,
) -> StationList:
    """What a fan of this station alone would be offered, with reasons that speak of the station.

    It leaves out what the `listener` has turned down or muted.
    """
    state = state or recommender(home)
    fan = Histories.picked(state.catalogue, [state.catalogue.position(station)], [], [])
    request = replace(request, mode="new", unwanted=_unwanted(home, state.catalogue, listener))
    return list_for(state, fan, request, context or Context(), of_a_station=True)


def _unwanted(home: Home, stations: Catalogue, listener: str | None) -> Array | None:
    """The positions of the stations that they have turned down or muted."""
    if not listener:
        return None
    own = listening.history(home, listener, stations)
    edges, groups = own.stations, stations.listing_groups
    disliked = np.flatnonzero(np.isin(groups, groups[edges.targets[edges["disliked"] > 0]]))
    return np.concatenate([disliked, muted_stations(stations, own.stated_tags, 0)])


def _picked(home: Home, stations: Catalogue, picks: Picks) -> Histories:
    tracks, newer = [], []
    if picks.artists:
        with home.database.reading() as connection:
            for name in picks.artists:
                found = reader.tracks_named(connection, [(name, "")])
                tracks += found
                newer += [] if found and found[0] < stations.track_count else [name]
    tags = [tag for tag in stations.find_tags(picks.tags) if tag is not None]
    positions = [stations.public_position(key) for key in picks.stations]
    own = Histories.picked(stations, positions, tracks, tags)
    own.newer_artists = dict.fromkeys(newer, adaptive.LIKE * adaptive.feedback_unit(0.0))
    return own


def _ranked(
    state: Recommender,
    histories: Histories,
    request: Request,
    context: Context,
    of_a_station: bool = False,
) -> tuple[str, Query, ranking.Lists]:
    if not 1 <= request.n <= LONGEST_LIST - context.offset:
        pages = ", over all its pages" if context.offset else ""
        raise SkywaveError(f"A list holds from 1 to {LONGEST_LIST:,} stations{pages}.")
    if context.offset:
        request = replace(request, n=context.offset + request.n)
    name = context.model or state.model.facts.get("served", FUSION)
    if name not in state.model.names:
        raise SkywaveError(
            f"The model {check_name(name)} is not ready; run `skywave train --model {name}`."
        )
    if state.demoted:
        demoted = state.demoted.union(request.demoted) if request.demoted else state.demoted
        request = replace(request, demoted=demoted)
    query = Query(histories, context.at, context.languages, context.country, of_a_station)
    return name, query, ranking.rank(state.model, name, query, request)


def _is_blank(lists: ranking.Lists) -> Array:
    """For each listener: whether the model scored nothing, so that the order means nothing."""
    scorers = len(lists.names) - ("familiarity" in lists.names)
    scored = lists.parts[:, :, :scorers].any(axis=(1, 2))
    return np.asarray((lists.stations >= 0).any(axis=1) & ~scored)


def _gives_way(name: str, context: Context) -> bool:
    """Whether the fusion stands in where this model is blank. One that is asked for by name, as in
    an experiment, is shown as it is."""
    return context.model is None and name != FUSION


def list_for(
    state: Recommender,
    histories: Histories,
    request: Request,
    context: Context,
    of_a_station: bool = False,
) -> StationList:
    """The list for the only listener in `histories`, who may stand for a station's fans."""
    name, query, lists = _ranked(state, histories, request, context, of_a_station)
    starts, used, amounts = [own.tolist() for own in kernels.nonzeros(lists.parts[0])]
    blank = len(set(used)) < 2 and bool(_is_blank(lists)[0])
    if blank and _gives_way(name, context):
        return list_for(state, histories, request, replace(context, model=FUSION), of_a_station)
    stations, explanations = state.catalogue, reasons.explain(state.model, query, lists)
    names, keys, titles = lists.names, stations.keys, stations.names
    named = zip(map(names.__getitem__, used), amounts, strict=True)
    parts = [dict(islice(named, end - start)) for start, end in pairwise(starts)]
    page = slice(context.offset, len(explanations))
    listed = lists.stations[0, page].tolist()
    each = listed, stream_urls.at(stations, listed), parts[page], explanations[page]
    items = [
        Item(keys[at], titles[at], url, sum(own.values(), 0.0), own, reason)
        for at, url, own, reason in zip(*each, strict=True)
    ]
    own = grasp.of_list(histories, lists)
    personal = histories.says_anything and not blank and (own.fitting > 0 or not explanations)
    return StationList(
        items, personal, name, own, bool(histories.tracks.size or histories.newer_artists)
    )


def warm_up(home: Home) -> None:
    """Loads what lists need, by learned weights and by default ones, so that no listener waits."""
    state = recommender(home)
    stations = state.catalogue
    for count in ranking.MIN_STATIONS_FOR_LEARNED, 0:
        first = list(range(min(count, stations.size)))
        fan = Histories.picked(stations, first, [stations.track_count - 1], [])
        list_for(state, fan, Request(), Context())


def ready_for(home: Home, model: str | None, progress: Progress = quietly) -> Recommender:
    """What is serving or, for a model that training left out, one fitted now and not kept."""
    state = recommender(home)
    if model is None or model in state.model.names:
        return state
    snapshot = serving.snapshot(home)
    fitted = training.train(snapshot, [check_name(model)], progress=progress)
    return state._replace(model=fitted, catalogue=snapshot.catalogue)


def audiences(
    home: Home, stations: Catalogue, only: pl.Series | None = None
) -> Iterator[tuple[pl.Series, Histories]]:
    """Every listener's key and history, in order of key, a few thousand at a time.

    Any of `only` who is not known has an empty history.
    """
    at_once = LISTENERS_AT_ONCE if workers.are_local() else LISTENERS_FOR_A_CLUSTER
    with home.database.reading() as connection:
        everyone = reader.listeners(connection, None if only is None else only.to_list())
    if only is not None:
        named = only.unique().sort().to_frame("key")
        everyone = named.join(everyone, "key", "left", maintain_order="left").fill_null(0)

    def read(ids: Array) -> ListenerEdges:
        with home.database.reading() as connection:
            return reader.listener_edges(connection, ids)

    for listeners in everyone.iter_slices(at_once):
        ids = listeners["id"].to_numpy()
        halves = workers.side_by_side(*(partial(read, own) for own in np.array_split(ids, 2)))
        edges = ListenerEdges(*map(np.concatenate, zip(*halves, strict=True)))
        yield listeners["key"], Histories.of(stations, ids, edges)


def tabulated(
    state: Recommender, keys: pl.Series, histories: Histories, request: Request, context: Context
) -> pl.DataFrame:
    """Many listeners' lists at once, as `listener`, `rank`, `station` and `score`."""
    name, _, lists = _ranked(state, histories, request, context)
    listed, scores = lists.stations, lists.scores
    if _gives_way(name, context) and len(blank := np.flatnonzero(_is_blank(lists))):
        instead = _ranked(state, histories.take(blank), request, replace(context, model=FUSION))[2]
        listed[blank], scores[blank] = instead.stations, instead.scores
    rows, places = np.nonzero(listed >= 0)
    stations = state.catalogue.stations["key"].gather(listed[rows, places])
    columns = {"listener": keys.gather(rows), "rank": places + 1, "station": stations}
    return pl.DataFrame(columns | {"score": scores[rows, places].astype(np.float32)})
