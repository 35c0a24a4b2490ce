"""Adaptive profiles: how much each edge says about its listener or station today.

Each owner ages from its own newest event, not from the clock, and blends a recent part, which
follows drift, with a lasting part, which remembers. Edges come sorted by owner, and `starts` has
the place of each owner's first one.
"""

import math

import numpy as np

from profiles.decay import HALF_LIVES
from profiles.kernels import compiled
from profiles.matrices import Array


def rank_order_centroid(count: int) -> list[float]:
    """Weights for things known only by their order of importance (Edwards and Barron, 1994)."""
    return [sum(1 / j for j in range(i, count + 1)) / count for i in range(1, count + 1)]


_FAVOURITE, _LIKE, _LISTEN = rank_order_centroid(3)
FAVOURITE = _FAVOURITE / _LISTEN
LIKE = _LIKE / _LISTEN
"""In listens. A dislike weighs as much as a like, and a skip as much as a listen."""

MOST_RECENT_SHARE = 0.75
HISTORY_IN_UNITS = 20
"""However long a history is, feedback is measured in at least this fraction of it."""
CONFIDENCE_POWER = 0.45
LASTING_IN_CONFIDENCE = 0.1
MOST_CONFIDENCE = 4.0

_RECENT, _STEADY, _LASTING = (float(HALF_LIVES[part]) for part in ("recent", "steady", "lasting"))
LONGEST_AGEING = 3 * _LASTING
"""The lasting part stops fading here, so that no absence erases a taste."""

READINGS = (
    "age",  # from the edge's last listen to its owner's
    *("recent", "steady", "lasting"),  # the stored weights at that age
    "praise",  # likes and favourites, in listens
    "kept",  # from 0 to 1: how far the listens count, given the skips and any dislike
    "taste",  # the adaptive profile: damped listens, leaning to the recent, with likes on top
    "distaste",  # dislikes, and skips beyond the listens, on the scale of taste
    "habit",  # the edge's share of its owner's taste
    "confidence",  # for collaborative filtering: 1 on average, and never far above
    "share",  # the edge's share of its owner's confidence
)
"""What `read` makes of a listener's edge."""


@compiled
def _lasting(weight: float, age: float) -> float:
    return weight * 2 ** (-min(age, LONGEST_AGEING) / _LASTING)


@compiled
def _blend(recent: float, lasting: float, recents: float, lastings: float, session: float) -> float:
    """An edge's weight, given the owner's totals; together they add up to the lasting total.

    `session` is the recent weight that one listening session may leave by chance: the recent part
    gets half of its greatest share at that much evidence.
    """
    share = MOST_RECENT_SHARE / (recents + session)
    return share * recent * lastings + (1 - share * recents) * lasting


@compiled
def feedback_unit(history: float) -> float:
    """What one listen's worth of feedback weighs beside a history of the given total weight."""
    return max(math.log(2), history / HISTORY_IN_UNITS)


@compiled
def repertoires(
    starts: Array, times: Array, recent: Array, lasting: Array, session: float
) -> Array:
    """The weights of stations' tracks."""
    faded, weights = np.empty(len(times)), np.empty(len(times))
    for owner in range(len(starts) - 1):
        edges = range(starts[owner], starts[owner + 1])
        newest = recents = lastings = 0.0
        for edge in edges:
            newest = max(newest, times[edge])
        for edge in edges:
            faded[edge] = recent[edge] * 2 ** ((times[edge] - newest) / _RECENT)
            weights[edge] = _lasting(lasting[edge], newest - times[edge])
            recents, lastings = recents + faded[edge], lastings + weights[edge]
        for edge in edges:
            weights[edge] = _blend(faded[edge], weights[edge], recents, lastings, session)
    return weights


@compiled
def read(starts: Array, stored: Array, session: float) -> Array:
    """`READINGS` x edges, from `profiles.decay.EDGE_COLUMNS` x edges."""
    listens, skips, last_time, undated = stored[0], stored[1], stored[3], stored[4]
    liked, favourite, disliked = stored[10], stored[11], stored[12]
    out = np.zeros((11, stored.shape[1]), dtype=np.float32)
    age, recent, steady, lasting, praise, kept = out[0], out[1], out[2], out[3], out[4], out[5]
    taste, distaste, habit, confidence, share = out[6], out[7], out[8], out[9], out[10]
    for owner in range(len(starts) - 1):
        edges = range(starts[owner], starts[owner + 1])
        newest = recents = lastings = confidences = counted = 0.0
        for edge in edges:
            newest = max(newest, last_time[edge])
        for edge in edges:
            age[edge] = gap = newest - last_time[edge]
            recent[edge] = stored[5, edge] * 2 ** (-gap / _RECENT)
            steady[edge] = stored[6, edge] * 2 ** (-gap / _STEADY)
            lasting[edge] = _lasting(stored[7, edge], gap)
            praise[edge] = LIKE * liked[edge] + FAVOURITE * favourite[edge]
            stayed = listens[edge] + praise[edge]
            if stayed > 0 and not disliked[edge]:
                kept[edge] = stayed / (stayed + skips[edge])
            taste[edge] = math.log1p(lasting[edge] + undated[edge]) * kept[edge]
            amount = steady[edge] + undated[edge] + LASTING_IN_CONFIDENCE * lasting[edge]
            confidence[edge] = amount**CONFIDENCE_POWER * kept[edge]
            recents, lastings = recents + recent[edge] * kept[edge], lastings + taste[edge]
            confidences, counted = confidences + confidence[edge], counted + (confidence[edge] > 0)
        unit, mean = feedback_unit(lastings), confidences / counted if counted else 1.0
        tastes = confidences = 1e-30
        for edge in edges:
            listening = _blend(recent[edge] * kept[edge], taste[edge], recents, lastings, session)
            taste[edge] = listening + unit * praise[edge]
            spare_skips = max(skips[edge] - listens[edge] - praise[edge], 0)
            distaste[edge] = math.log1p(spare_skips) + unit * LIKE * disliked[edge]
            confidence[edge] = min(confidence[edge] / mean + praise[edge] ** 0.5, MOST_CONFIDENCE)
            tastes, confidences = tastes + taste[edge], confidences + confidence[edge]
        for edge in edges:
            habit[edge], share[edge] = taste[edge] / tastes, confidence[edge] / confidences
    return out
