"""Next tracks, next artists and mixes for the command line, the API, the pages and the AutoDJ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from graph.errors import NotFoundError, SkywaveError
from graph.progress import Progress, quietly, within
from graph.records import UNDATED
from graph.store import library, lookup, reader, sequences
from graph.tracks import artists, forecasters, models, reasons, themes, trained
from graph.tracks.forecasters import Forecast, Moment
from graph.tracks.scoring import Scores
from graph.tracks.space import Points, Space
from graph.tracks.themes import Theme
from graph.tracks.timeline import Timeline, memory_start
from profiles.matrices import Array
from server.core import clock, serving
from server.core.home import Home
from server.core.models import TRACKS
from server.tracks import play_log, track_model

LONGEST_LIST = 1_000
MOST_SEEDS = 50
MOST_FEEDBACK = 50
"""Of likes, and of skips, the last this many count."""


@dataclass(frozen=True)
class Item:
    track_id: int
    artist: str
    title: str
    score: float
    parts: dict[str, float]
    """They add up to the score."""
    reason: str


@dataclass(frozen=True)
class ArtistItem:
    artist: str
    score: float


class Seeds(NamedTuple):
    tracks: Sequence[int] = ()
    """Ids."""
    artists: Sequence[str] = ()
    tags: Sequence[str] = ()


class Planner:
    """One station's plays before a moment, and a plan that grows from there."""

    def __init__(self, home: Home, station_id: int, timeline: Timeline) -> None:
        self._home, self._station_id, self.timeline = home, station_id, timeline
        self._model = track_model.load(home)

    @property
    def known(self) -> Array:
        """The ids of the tracks that have aired or are planned."""
        return self.timeline.known

    def append(self, track_id: int, time: int) -> None:
        track_ids = np.array([track_id])
        artist_ids = track_model.artists_of(self._home, track_ids)
        self.timeline = self.timeline.extended(np.array([time]), track_ids, artist_ids)

    def moment(self, time: int) -> Moment:
        """What is planned for later than `time` is left out."""
        timeline = self.timeline.before(time + 1)
        return Moment(
            self._station_id, timeline, time, self._model, lambda: track_model.space(self._home)
        )

    def score(self, track_ids: Array, time: int) -> Scores:
        """Log-odds, up to a constant, that each track starts at `time`. None need have aired."""
        track_ids, timeline = np.asarray(track_ids, dtype=np.int64), self.moment(time).timeline
        artist_ids = track_model.artists_of(self._home, track_ids)
        return self._model.fused.score(self._station_id, timeline, track_ids, artist_ids, time)

    def reason(self, track_id: int, time: int) -> str:
        return reasons.on_station(self.moment(time).timeline, np.array([track_id]), time)[0]


def planner(home: Home, station_key: str, at: int | None = None) -> Planner:
    """Starts from the plays before `at`, or before now. Each caller gets its own."""
    at = clock.now() if at is None else at
    with home.database.reading() as connection:
        station = lookup.station(connection, station_key)
        timeline = play_log.timeline(home, connection, station.id, station.timezone, at)
    return Planner(home, station.id, timeline)


def forecast(
    home: Home,
    station_key: str,
    n: int,
    at: int | None = None,
    planned: Iterable[tuple[int, int]] = (),
    model: str | None = None,
) -> list[Item]:
    """What would most likely start at `at`, if the `planned` (track id, time) air before it.

    Tracks are named as the station last wrote them.
    """
    forecaster, at = models.named(models.NEXT_TRACK, model), clock.now() if at is None else at
    _check_length(n)
    plan = planner(home, station_key, at)
    for track_id, time in planned:
        plan.append(track_id, time)
    moment = plan.moment(at)
    if not len(moment.timeline):
        return []
    found = forecaster(moment, n)
    timeline = moment.timeline
    times = timeline.plays["time"][timeline.places(found.track_ids)].tolist()
    with home.database.reading() as connection:
        names = sequences.names_as_aired(connection, moment.station_id, times)
    return _items(home, found, reasons.on_station(timeline, found.track_ids, at), names)


def mix(
    home: Home,
    seeds: Seeds,
    n: int,
    liked: Sequence[int] = (),
    skipped: Sequence[int] = (),
    method: str | None = None,
    among: Array | None = None,
) -> list[Item]:
    """Tracks on the theme of the seeds, from `among` if given, with each artist's kept apart.

    None of the tracks passed in is listed, nor one with no link to the theme.
    """
    return _on_theme(home, seeds, n, liked, skipped, method, among, spaced=True)


def similar_tracks(home: Home, track_id: int, n: int) -> list[Item]:
    """The nearest first."""
    return _on_theme(home, Seeds([track_id]), n, (), (), "rocchio", None, spaced=False)


def track_ids(home: Home, named: Sequence[tuple[str, str]]) -> list[int]:
    """For each artist and title, in any spelling."""
    with home.database.reading() as connection:
        found = library.find_tracks(connection, named)
    if None in found:
        artist, title = named[found.index(None)]
        raise NotFoundError(f"There is no track {title!r} by {artist!r}.")
    return [track_id for track_id in found if track_id]


