"""How much one listener may sway what others are offered."""

import numpy as np

from graph.histories import Edges
from profiles.decay import DAY
from profiles.matrices import Array

SETTLED_AFTER = 7 * DAY
LOYALIST = 0.1
"""The trust in somebody who hears one station only, once they have come back for a week."""


def breadth(stations: Edges) -> Array:
    """How many stations each listener has heard or praised, and not turned away from."""
    return stations.sums(stations.confidence > 0)


def trust(stations: Edges) -> Array:
    """From 0 to 1 for each listener. A fresh account that hears one station has none."""
    span = np.zeros(stations.shape[0])
    np.maximum.at(span, stations.owners, stations["last_time"] - stations["first_time"])
    return np.where(breadth(stations) > 1, 1.0, LOYALIST * (span >= SETTLED_AFTER))
