"""What the audience likes, what the station plays, and the gap between them."""

import numpy as np
import polars as pl

from graph.audience.study import TAG_SCHEMA, TAGS, Study
from graph.store import airplay
from graph.store import audience as store
from profiles import matrices
from profiles.audience import FEWEST_LISTENERS
from profiles.matrices import Array

MOST_TAGS = 30
MOST_GAPS = 10
LEAST_GAP_RATIO = 2
"""A gap is a tag with at least this many times its share of the repertoire elsewhere."""
MOST_LIFT = 3
MOST_SUGGESTIONS = 15
MOST_SHARED = 15


def tags(study: Study) -> pl.DataFrame:
    tag_ids = study.strongest(study.profile, MOST_TAGS)
    outside = elsewhere(study)
    return pl.DataFrame(study.described(study.profile, tag_ids), TAG_SCHEMA).with_columns(
        elsewhere=_rounded(outside, tag_ids) if outside.any() else pl.lit(None, pl.Float64),
        repertoire=_rounded(_repertoire(study), tag_ids),
    )


def elsewhere(study: Study) -> Array:
    """The audience's shares of tags away from this station; zeros without enough evidence."""
    cohorts = study.tastes.cohorts
    mixture = cohorts.mixture(study.tastes.visits(study.taste_visits))
    return matrices.shares(mixture @ cohorts.elsewhere).toarray()[0]


def repertoire(study: Study) -> pl.DataFrame:
    shares = _repertoire(study)
    tag_ids = study.strongest(shares, MOST_TAGS)
    return _named(study, tag_ids).with_columns(share=_rounded(shares, tag_ids))


def gap(study: Study) -> pl.DataFrame:
    missing = _gap(study)
    tag_ids = study.strongest(missing * _distinctness(study), MOST_GAPS)
    return _named(study, tag_ids).with_columns(
        elsewhere=_rounded(elsewhere(study), tag_ids),
        repertoire=_rounded(_repertoire(study), tag_ids),
        gap=_rounded(missing, tag_ids),
    )


def suggestions(study: Study) -> pl.DataFrame:
    """Tracks that other stations play and this one never has, one for each artist.

    They are chosen by their tags and airplay, never by any listener's history. Each pick uses up
    part of the gap, so that the list covers all of it.
    """
    catalogue, distinctness = study.catalogue, _distinctness(study)
    missing = _gap(study) * distinctness
    ours = (pl.col("station_id") == study.station.id).any()
    aired = (
        catalogue.content.station_tracks.group_by("track_id")
        .agg(pl.sum("plays"), stations=pl.len(), ours=ours)
        .filter(~pl.col("ours"))
        .sort("track_id")
    )
    track_ids = aired["track_id"].to_numpy()
    profiles = catalogue.track_profiles(track_ids)
    standing = np.log1p(aired["plays"].to_numpy()) * (profiles @ distinctness)
    artists = catalogue.artist_of[track_ids]
    picks: list[int] = []
    reasons = []
    while len(picks) < MOST_SUGGESTIONS and (scores := profiles @ missing * standing).any():
        best = int(scores.argmax())
        filled = profiles[[best]].toarray()[0]
        picks.append(best)
        reasons.append(catalogue.tag_names[int((filled * missing).argmax())])
        missing = missing * (1 - filled / filled.max() / 4)
        standing[artists == artists[best]] = 0
    chosen = aired[picks].with_columns(tag=pl.Series(reasons, dtype=pl.String))
    names = airplay.track_names(study.connection, chosen["track_id"])
    named = chosen.join(names, on="track_id", maintain_order="left")
    return named.select("artist", "title", "tag", "stations", "plays")


def segments(study: Study) -> pl.DataFrame:
    """Groups of everybody who has ever listened, whatever the period."""
    cohorts = study.tastes.cohorts
    rows = []
    if len(cohorts.sizes):
        segment = cohorts.segments()
        for number in range(segment.max() + 1):
            sizes = cohorts.sizes * (segment == number)
            top = study.top_tags(sizes @ cohorts.overall / sizes.sum())
            name = " and ".join(each["tag"] for each in top[:2])
            rows.append((name, float(sizes.sum() / cohorts.sizes.sum()), top))
    schema = {"segment": pl.String, "audience_share": pl.Float64, "tags": TAGS}
    found = pl.DataFrame(rows, schema, orient="row").filter(pl.col("segment") != "")
    return found.sort("audience_share", descending=True, maintain_order=True).with_columns(
        pl.col("audience_share").round(2)
    )


def shared(study: Study) -> pl.DataFrame:
    """Other stations that these listeners have ever heard, counted in whole fives."""
    connection, ours = study.connection, study.listener_ids.filter(study.listener_ids > 0)
    common = (
        store.stations_heard(connection, ours, study.closed)
        .with_columns(pl.col("listeners") // FEWEST_LISTENERS * FEWEST_LISTENERS)
        .filter(pl.col("listeners") > 0, pl.col("station_id") != study.station.id)
        .sort("listeners", "station_id", descending=[True, False])
        .head(MOST_SHARED)
    )
    share = pl.col("listeners") / len(ours)
    usual = pl.col("audience") / store.listener_count(connection)
    sizes = store.audience_sizes(connection, common["station_id"], study.closed)
    return (
        common.join(sizes, "station_id")
        .join(study.catalogue.stations, left_on="station_id", right_on="id")
        .select(
            pl.col("key").alias("station"),
            "name",
            "listeners",
            audience_share=share.round(2),
            lift=(share / usual).round(1),
        )
        .sort("listeners", "lift", "station", descending=[True, True, False])
    )


def _repertoire(study: Study) -> Array:
    return study.catalogue.station_tags[[study.position]].toarray()[0]


def _gap(study: Study) -> Array:
    """Nothing is known to be missing from a repertoire that is itself unknown."""
    outside, played = elsewhere(study), _repertoire(study)
    return (outside - played) * (outside >= LEAST_GAP_RATIO * played) * played.any()


def _distinctness(study: Study) -> Array:
    """Favours tags that this audience seeks out over those that everybody hears a little of."""
    network, outside = study.tastes.network, elsewhere(study)
    lift = outside > 0 if network is None else matrices.ratio(outside, network)
    return np.minimum(lift, MOST_LIFT) ** 2.0


def _named(study: Study, tag_ids: list[int]) -> pl.DataFrame:
    return pl.Series("tag", [study.catalogue.tag_names[t] for t in tag_ids], pl.String).to_frame()


def _rounded(shares: Array, tag_ids: list[int]) -> pl.Series:
    return pl.Series(shares[tag_ids], dtype=pl.Float64).round(3)
