"""What somebody would run in place of `skywave train`: a random search over implicit's ALS.

python -m benchmarks.speed.peer_search LISTENS TRIALS
"""

import sys

import numpy as np
import polars as pl
from implicit.evaluation import ndcg_at_k, train_test_split
from scipy import sparse

from benchmarks.quality import fitted_als, interactions

TRIALS = 20
LISTENERS_SCORED = 2_000
"""As many as Skywave validates on."""


def search(listens: pl.DataFrame, trials: int) -> None:
    matrix = interactions(listens.drop_nulls("station"))[0]
    train, held = train_test_split(matrix, 0.8, random_state=0)
    random = np.random.default_rng(0)
    scored = random.permutation(held.shape[0]) < LISTENERS_SCORED
    held = sparse.csr_matrix(sparse.diags(scored.astype(np.float32)) @ held)
    results = []
    for trial in range(trials):
        settings = (64, 32, 128)[trial % 3], 10 ** random.uniform(0, 2.3), random.uniform(1, 30)
        model = fitted_als(train, *settings)
        results.append((ndcg_at_k(model, train, held, K=10, show_progress=False), settings))
    if trials == TRIALS:
        fitted_als(matrix, *max(results)[1])


if __name__ == "__main__":
    search(pl.read_csv(sys.argv[1]), int(sys.argv[2]))
