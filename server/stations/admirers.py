"""Which listeners would like a station or a track. For admins: it names listeners."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from graph.errors import NotFoundError
from graph.histories import Histories
from graph.stations import admirers
from graph.stations.scorers.base import Query
from graph.store import reader
from profiles.matrices import Array
from server.core import clock, serving
from server.core.home import Home
from server.stations import recommending

SHORTLIST = 2_000
"""Only this many of the listeners nearest to a station get their whole list worked out."""


def of_station(home: Home, station: str, n: int) -> pl.DataFrame:
    """`listener` and `score`, best first, among those who have not heard it."""
    model, catalogue = serving.state(home)
    position = catalogue.position(station)
    nearest = _best(
        recommending.audiences(home, catalogue),
        max(SHORTLIST, 2 * n),
        lambda histories: admirers.rough_scores(model, histories, position),
        -np.inf,
    )
    return _best(
        recommending.audiences(home, catalogue, nearest["listener"]),
        n,
        lambda own: admirers.of_station(model, Query(own, clock.now()), position),
    )


def of_track(home: Home, artist: str, title: str, n: int) -> pl.DataFrame:
    """A title that is not known is judged by its artist."""
    catalogue = serving.catalogue(home)
    with home.database.reading() as connection:
        tracks = reader.tracks_named(connection, [(artist, title)])
    if not tracks or tracks[0] >= catalogue.track_count:
        raise NotFoundError(f"Nothing is known about {artist!r}.")
    everyone = recommending.audiences(home, catalogue)
    return _best(everyone, n, lambda own: admirers.of_track(Query(own, clock.now()), tracks[0]))


def _best(
    audiences: Iterable[tuple[pl.Series, Histories]],
    n: int,
    score: Callable[[Histories], Array],
    above: float = 0,
) -> pl.DataFrame:
    frames = [pl.DataFrame(schema={"listener": pl.String, "score": pl.Float64})]
    for keys, histories in audiences:
        scores = pl.DataFrame({"listener": keys, "score": score(histories).astype(np.float64)})
        frames.append(scores.filter(pl.col("score") > above))
    return pl.concat(frames).sort("score", "listener", descending=[True, False]).head(n)
