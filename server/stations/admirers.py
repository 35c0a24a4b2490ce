"""Which listeners would like a station or a track. For admins: it names listeners."""

from collections.abc import Callable

import numpy as np
import polars as pl

from graph.catalogue import Catalogue
from graph.errors import NotFoundError
from graph.stations import admirers
from graph.stations.admirers import Sketches
from graph.stations.scorers.base import Query
from graph.store import reader, revisions
from profiles.decay import MINUTE
from profiles.matrices import Array
from server.core import clock, serving
from server.core.home import Home
from server.stations import recommending

SHORTLIST = 2_000
"""Only this many of the listeners nearest to a station or track are read and scored."""
OLDEST_SKETCHES = 15 * MINUTE


def of_station(home: Home, station: str, n: int) -> pl.DataFrame:
    """`listener` and `score`, best first, among those who have not heard it."""
    state = serving.state(home)
    model, catalogue = state.model, state.catalogue
    position = catalogue.position(station)
    return _best(
        home,
        catalogue,
        n,
        lambda sketches: sketches.near_station(model, catalogue, position),
        lambda query: admirers.of_station(model, query, position),
    )


def of_track(home: Home, artist: str, title: str, n: int) -> pl.DataFrame:
    """A title that is not known is judged by its artist."""
    catalogue = serving.catalogue(home)
    with home.database.reading() as connection:
        tracks = reader.tracks_named(connection, [(artist, title)])
    if not tracks or tracks[0] >= catalogue.track_count:
        raise NotFoundError(f"Nothing is known about {artist!r}.")
    return _best(
        home,
        catalogue,
        n,
        lambda sketches: sketches.near_track(catalogue, tracks[0]),
        lambda query: admirers.of_track(query, tracks[0]),
    )


def _best(
    home: Home,
    catalogue: Catalogue,
    n: int,
    rough: Callable[[Sketches], Array],
    exact: Callable[[Query], Array],
) -> pl.DataFrame:
    """Sketches only choose whom to look at. Scores are from histories as they are stored now."""
    with home.database.reading() as connection:
        listeners = reader.listeners(connection)
    if len(listeners) > (most := max(SHORTLIST, 2 * n)):
        sketches = _sketches(home, catalogue)
        nearest = sketches.ids[np.argsort(-rough(sketches), kind="stable")[:most]]
        listeners = listeners.filter(pl.col("id").is_in(nearest))
    frames = [pl.DataFrame(schema={"listener": pl.String, "score": pl.Float64})]
    for keys, histories in recommending.audiences(home, catalogue, listeners["key"]):
        scores = exact(Query(histories, clock.now())).astype(np.float64)
        frames.append(pl.DataFrame({"listener": keys, "score": scores}).filter(scores > 0))
    return pl.concat(frames).sort("score", "listener", descending=[True, False]).head(n)


def _sketches(home: Home, catalogue: Catalogue) -> Sketches:
    stored = revisions.latest(home.database)
    followed = {topic: stored.get(topic) for topic in ("listens", "catalogue")}
    return home.cache.get_or_stale(
        ("sketches",),
        followed | {"age": clock.now() // OLDEST_SKETCHES},
        lambda: Sketches.of(own for _, own in recommending.audiences(home, catalogue)),
        urgent={"age"},
    )
