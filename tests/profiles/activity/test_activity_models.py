import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from profiles.activity import linear, models
from profiles.activity.bins import Activity
from profiles.activity.features import Cases
from profiles.decay import HOUR, MINUTE

seeds = st.integers(0, 2**32 - 1)


def activity_of(flags):
    rows, hours = np.nonzero(flags)
    return Activity.binned(rows, hours * HOUR, hours * HOUR, (0, flags.shape[1] * HOUR))


def habits(listeners=48, days=12, seed=0):
    """Listener n listens at n o'clock on most days, and seldom otherwise."""
    own = np.arange(days * 24) % 24 == np.arange(listeners)[:, None] % 24
    return np.random.default_rng(seed).random(own.shape) < np.where(own, 0.9, 0.005)


def test_a_listen_marks_every_hour_that_it_touches():
    spans = [(0, 10, 10), (0, 20, 30), (1, 50, 130), (2, 60, 120), (3, -90, 5), (4, 230, 900)]
    spans += [(5, -90, -30), (5, 240, 240)]
    rows, starts, ends = np.array(spans).T
    activity = Activity.binned(rows, starts * MINUTE, ends * MINUTE, (0, 4 * HOUR))
    marked = [np.flatnonzero(row).tolist() for row in activity.listened.toarray()]
    assert marked == [[0], [0, 1, 2], [1], [0], [3], []]
    assert activity.crowds.toarray().tolist() == [[3, 2, 1, 1]]


@given(seeds, st.integers(1, 199), st.integers(0, 400))
def test_features_know_nothing_from_the_origin_on(seed, origin, lead):
    flags = np.random.default_rng(seed).random((3, 200)) < 0.2
    flags[:, 0] = True
    changed = flags ^ (np.arange(200) >= origin)
    asked = np.array([origin]), np.array([origin + lead])
    one, other = (Cases(activity_of(each), *asked).features for each in (flags, changed))
    assert np.isfinite(one).all()
    np.testing.assert_array_equal(one, other)


@given(seeds)
def test_the_rows_values_average_to_the_pooled_auc(seed):
    random = np.random.default_rng(seed)
    scores, outcomes = random.integers(0, 5, (6, 9)), random.random((6, 9)) < 0.3
    outcomes[0, :2] = True, False
    expected = roc_auc_score(outcomes.ravel(), scores.ravel())
    assert models.auc_by_row(scores, outcomes).mean() == pytest.approx(expected)


def test_their_spread_is_that_of_resampling_whole_listeners():
    random = np.random.default_rng(1)
    outcomes = random.random((150, 40)) < 0.2
    scores = random.normal(outcomes * 0.8, 0.3) + random.normal(size=(150, 1))
    draws = random.integers(0, 150, (300, 150))
    resampled = [models.auc_by_row(scores[rows], outcomes[rows]).mean() for rows in draws]
    error = models.auc_by_row(scores, outcomes).std() / 150**0.5
    assert error == pytest.approx(np.std(resampled), rel=0.12)


def test_the_linear_fit_agrees_with_scikit_learn_and_is_calibrated():
    activity = activity_of(habits(200))
    cases = Cases.hour_by_hour(activity, linear.first_learned(activity), linear.STEP)
    table, outcomes, weights = linear.examples(cases, 0)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-9)
    peer.fit(table.astype(float), outcomes, weights)
    fitted = linear.fit(activity)
    np.testing.assert_allclose(fitted, [*peer.coef_[0], *peer.intercept_], atol=0.02)
    predicted = linear.chances(fitted, cases)[cases.known].mean()
    assert predicted == pytest.approx(cases.outcomes[cases.known].mean(), rel=0.02)


def test_the_baselines_by_hand():
    flags = np.zeros((1, 8 * 24), dtype=bool)
    flags[0, [9, 33, 57, 7 * 24 + 9]] = True
    comparison = models.Comparison(activity_of(flags), 7 * 24, 0)
    assert np.flatnonzero(comparison.chances("persistence")[0]).tolist() == [10]
    assert comparison.chances("hour-of-day")[0, 9] == pytest.approx(3 / 7)
    assert comparison.chances("hour-of-week")[0, 9] == pytest.approx((1 + 4 * 3 / 7) / 5)


def test_every_model_but_persistence_finds_planted_habits():
    comparison = models.Comparison(activity_of(habits()), 10 * 24, 0)
    found = {
        name: roc_auc_score(comparison.hidden.outcomes.ravel(), comparison.chances(name).ravel())
        for name in models.MODELS
    }
    assert found.pop("persistence") < 0.55
    assert min(found.values()) > 0.88, found


def test_slots_are_free_and_do_not_overlap():
    audience = np.array([0, 5, 9, 8, 1, 0, 7, 7, 3, 0, 0.0])
    free = np.arange(11) != 6
    assert linear.best_slots(audience, free, 2, 3) == [(2, 8.5), (7, 5.0), (0, 2.5)]
    assert linear.best_slots(audience, free, 7, 3) == []
