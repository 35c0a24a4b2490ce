"""What follows from the network's view of some tracks: neighbours, tags, misfits and a map."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from profiles import kernels, matrices
from profiles.matrices import Array, Matrix

LEAST_TAGGED = 3
LEAST_COSINE = 0.5
NEAR_BEST = 0.85
"""A second tag is suggested if it fits this well, against the first."""
LEAST_PLAYLIST = 6
COMPANIONS = 3
MOST_COMPARED = 2_000
MISFIT = 1.5
"""Times the playlist's usual distance from a track to its companions."""
ALIEN = 1.8
"""The same, within a whole library. The factors predicted for such a track mean nothing."""
MOST_MAPPED = 2_000
AFFINITY = 2.0
PLAYS_TO_TRUST = 20


class Features(NamedTuple):
    """A row for each track."""

    factors: Array
    """Of length 1."""
    peak: Array
    """How far each filter of the first layer was ever excited."""
    steady: Array
    """The same filters, on average."""
    style: Array
    """The last layer's filters, on average."""

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> "Features":
        return cls(*(arrays[name] for name in cls._fields))

    def rows(self, places: Array) -> "Features":
        return Features(*(part[places] for part in self))


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return matrices.ratio(vectors, lengths).astype(np.float32)


def squared_distances(rows: Array, columns: Array) -> Array:
    lengths = np.square(rows).sum(axis=1)[:, None] + np.square(columns).sum(axis=1)
    return np.maximum(lengths - 2 * rows @ columns.T, 0)


def tag_sounds(factors: Array, tagged: Matrix, least: int = LEAST_TAGGED) -> Array:
    """Each tag's direction, from tracks x tags; zeros if fewer than `least` tracks carry it."""
    return unit(tagged.T @ factors) * (matrices.binary(tagged).sum(axis=0) >= least)[:, None]


def suggested_tags(factors: Array, sounds: Array, carried: Array, most: int) -> dict[int, float]:
    """For one track, tags beside those `carried` with their cosines, the best first."""
    cosines = sounds @ factors
    fitting = cosines >= max(LEAST_COSINE, NEAR_BEST * cosines.max(initial=0))
    fitting[carried] = False
    best = sorted(np.flatnonzero(fitting).tolist(), key=lambda tag: -cosines[tag])
    return {tag: float(cosines[tag]) for tag in best[:most]}


def textures(features: Features) -> Array:
    """The factors, and the filters on a common scale. Factors alone would miss most misfits:
    asked about speech, the network can only answer with some kind of music."""
    filters = np.sqrt(np.hstack([features.peak, features.steady, features.style]))
    spread = filters.std(axis=0) * filters.shape[1] ** 0.5
    return np.hstack([features.factors, matrices.ratio(filters - filters.mean(axis=0), spread)])


def outlier_scores(playlist: Array) -> Array:
    """From `textures`: each track's distance to its nearest few, over the median of that.

    So a playlist may hold several kinds of music. One too short to judge gets ones.
    """
    if len(playlist) < LEAST_PLAYLIST:
        return np.ones(len(playlist))
    compared = np.random.default_rng(0).permutation(len(playlist))[:MOST_COMPARED]
    places, apart = np.arange(len(playlist)), np.zeros(len(playlist))
    for run in kernels.blocks(len(playlist), len(compared)):
        distances = squared_distances(playlist[run], playlist[compared])
        distances[places[run, None] == compared] = np.inf
        apart[run] = np.sqrt(np.partition(distances, COMPANIONS)[:, :COMPANIONS]).mean(axis=1)
    return apart / max(np.median(apart), 1e-3)


def mapped(count: int) -> Array:
    """The tracks that shape the map."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_MAPPED])


def layout(factors: Array) -> Array:
    """t-SNE, in the unit square. Any track beyond those `mapped` lies on its nearest one."""
    from sklearn.manifold import TSNE

    shaping = mapped(len(factors))
    perplexity = min(30, (len(shaping) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=500, random_state=0)
    points = tsne.fit_transform(factors[shaping])
    points = matrices.ratio(points - points.min(axis=0), np.ptp(points, axis=0))
    runs = kernels.blocks(len(factors), len(shaping))
    nearest = np.concatenate([(factors[run] @ factors[shaping].T).argmax(axis=1) for run in runs])
    nearest[shaping] = np.arange(len(shaping))
    return points[nearest]


def agreement(predicted: Array, wanted: Array) -> float:
    """How often a prediction is nearer its own track's factors than another's. Chance is 0.5."""
    cosines = predicted @ unit(wanted).T
    wins = np.sign(cosines.diagonal()[:, None] - cosines).sum()
    return float(0.5 + wins / (2 * len(cosines) * (len(cosines) - 1)))


def affinity(factors: Array, plays: Array) -> Array:
    """Odds above 1 for a track that sounds more like what is played than like the library at large.

    They stay near 1 while plays are few, or if all kinds are played in proportion.
    """
    lead = (plays - plays.mean()).astype(np.float32) @ factors / (plays.sum() + PLAYS_TO_TRUST)
    return np.exp(AFFINITY * (factors @ lead - factors.mean(axis=0) @ lead))
