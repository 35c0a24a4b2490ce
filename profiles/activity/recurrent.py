"""An LSTM or a GRU that reads a listener's features hour by hour. Importing this loads PyTorch."""

import numpy as np
import torch
from torch import nn

from profiles.activity.features import Cases
from profiles.matrices import Array

HIDDEN = 24
HOURS_AT_ONCE = 48
BATCH = 64
PASSES = 3
STEPS = 100, 600
"""The least and the most."""


class Network(nn.Module):
    def __init__(self, cell: str, features: int) -> None:
        super().__init__()
        self.cell = {"lstm": nn.LSTM, "gru": nn.GRU}[cell](features, HIDDEN, batch_first=True)
        self.out = nn.Linear(HIDDEN, 1)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return self.out(self.cell(sequences)[0]).squeeze(-1)


def chances(cell: str, training: Cases, hidden: Cases, seed: int) -> Array:
    """Learns from `training`, and predicts the hours that follow them. Both go hour by hour."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the matrices are too small to share out
    try:
        seen = training.features[training.known]
        centre, spread = seen.mean(axis=0), seen.std(axis=0) + np.float32(0.05)
        inputs = (training.features - centre) / spread
        network = _trained(cell, inputs, training, seed)
        following = np.hstack([inputs[:, -HOURS_AT_ONCE:], (hidden.features - centre) / spread])
        with torch.no_grad():
            logits = torch.cat([network(rows) for rows in torch.from_numpy(following).split(256)])
        return logits[:, -len(hidden.targets) :].sigmoid().numpy()
    finally:
        torch.set_num_threads(threads)


def _trained(cell: str, inputs: Array, training: Cases, seed: int) -> Network:
    rows, hours, features = inputs.shape
    length, random = min(HOURS_AT_ONCE, hours), np.random.default_rng(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(cell, features)
    usual = training.outcomes[training.known].mean()
    nn.init.constant_(network.out.bias, float(np.log(usual / (1 - usual))))
    steps = int(np.clip(PASSES * rows * hours / (BATCH * length), *STEPS))
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=steps)
    for _ in range(steps):
        firsts = random.integers(0, hours - length + 1, (BATCH, 1))
        batch = random.integers(0, rows, (BATCH, 1)), firsts + np.arange(length)
        outcomes, known = (
            torch.from_numpy(flags[batch]).float() for flags in (training.outcomes, training.known)
        )
        logits = network(torch.from_numpy(inputs[batch]))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, outcomes, known).backward()
        optimiser.step()
        schedule.step()
    return network
