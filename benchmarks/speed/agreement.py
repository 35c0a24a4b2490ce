"""How often the served list is the one that scoring every station exactly would give."""

from collections.abc import Iterator

import numpy as np

from benchmarks.speed.datasets import Dataset
from benchmarks.speed.figures import Row
from graph.histories import Histories
from graph.stations import ranking
from graph.stations.model import FUSION
from graph.stations.request import Request
from graph.stations.scorers.base import Query
from graph.stations.scoring import ExactScores, RawScores
from graph.store import reader
from server.core import serving

LISTENERS = 2_000
MODES = "mixed", "new", "cold"


def top_ten(data: Dataset, rounds: int) -> Iterator[Row]:
    home = data.trained()
    state = serving.state(home)
    with home.database.reading() as connection:
        everyone = reader.listeners(connection)["id"].to_numpy()
        ids = np.random.default_rng(0).permutation(everyone)[:LISTENERS]
        histories = Histories.of(state.catalogue, ids, reader.listener_edges(connection, ids))
        query = Query(histories, reader.newest_time(connection))
    shares = []
    for mode in MODES:
        served, exact = (
            ranking.rank(state.model, FUSION, query, Request(10, mode), scoring).stations
            for scoring in (RawScores, ExactScores)
        )
        shares.append(f"{(served == exact).all(axis=1).mean():.2%}")
    yield Row(f"Top ten as if exact ({', '.join(MODES)})", ", ".join(shares))
