"""Which of a name's spellings is shown: a vote of stations and listeners."""

from collections.abc import Mapping, Sequence

import polars as pl

from profiles import names

STATION_VOTES = 5.0
"""The most that a station gives, by its plays or by the listeners that it may have made up."""
FIRST_USE = 2.5
"""A station's votes for one play. Each further play adds one."""
FEWEST_LISTENERS = 2
BY_HABIT = 0.2
"""What is left of a vote that shows only how somebody's software writes every name."""
_NAME = ["id", "name"]


def form(name: str, context: str, plain: bool) -> float:
    """The weight of a vote for `name`. Capitals are meant where `context` has small letters."""
    one_case = (name.isupper() and context.isupper()) or (name.islower() and context.islower())
    return BY_HABIT ** (one_case + (not plain))


def elected(
    offers: pl.DataFrame, aired: pl.DataFrame, heard: pl.DataFrame, tagged: pl.DataFrame
) -> pl.DataFrame:
    """The `name` and its `votes` for each node's `id`.

    `offers` also have a `spelling_id`, its `form`, and whether an admin has `chosen` it. The others
    say who uses a `spelling_id`: a `station_id` with its `uses`; a `listener_id` at a `station_id`
    or at 0; any list of tags.
    """
    uses, form, at = pl.col("uses"), pl.col("form"), ["id", "station_id"]
    total = uses.sum().over(at)
    stations = offers.join(aired, "spelling_id").with_columns(
        votes=form * uses / total * (total + FIRST_USE - 1).clip(None, STATION_VOTES)
    )
    stations = stations.group_by(*_NAME, "station_id").agg(pl.sum("votes"))
    listeners = (
        offers.join(heard, "spelling_id")
        .group_by(*_NAME, "listener_id")
        .agg(pl.min("station_id"), form.max())
        .filter(pl.len().over(_NAME) >= FEWEST_LISTENERS)
    )
    most = pl.when(pl.col("station_id") != 0).then(STATION_VOTES).otherwise(float("inf"))
    audiences = listeners.group_by(*_NAME, "station_id").agg(form.mean(), heads=pl.len())
    audiences = audiences.with_columns(votes=form * pl.min_horizontal("heads", most))
    lists = offers.join(tagged, "spelling_id").select(*_NAME, station_id=-1, votes=form)
    admins = offers.select(*_NAME, station_id=-2, votes=pl.col("chosen") * 1e9)
    ranked = (
        pl.concat([stations, audiences.drop("form"), lists, admins], how="diagonal_relaxed")
        .group_by(*_NAME, "station_id")
        .max()
        .group_by(_NAME)
        .agg(pl.sum("votes").round(6), pl.sum("heads"))
    )
    for measure in pl.col("votes"), pl.col("heads"):
        ranked = ranked.filter(measure == measure.max().over("id"))
    tied = ranked.group_by("id").agg("name", pl.first("votes"))
    best = map(names.preferred_name, tied["name"].to_list())
    return tied.with_columns(pl.Series("name", best, dtype=pl.String))


def elected_tag(uses: Mapping[str, Sequence[int]]) -> str:
    """From how many stations and how many tracks have each label. One file may tag any number of
    tracks, so together they have one station's vote."""
    most_tracks = max(tracks for _, tracks in uses.values()) or 1
    votes = {
        label: (n + (tracks == most_tracks), n + tracks) for label, (n, tracks) in uses.items()
    }
    return names.preferred_tag(label for label in votes if votes[label] == max(votes.values()))
