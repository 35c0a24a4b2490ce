import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profiles.audio import similarity
from profiles.matrices import Matrix


def test_strangeness_is_the_distance_to_three_companions_over_the_median():
    line = np.array([[0.0], [1], [2], [3], [4], [5], [20]])
    # Mean distances: 2 at either end of the run, 4/3 within it, and (15 + 16 + 17) / 3.
    assert similarity.outlier_scores(line) == pytest.approx([1.5, 1, 1, 1, 1, 1.5, 12])
    assert similarity.outlier_scores(line[2:]).tolist() == [1] * 5


@given(st.integers(0, 1000), st.integers(6, 30))
def test_a_playlist_of_two_kinds_has_only_its_true_misfit(seed, each):
    random = np.random.default_rng(seed)
    centres = 5 * random.normal(size=(3, 100))
    playlist = centres[[0] * each + [1] * each + [2]] + random.normal(size=(2 * each + 1, 100))
    assert np.flatnonzero(similarity.outlier_scores(playlist) >= similarity.MISFIT).tolist() == [
        2 * each
    ]


def test_tags_are_suggested_if_they_fit_are_common_enough_and_are_new():
    factors = np.eye(3)[[0, 0, 0, 1, 1, 1, 2]]
    sounds = similarity.tag_sounds(factors, Matrix(factors))

    def suggested(vector, carried=()):
        return similarity.suggested_tags(np.array(vector), sounds, np.array(carried, int), 3)

    assert suggested([0.6, 0.8, 0]) == pytest.approx({1: 0.8})
    assert list(suggested([0.68, 0.73, 0])) == [1, 0]
    assert suggested([0.6, 0.8, 0], carried=[1]) == {}
    assert suggested([0, 0, 1]) == {}


def test_agreement_counts_pairs():
    wanted = np.eye(3)
    assert similarity.agreement(wanted, wanted) == 1
    assert similarity.agreement(np.ones((3, 3)), wanted) == 0.5
    assert similarity.agreement(wanted[[1, 0, 2]], wanted) == 0.5


def test_the_map_keeps_kinds_apart_even_beyond_those_that_shape_it(monkeypatch):
    monkeypatch.setattr(similarity, "MOST_MAPPED", 30)
    kinds = np.arange(45) % 3
    noise = np.random.default_rng(0).normal(0, 0.05, (45, 8))
    points = similarity.layout(similarity.unit(np.eye(8)[kinds] + noise))
    centres = np.array([points[kinds == kind].mean(axis=0) for kind in range(3)])
    assert (similarity.squared_distances(points, centres).argmin(axis=1) == kinds).all()
    assert (points.min(), points.max()) == (0, 1)


def test_affinity_favours_the_sound_that_is_played():
    factors = np.eye(2, dtype="f4")[[0, 0, 1, 1]]
    # 20 plays count half; the played sound leads the library's by a half.
    assert similarity.affinity(factors, np.array([20, 0, 0, 0])) == pytest.approx(
        np.exp([0.5, 0.5, -0.5, -0.5])
    )
    for plays in [0, 0, 0, 0], [9, 0, 9, 0]:
        assert similarity.affinity(factors, np.array(plays)) == pytest.approx(1)
