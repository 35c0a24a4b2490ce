import numpy as np
import pytest

from graph.tracks.factors import leading_axes
from profiles.matrices import Matrix


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_the_axes_are_the_exact_ones_and_none_lies_beyond_the_rank(shape):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(shape[0], 3)) * [9, 3, 1]) @ random.normal(size=(3, shape[1]))
    axes = leading_axes(Matrix(rows.astype(np.float32)), 5, rounds=2)
    assert abs(np.linalg.svd(rows).Vh[:3] @ axes[:, :3]) == pytest.approx(np.eye(3), abs=1e-3)
    assert not axes[:, 3:].any()
