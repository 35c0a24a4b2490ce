"""The track model, and the space of tracks that it spans, as a process holds them in memory."""

from dataclasses import replace

import numpy as np

from graph.store import revisions, sequences
from graph.tracks import by_sound
from graph.tracks.space import Space
from graph.tracks.trained import TrackModel
from profiles.audio.similarity import ALIEN
from profiles.matrices import Array
from server.core import models, serving
from server.core.home import Home
from server.options import Option

FORGOTTEN = Option("last_erasure_forgotten", 0)
"""The count of erasures when the last whole training began."""
_UNTRAINED = TrackModel()


def load(home: Home) -> TrackModel:
    return models.TRACKS.load(home) or _UNTRAINED


def space(home: Home) -> Space:
    """Tracks that have no factors from the graph get them from their sound, where it is known."""
    stored = revisions.latest(home.database)
    catalogue, library = serving.state(home, stored).catalogue, {"library": stored.get("library")}
    trained = {
        "tracks": models.TRACKS.revision(home),
        "sound": models.SOUND_LIBRARY.revisions(home),
    }

    def in_libraries() -> Array:
        with home.database.reading() as connection:
            return sequences.library_tracks(connection)

    def with_sound() -> by_sound.Completed:
        found = (each.load(home) for each in models.SOUND_LIBRARY.members(home))
        predictions = [_predictions(saved.arrays) for saved in found if saved]
        return by_sound.completed(load(home).factors, predictions)

    def build() -> Space:
        factors, predicted = home.cache.get(("track factors",), trained, with_sound)
        owned = home.cache.get(("library tracks",), library, in_libraries)
        return replace(load(home).space(catalogue, owned), factors=factors, by_sound=predicted)

    return home.cache.get(("track space",), {**trained, **library, "catalogue": catalogue}, build)


def _predictions(arrays: dict[str, Array]) -> tuple[Array, Array]:
    inliers = arrays["strangeness"] < ALIEN
    return arrays["track_ids"][inliers], arrays["factors"][inliers]


def artists_of(home: Home, track_ids: Array) -> Array:
    """Each is read once, as a track keeps its artist: a merge moves spellings to another track."""
    held = home.cache.peek(key := ("artists of tracks",))
    size = max(int(track_ids.max(initial=0)) + 1, 0 if held is None else len(held))
    artist_of = home.cache.get(
        key,
        {"size": size},
        lambda: np.zeros(size, np.int32),
        lambda known, _: np.pad(known, (0, max(size - len(known), 0))),
    )
    if len(unread := track_ids[artist_of[track_ids] == 0]):
        with home.database.reading() as connection:
            artist_of[unread] = sequences.artists_of(connection, unread)
    return artist_of[track_ids]
