import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from graph import edges


@pytest.mark.parametrize("derive", [edges.listener_stations, edges.listener_tracks])
def test_a_long_log_is_derived_in_pieces_to_the_same_edges(derive, monkeypatch):
    random, size = np.random.default_rng(0), 5000
    log = pl.DataFrame(
        {
            "listener_id": random.integers(1, 400, size),
            "station_id": random.integers(3, size=size),
            "track_id": random.integers(3, size=size),
            "event": random.choice(8, size, p=[0.65] + [0.05] * 7),
            "time": 20_000 * random.integers(200, size=size),
            "count": 1,
            "seconds": random.integers(500, size=size).astype(float),
        }
    )
    whole = derive(log)
    assert len(whole) > 500 and whole["listener_id"].is_sorted()
    monkeypatch.setattr(edges, "ROWS_AT_ONCE", 500)
    assert_frame_equal(derive(log.reverse()), whole)
