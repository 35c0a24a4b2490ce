import numpy as np
import pytest
import torch

from graph import modelfiles
from profiles.audio import fitting, sizes
from profiles.audio.network import Network, pooled

TINY = sizes.Size((8, 8, 8, 8), 16, 32, 1e-2, 100)


def clips(count, seed):
    """Even ones pulse in the bass, odd ones in the treble; the first is shorter than an excerpt."""
    random, made = np.random.default_rng(seed), []
    for number in range(count):
        clip = random.integers(140, 160, (18 + 7 * number, 128))
        clip[::4, slice(90, 110) if number % 2 else slice(10, 30)] += 60
        made.append(clip.astype(np.uint8))
    return made


@pytest.fixture(scope="module")
def model():
    # Targets of any length: popularity must drop out.
    targets = np.array([[0.1, 0, 0], [0, 7, 0]] * 6, dtype=np.float32)
    return fitting.fit(clips(12, 0), targets, TINY)


def test_it_predicts_unit_factors_for_unseen_clips(model):
    factors = model.predict(clips(8, 1)).factors
    assert np.linalg.norm(factors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (factors[::2, 0] > 0.9).all() and (factors[1::2, 1] > 0.9).all()


def test_the_dense_layers_learn_without_the_readout(model, monkeypatch):
    monkeypatch.setattr(fitting, "READOUT_WEIGHT", 0)
    assert model.predict(clips(8, 1)).factors.argmax(axis=1).tolist() == [0, 1] * 4


def test_saved_weights_are_plain_arrays_and_give_the_same_answers(model, tmp_path):
    modelfiles.save(tmp_path, {}, model.arrays())
    restored = fitting.AudioModel.restored(TINY, modelfiles.load(tmp_path).arrays)
    for before, after in zip(
        model.predict(clips(3, 2)), restored.predict(clips(3, 2)), strict=True
    ):
        assert after == pytest.approx(before, abs=1e-4)
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".npy", ".json"}


def test_pooling_is_mean_max_and_l2():
    found = pooled(torch.tensor([[[0.0, 0, 6, 8]]]))
    assert found.flatten().tolist() == pytest.approx([3.5, 8, 5])


def test_the_papers_size():
    network = Network(sizes.SIZES["paper"], 40).eval()
    factors, layers = network(torch.zeros(1, 128, 599))
    assert [layer.shape[1:] for layer in layers] == [(256, 600), (256, 151), (512, 76), (512, 39)]
    dense = [part.weight.shape for part in network.dense if isinstance(part, torch.nn.Linear)]
    assert dense == [(2048, 1536), (2048, 2048), (40, 2048)]
    assert factors.shape == (1, 40)
