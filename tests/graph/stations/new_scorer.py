"""Adds a scorer as the manual says, trains a home in the given folder, and prints the result."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from graph.stations.scorers import SCORERS
from graph.stations.scorers.base import Scorer
from graph.store.writer import write


class Chain(Scorer):
    """The share of the listener's stations that are in this chain.

    A chain's stations have keys that begin alike.
    """

    def fit(self, snapshot):
        chains = np.array([key.split("-")[0] for key in snapshot.catalogue.keys])
        return {"together": (chains[:, None] == chains).astype(np.float32)}

    def score(self, state, query):
        heard = query.histories.visits.toarray().astype(np.float32)
        return heard @ state["together"] / heard.sum(axis=1, keepdims=True).clip(1)


def main(folder):
    SCORERS["chain"] = Chain()

    from server.core.home import Home
    from server.lab import reports, training
    from server.settings import Settings
    from tests.networks import items

    # Each listener hears four stations of a chain, and strays enough to blur who hears what.
    home, random = Home(Settings(home=folder, database_url=None)), np.random.default_rng(0)
    keys = np.array([[f"{chain}-{n}" for n in range(7)] for chain in range(60)])
    listens = [
        {"listener": f"{chain}-{n}", "station": str(key)}
        for chain, own in enumerate(keys)
        for n in range(4)
        for key in (*random.choice(own, 4, replace=False), *random.choice(keys.ravel(), 4))
    ]
    write(home.database, "listens", listens)
    seen = {
        "weight": training.train(home).learned.unheard["chain"].weight,
        "description": reports.describe_station_model("chain"),
        "items": [asdict(item) for item in items(home, "7-1", mode="new", n=3)],
    }
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
