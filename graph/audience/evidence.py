"""What counts as evidence of taste, for the audience reports and the AutoDJ alike.

Exposure is not taste: what a station plays at its listeners says nothing of them. And tags speak
for a history, a log or a library only if they cover enough of it.
"""

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from graph.histories import Histories
from graph.records import Event
from profiles import matrices, tags
from profiles.matrices import Array, Matrix

LEAST_COVERAGE = tags.LEAST_TAGGED_AIRTIME


def tastes(
    catalogue: Catalogue, station_id: int, listener_ids: list[int], events: pl.DataFrame
) -> tuple[Matrix, Matrix]:
    """Each listener's shares of tags, with and without their choice of this station.

    Both hold what they hear elsewhere and what they like. The choice of a station counts for the
    tags that are put on it, and not for those of what it plays. Boosted and muted tags are left
    out: they are private settings, and have no date.
    """
    ours = listings(catalogue, station_id)
    here = pl.col("station_id").is_in(pl.Series(catalogue.ids[ours]).implode())
    exposed = here & (pl.col("event") <= Event.skip.value)
    unaired = (pl.when(exposed).then(0).otherwise(c).alias(c) for c in ("spelling_id", "track_id"))
    ids = np.array(listener_ids, dtype=np.int64)
    histories = Histories.of_events(catalogue, ids, events.with_columns(unaired))
    stations, tracks = histories.station_taste, histories.track_taste
    away, chosen = (matrices.scale_columns(stations, which) for which in (~ours, ours))
    profiles = catalogue.derived(_station_tags)
    covered = away @ tags.is_tagged(profiles) + tracks @ catalogue.derived(_tagged)
    enough = covered >= LEAST_COVERAGE * (away.sum(axis=1) + tracks.sum(axis=1))
    own = matrices.scale_rows(away @ profiles + catalogue.tags_of(tracks), enough)
    own.eliminate_zeros()
    choice = chosen @ matrices.shares(catalogue.stated_tags)
    return matrices.shares(own + choice), matrices.shares(own)


def listings(catalogue: Catalogue, station_id: int) -> Array:
    """Whether each station is this one, under whatever address."""
    groups, own = catalogue.listing_groups, catalogue.ids == station_id
    return np.isin(groups, groups[own])


def repertoire(catalogue: Catalogue, position: int) -> Array:
    return catalogue.derived(_station_tags)[[position]].toarray()[0]


def repertoire_of(catalogue: Catalogue, position: int, plays: Array) -> Array:
    """The same for some of the station's plays, by track id. Its whole one if too few have tags."""
    plays = plays[plays < catalogue.track_count]
    known = _tagged(catalogue, catalogue.ids[position])[plays].sum()
    if known < max(LEAST_COVERAGE * len(plays), tags.PLAYS_TO_OUTWEIGH):
        return repertoire(catalogue, position)
    aired = matrices.matrix(np.zeros(len(plays)), plays, 1 / len(plays), (1, catalogue.track_count))
    played = catalogue.tags_of(aired, np.array([position]))
    stated = catalogue.stated_tags[[position]]
    return tags.station_profiles(stated, played, np.array([len(plays)]))[0].toarray()[0]


def track_tags(catalogue: Catalogue, position: int, track_ids: Array) -> Matrix:
    """Each track's shares of tags; none where those would be borrowed from other tracks."""
    tagged = _tagged(catalogue, catalogue.ids[position]).take(track_ids, mode="clip")
    profiles = matrices.scale_rows(catalogue.track_profiles(track_ids, position), tagged)
    profiles.eliminate_zeros()
    return profiles


def _tagged(catalogue: Catalogue, station_id: int = 0) -> Array:
    """By track id, 1 if it or its artist has a tag that counts for everybody, or this station."""
    if station_id and station_id not in catalogue.content.own_tags["station_id"]:
        return catalogue.derived(_tagged)
    content, tagged = catalogue.content, np.zeros(catalogue.track_count, dtype=np.float32)
    own = content.own_tags.filter(pl.col("station_id") == station_id)
    tagged[content.track_tags["track_id"].to_numpy()] = tagged[own["track_id"].to_numpy()] = 1
    whole = content.tracks.filter("is_artist")["id"].to_numpy()
    artist_of = catalogue.artist_of
    by_artist = np.isin(artist_of, artist_of[whole[tagged[whole] > 0]])
    tagged[whole] = np.isin(artist_of[whole], artist_of[tagged > 0])
    return np.maximum(tagged, by_artist)


def _station_tags(catalogue: Catalogue) -> Matrix:
    """Each station's shares of tags, without those of what it plays where they cover too little."""
    aired = catalogue.repertoire
    coverage = aired @ catalogue.derived(_tagged)
    for station_id in catalogue.content.own_tags["station_id"].unique():
        position = int(catalogue.positions(np.array([station_id]))[0])
        coverage[position] = (aired[[position]] @ _tagged(catalogue, station_id))[0]
    thin = (tags.is_tagged(aired) & (coverage < LEAST_COVERAGE))[catalogue.stand_ins]
    stated = matrices.shares(catalogue.stated_tags[catalogue.stand_ins])
    return matrices.scale_rows(catalogue.station_tags, ~thin) + matrices.scale_rows(stated, thin)
