import numpy as np
import pytest
from scipy.stats import ortho_group

from graph.tracks import by_sound
from profiles.audio.similarity import unit
from profiles.matrices import Matrix


@pytest.mark.parametrize("seed", [0, 1])
def test_predictions_follow_the_graphs_axes_however_they_turn(seed):
    sounds = unit(np.random.default_rng(0).normal(size=(50, 4)))
    true = (sounds @ ortho_group.rvs(4, random_state=seed)).astype(np.float32)
    graph_factors = np.vstack([np.zeros((1, 4), np.float32), 0.3 * true[:40]])
    filled, predicted = by_sound.completed(graph_factors, [(np.arange(1, 51), sounds)])
    assert (filled[:41] == graph_factors).all() and predicted.tolist() == list(range(41, 51))
    assert filled[41:] == pytest.approx(by_sound.TRUST * true[40:], abs=0.01)


def test_sounds_stay_out_of_axes_that_they_cannot_be_matched_to():
    sounds = unit(np.random.default_rng(0).normal(size=(30, 64)))
    graph_factors = np.zeros((2, 64), np.float32)
    assert (
        by_sound.completed(graph_factors, [(np.arange(2, 32), sounds)])
        .factors[2:]
        .any(axis=1)
        .all()
    )
    graph_factors[1, 0] = 1
    assert not by_sound.completed(graph_factors, [(np.arange(2, 32), sounds)]).factors[2:].any()


def test_played_tracks_teach_else_tagged_ones_else_none():
    tagged = np.eye(2)[np.arange(40) % 2] * (np.arange(40) >= 15)[:, None]
    artists, graph_factors = np.arange(40), np.zeros((40, 64))
    graph_factors[:19, 0] = 0.5
    examples = by_sound.training_examples(graph_factors, Matrix(tagged), artists)
    assert (examples.from_plays, examples.places.tolist()) == (False, list(range(15, 40)))
    # Every artist has one track, so their axes tie, and one pair's cosine is a matter of chance.
    cosines, apart = examples.targets @ examples.targets.T, np.subtract.outer(*[np.arange(25)] * 2)
    assert cosines[(apart % 2 == 0) & (apart != 0)].mean() > 0.35
    assert cosines[apart % 2 == 1].mean() == pytest.approx(0, abs=0.01)
    assert by_sound.training_examples(graph_factors, Matrix(0 * tagged), artists) is None
    graph_factors[19, 0] = 0.5
    examples = by_sound.training_examples(graph_factors, Matrix(tagged), artists)
    assert (examples.from_plays, examples.places.tolist()) == (True, list(range(20)))
    assert np.linalg.norm(examples.targets, axis=1) == pytest.approx(1, abs=1e-5)
