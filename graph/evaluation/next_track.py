"""The protocol for a station's next track."""

import numpy as np
import polars as pl

from graph import metrics
from graph.errors import SkywaveError
from graph.evaluation.results import Measured, Settings, Values
from graph.progress import Progress, within
from graph.snapshot import IS_DATED, Snapshot
from graph.tracks import trained
from graph.tracks.forecasters import Moment
from graph.tracks.models import NEXT_TRACK
from graph.tracks.timeline import MEMORY, Timeline
from profiles.decay import DAY
from profiles.matrices import Array

HIDDEN = 7 * DAY
MOST_HIDDEN_SHARE = 0.2
LEAST_PLAYS = 20
MOST_FORECASTS = 2_000
LEAD_LENGTH = 20


def next_track(snapshot: Snapshot, settings: Settings, progress: Progress) -> Measured:
    """Each station's last week, or the last fifth of a shorter log, is hidden from training and
    then replayed: a seeded sample of its plays is forecast, each from all the plays before it."""
    timelines = _timelines(snapshot)
    if not timelines:
        raise SkywaveError(f"No station has {LEAST_PLAYS} plays to evaluate on: import more plays.")
    cuts = {key: _cut(timeline) for key, timeline in timelines.items()}
    cut = pl.col("station_id").replace_strict(cuts, default=None, return_dtype=pl.Int64)
    visible = snapshot.with_log(
        snapshot.listens.clear(), snapshot.plays.filter(pl.col("time") < cut)
    )
    earlier = {key: timeline.before(cuts[key]) for key, timeline in timelines.items()}
    model = trained.fit(
        visible.catalogue, earlier, seed=settings.seed, progress=within(progress, 0, 0.3)
    )
    space = model.space(visible.catalogue)

    hidden = [
        (key, place)
        for key, line in timelines.items()
        for place in range(len(earlier[key]), len(line))
    ]
    sample = np.sort(np.random.default_rng(settings.seed).permutation(len(hidden))[:MOST_FORECASTS])
    names, lengths = settings.models or tuple(NEXT_TRACK), sorted({*settings.lengths, LEAD_LENGTH})
    found = {name: np.zeros((len(sample), lengths[-1]), dtype=bool) for name in names}
    for row, (key, place) in enumerate(hidden[index] for index in sample):
        if row % 50 == 0:
            progress("Replaying the hidden plays", 0.3 + 0.7 * row / len(sample))
        play = timelines[key].plays[place]
        past = timelines[key].before(int(play["time"]))
        for name in names if len(past) else ():
            moment = Moment(key, past, int(play["time"]), model, lambda: space)
            listed = NEXT_TRACK[name](moment, lengths[-1]).track_ids
            found[name][row, : len(listed)] = listed == play["track"]
    figures = {name: _figures(hits, lengths) for name, hits in found.items()}
    return Measured(figures, f"mrr@{LEAD_LENGTH}", "play")


def _timelines(snapshot: Snapshot) -> dict[int, Timeline]:
    """Of the busiest stations, as much as training would read."""
    newest = pl.col("time").max().over("station_id")
    plays = snapshot.plays.filter(IS_DATED, pl.col("time") >= newest - MEMORY)
    logs = plays.sort("station_id", "time").partition_by("station_id")
    logs = sorted(logs, key=len, reverse=True)[: trained.MOST_STATIONS]
    zones, timelines = dict(snapshot.content.stations.select("id", "timezone").iter_rows()), {}
    for log in (
        log.tail(trained.MOST_PLAYS // len(logs)) for log in logs if len(log) >= LEAST_PLAYS
    ):
        key, tracks = log["station_id"][0], log["track_id"].to_numpy()
        artists = snapshot.catalogue.artist_of[tracks]
        timelines[key] = Timeline(zones[key]).extended(log["time"].to_numpy(), tracks, artists)
    return timelines


def _cut(timeline: Timeline) -> int:
    times = timeline.plays["time"]
    return int(max(times[-1] - HIDDEN, times[int((1 - MOST_HIDDEN_SHARE) * len(times))]))


def _figures(found: Array, lengths: list[int]) -> Values:
    values: Values = {}
    for length in lengths:
        figures = metrics.at_length(found, np.ones(len(found), dtype=int), length)
        values |= {f"mrr@{length}": figures["mrr"], f"hit-rate@{length}": figures["recall"]}
    return values