def next_artists(home: Home, listener: str, n: int, model: str | None = None) -> list[ArtistItem]:
    """Whom the listener is likely to play next; nobody until they have dated listens to artists.

    An artist who has not aired, and whom only a few other people hear, is never named.
    """
    predict = models.named(models.NEXT_ARTIST, model)
    _check_length(n)
    with home.database.reading() as connection:
        listener_id = lookup.listener_id(connection, listener) or 0
        history = sequences.artist_sequence(connection, listener_id, artists.HISTORY)
        population = track_model.load(home).population
        picks = predict(population, history, n) if len(history) else {}
        ids = np.array([*picks], dtype=np.int64)
        public = population.audience.take(ids, mode="clip") >= trained.LEAST_LISTENERS
        public |= np.isin(ids, serving.catalogue(home).station_artists.indices)
        names = sequences.artist_names(connection, ids[public | np.isin(ids, history)].tolist())
    return [ArtistItem(names[artist], score) for artist, score in picks.items() if artist in names]


def train(home: Home, progress: Progress = quietly) -> None:
    """Fits and saves the track models. Does nothing if no track was ever played or heard."""
    timelines: dict[int, Timeline] = {}
    with home.database.reading() as connection:
        stations = sequences.busiest_stations(connection, trained.MOST_STATIONS)
        heard = sequences.heard_tracks(connection, trained.MOST_HEARD)
        if not stations and heard.is_empty() and not TRACKS.folder(home).exists():
            return
        progress("Reading the stations' logs", 0)
        room = trained.MOST_PLAYS
        for index, (station_id, zone, newest) in enumerate(reversed(stations)):
            share = room // (len(stations) - index)
            span = max(memory_start(newest), UNDATED + 1), newest + 1
            rows = sequences.station_plays(connection, station_id, *span, share)
            timelines[station_id] = Timeline(zone).extended(*rows.T[:3])
            room -= len(timelines[station_id])
        dated = heard.filter(pl.col("last_time") > UNDATED)["listener_id"]
        orders = [
            sequences.artist_sequence(connection, key, artists.HISTORY)
            for key in dated.unique(maintain_order=True).head(trained.MOST_SEQUENCES)
        ]
        catalogue = Catalogue(reader.content(connection))
    model = trained.fit(catalogue, timelines, heard, orders, progress=within(progress, 0.1, 1))
    model.save(TRACKS.folder(home))


def _check_length(n: int) -> None:
    if not 1 <= n <= LONGEST_LIST:
        raise SkywaveError(f"A list holds from 1 to {LONGEST_LIST:,} items.")


def _on_theme(
    home: Home,
    seeds: Seeds,
    n: int,
    liked: Sequence[int],
    skipped: Sequence[int],
    method: str | None,
    among: Array | None,
    spaced: bool,
) -> list[Item]:
    scorer = models.named(models.MIX, method)
    model, space = track_model.load(home), track_model.space(home)
    _check_length(n)
    groups = [_seed_points(home, space, seeds)]
    groups += (
        space.of_tracks(space.real(np.array(ids[-MOST_FEEDBACK:], dtype=np.int64)))
        for ids in (liked, skipped)
    )
    sizes = [len(group.tracks) for group in groups]
    roles = np.repeat([themes.SEED, themes.LIKED, themes.SKIPPED], sizes)
    if (roles == themes.SKIPPED).all():
        raise NotFoundError("Nothing is known of those tracks, artists or tags.")
    theme = Theme(space, Points.joined(*groups), roles, themes.stepping(model.moves))
    among = space.public if among is None else space.real(np.unique(among).astype(np.int64))
    among = model.shortlist(space, theme.points, among)
    among = among[~np.isin(among, [*seeds.tracks, *liked, *skipped])]
    scores, plays = scorer(theme, among), space.plays[among]
    if spaced:
        places = themes.playlist(scores.total, plays, space.catalogue.artist_of[among], n)
    else:
        places = themes.best(scores.total, plays, n)
    found = forecasters.picked(among, scores, places)
    return _items(home, found, reasons.on_theme(theme, *found), {})


def _seed_points(home: Home, space: Space, seeds: Seeds) -> Points:
    """Unknown seeds are passed over; a track too new for the catalogue stands for its artist."""
    if sum(map(len, seeds)) > MOST_SEEDS:
        raise SkywaveError(f"A mix starts from at most {MOST_SEEDS} tracks, artists and tags.")
    catalogue, given = space.catalogue, np.array(seeds.tracks, dtype=np.int64)
    tracks = space.real(given)
    with home.database.reading() as connection:
        named = [(name, "") for name in seeds.artists]
        standing_in = reader.tracks_named(connection, named) if named else []
        for_artists = np.r_[standing_in, np.setdiff1d(given, tracks)].astype(np.int64)
        artist_ids = sequences.artists_of(connection, for_artists)
    artist_ids = np.unique(artist_ids[(artist_ids > 0) & (artist_ids < catalogue.artist_count)])
    tags = [tag for tag in catalogue.find_tags(seeds.tags) if tag is not None]
    return Points.joined(space.of_tracks(tracks), space.of_artists(artist_ids), space.of_tags(tags))


def _items(
    home: Home, found: Forecast, explanations: list[str], names: dict[int, tuple[str, str]]
) -> list[Item]:
    """A track that is not in `names` gets its usual name."""
    ids = found.track_ids.tolist()
    if unnamed := [track for track in ids if track not in names]:
        with home.database.reading() as connection:
            names = names | sequences.track_names(connection, unnamed)
    columns = {name: values.tolist() for name, values in found.parts.items()}
    items = []
    for place, track in enumerate(ids):
        if track in names:  # else it was merged away a moment ago
            parts = {name: values[place] for name, values in columns.items()}
            items.append(
                Item(track, *names[track], sum(parts.values()), parts, explanations[place])
            )
    return items
