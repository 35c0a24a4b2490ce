"""How much of what stations play, and of what listeners hear, has tags."""

from typing import NamedTuple

import numpy as np

from graph.catalogue import Catalogue
from graph.histories import Histories
from profiles import matrices
from profiles.matrices import Array, Matrix
from profiles.tags import is_tagged


class Shares(NamedTuple):
    """For each station or listener. What is left of 1 has no tags at all."""

    tagged: Array
    inferred: Array


def _of_tracks(catalogue: Catalogue) -> Array:
    """For each track, whether it is tagged and whether it is inferred."""
    kinds = catalogue.artist_tags, catalogue.inferred_artist_tags
    return np.column_stack([is_tagged(tags)[catalogue.artist_of] for tags in kinds]).astype("f4")


def _of_stations(catalogue: Catalogue) -> Array:
    known = is_tagged(catalogue.known_tags)
    guessed = is_tagged(catalogue.inferred_station_tags) | is_tagged(catalogue.station_tags)
    return np.column_stack([known, guessed & ~known]).astype("f4")


def of_stations(catalogue: Catalogue) -> Shares:
    """Shares of airtime. A station that logs no plays counts whole, by its own profile."""
    airtime = catalogue.repertoire @ catalogue.derived(_of_tracks)
    own = catalogue.derived(_of_stations)
    return Shares(*np.where(catalogue.plays[:, None] > 0, airtime, own).T)


def of_listeners(histories: Histories) -> Shares:
    """Shares of the stations and tracks that make up each listener's taste."""
    catalogue = histories.catalogue
    tastes: list[tuple[Matrix, Array]] = [
        (histories.station_taste, catalogue.derived(_of_stations)),
        (histories.track_taste, catalogue.derived(_of_tracks)),
    ]
    covered = np.sum([taste @ kinds for taste, kinds in tastes], axis=0)
    whole = np.sum([taste.sum(axis=1) for taste, _ in tastes], axis=0)
    return Shares(*matrices.ratio(covered, whole[:, None]).T)
