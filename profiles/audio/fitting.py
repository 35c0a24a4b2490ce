"""Trains the network to predict unit factors from spectrograms, and runs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from profiles.audio.network import Network, best_device, pooled
from profiles.audio.similarity import Features, squared_distances, unit
from profiles.audio.sizes import Size
from profiles.audio.spectrogram import BANDS
from profiles.matrices import Array

READOUT_PENALTY = 0.3
BATCH = 32
STEPS_FOR_A_TRACK = 6
LEAST_STEPS = 100
WEIGHT_DECAY = 0.05
MOST_ANCHORS = 2_000
MOST_SHIFT = 4
"""Bands, by which an excerpt is transposed."""
TONE = 0.3, 0.15, 0.15, 0.15, 0.15
"""The spread of a random equaliser's cosines, the flat one first."""
MIXUP = 0.4
READOUT_WEIGHT = 2


class Readout(NamedTuple):
    """A second opinion beside the dense layers, which need more tracks to generalise than a
    station has: kernel ridge regression from every pooled filter."""

    mean: Array
    scale: Array
    anchors: Array
    weights: Array

    @classmethod
    def fit(cls, features: Array, targets: Array, emphasis: Array) -> "Readout":
        mean, scale = features.mean(axis=0), (features.std(axis=0) + 1e-3) * features[0].size ** 0.5
        anchors = (features - mean) / scale
        penalty = np.diag(READOUT_PENALTY * emphasis.mean() / emphasis)
        weights = np.linalg.solve(_kernel(anchors, anchors) + penalty, targets)
        return cls(mean, scale, anchors, weights.astype(np.float32))

    def predict(self, features: Array) -> Array:
        return _kernel((features - self.mean) / self.scale, self.anchors) @ self.weights


def _kernel(rows: Array, columns: Array) -> Array:
    return np.exp(-0.5 * squared_distances(rows, columns))


@dataclass(frozen=True)
class AudioModel:
    network: Network
    levels: Array
    """The training clips' mean in each band, then their spread."""
    readout: Readout

    def predict(self, spectrograms: Iterable[Array]) -> Features:
        direct, layers = _run(self.network, self.levels, spectrograms)
        factors = unit(direct + READOUT_WEIGHT * unit(self.readout.predict(_flat(layers))))
        first, last = layers[0], layers[-1]
        return Features(factors, peak=first[:, 1], steady=first[:, 0], style=last[:, 0])

    def arrays(self) -> dict[str, Any]:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return weights | {"levels": self.levels} | self.readout._asdict()

    @classmethod
    def restored(cls, size: Size, arrays: Mapping[str, Any]) -> "AudioModel":
        readout = Readout(*(arrays[name] for name in Readout._fields))
        network = Network(size, readout.weights.shape[1])
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return cls(network.to(best_device()).eval(), arrays["levels"], readout)


def fit(
    spectrograms: Sequence[Array],
    targets: Array,
    size: Size,
    seed: int = 0,
    report: Callable[[float], None] = lambda share: None,
) -> AudioModel:
    """Mean squared error against `targets`, scaled to length 1 so that popularity drops out."""
    random, targets, device = np.random.default_rng(seed), unit(targets), best_device()
    anchors = random.permutation(len(targets))[:MOST_ANCHORS]
    sample = np.vstack([spectrograms[at][::8] for at in anchors]).astype(np.float32)
    levels = np.stack([sample.mean(axis=0), np.full(BANDS, sample.std(axis=0).mean() + 1e-3)])
    levels = levels.astype(np.float32)
    # A sound that few tracks have is drawn more often, or the commonest would be every answer.
    crowds = [np.maximum(targets[anchors] @ target, 0).sum() for target in targets]
    emphasis = 1 / np.maximum(np.array(crowds, dtype=np.float64), 1)
    steps = int(np.clip(STEPS_FOR_A_TRACK * len(targets), LEAST_STEPS, size.most_steps))
    draws = random.choice(len(targets), (steps, BATCH), p=emphasis / emphasis.sum())

    torch.manual_seed(seed)
    network = Network(size, targets.shape[1]).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, size.learning_rate, steps)
    for step, drawn in enumerate(draws):
        report(step / steps)
        excerpts = np.stack([_excerpt(spectrograms[at], size.excerpt, random) for at in drawn])
        clips = _scaled(excerpts, levels, device) + _tensor(_equalisers(random), device)
        share = _tensor(random.beta(MIXUP, MIXUP, (BATCH, 1)), device)
        wanted = _tensor(targets[drawn], device)
        predicted, _ = network(clips.lerp(clips.roll(1, 0), share[:, :, None]))
        optimiser.zero_grad()
        (predicted - wanted.lerp(wanted.roll(1, 0), share)).square().sum(1).mean().backward()
        optimiser.step()
        schedule.step()
    _, layers = _run(network.eval(), levels, (spectrograms[at] for at in anchors))
    readout = Readout.fit(_flat(layers), targets[anchors], emphasis[anchors])
    return AudioModel(network, levels, readout)


def _excerpt(spectrogram: Array, frames: int, random: np.random.Generator) -> Array:
    start = random.integers(max(len(spectrogram) - frames, 0) + 1)
    bands = np.arange(BANDS) + random.integers(-MOST_SHIFT, MOST_SHIFT + 1)
    excerpt = spectrogram.take(range(start, start + frames), 0, mode="wrap")
    return excerpt.take(bands, 1, mode="clip")


def _equalisers(random: np.random.Generator) -> Array:
    cosines = np.cos(np.outer(range(len(TONE)), np.linspace(0, np.pi, BANDS)))
    return (random.normal(0, TONE, (BATCH, len(TONE))) @ cosines)[:, :, None]


def _tensor(array: Array, device: torch.device | str) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32, device=device)


def _scaled(clips: Array, levels: Array, device: torch.device | str) -> torch.Tensor:
    mean, spread = _tensor(levels, device)
    return ((_tensor(clips, device) - mean) / spread).transpose(1, 2).contiguous()


@torch.no_grad()
def _run(
    network: Network, levels: Array, spectrograms: Iterable[Array]
) -> tuple[Array, list[Array]]:
    """The network's factors, and each layer's pooled filters. Clips differ in length."""
    device, rows = next(network.parameters()).device, []
    for spectrogram in spectrograms:
        factors, layers = network(_scaled(spectrogram[None], levels, device))
        rows.append([part.cpu().numpy() for part in (factors, *map(pooled, layers))])
    direct, *by_layer = map(np.concatenate, zip(*rows, strict=True))
    return direct, by_layer


def _flat(layers: list[Array]) -> Array:
    return np.hstack([layer.reshape(len(layer), -1) for layer in layers])
