"""Station lists beside implicit's ALS, on fixed train and test splits.

    python benchmarks/quality.py DATA

DATA holds `twitch/` and `lastfm/`, each with files to import and a `test.csv.gz`. Skywave is run
through its command line with no settings. ALS gets the best of a grid, chosen on the test part,
which flatters it.
"""

import io
import itertools
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

MODES = {"twitch": ("new", "mixed"), "lastfm": ("new", "cold")}
MODELS = ("popular", "ibrs", "cbrs", "frs", "svd", "edlae", "fusion")
ALS_GRID = list(itertools.product((32, 64, 128), (30, 100, 200), (3, 10, 30)))
"""Factors, regularisation and alpha."""

Lists = dict[str, list[str]]


def skywave(home: str, *arguments: object) -> bytes:
    command = [Path(sys.executable).with_name("skywave"), *map(str, arguments)]
    environment = os.environ | {"SKYWAVE_HOME": home}
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout


def by_listener(rows: pl.DataFrame) -> Lists:
    return dict(rows.group_by("listener").agg("station").rows())


def ndcg(lists: Lists, train: pl.DataFrame, test: pl.DataFrame, mode: str) -> float:
    """At ten, over the listeners with a history and something to find in this mode."""
    test = test.join(train, on="listener", how="semi").unique(["listener", "station"])
    if mode != "mixed":
        test = test.join(
            train, on="station" if mode == "cold" else ["listener", "station"], how="anti"
        )
    gains = [1 / math.log2(place + 2) for place in range(10)]
    figures = [
        sum(
            gain for gain, key in zip(gains, lists.get(listener, []), strict=False) if key in wanted
        )
        / sum(gains[: len(wanted)])
        for listener, wanted in by_listener(test).items()
    ]
    return sum(figures) / len(figures)


def interactions(train: pl.DataFrame) -> tuple[sparse.csr_matrix, pl.Series, pl.Series]:
    """Damped visits with a mean of 1, and the listeners and stations of its rows and columns."""
    visits = pl.sum("count") if "count" in train.columns else pl.len()
    pairs = train.group_by("listener", "station").agg(weight=visits.log1p())
    listeners, stations = (pairs[column].unique().sort() for column in ("listener", "station"))
    places = [keys.search_sorted(pairs[keys.name]).to_numpy() for keys in (listeners, stations)]
    weights = (pairs["weight"] / pairs["weight"].mean()).to_numpy().astype(np.float32)
    return sparse.csr_matrix((weights, tuple(places))), listeners, stations


def fitted_als(
    matrix: sparse.csr_matrix, factors: int, penalty: float, alpha: float
) -> AlternatingLeastSquares:
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, penalty, alpha, random_state=0)
        model.fit(matrix, show_progress=False)
    return model


def best_als(
    train: pl.DataFrame, test: pl.DataFrame, modes: list[str]
) -> dict[str, tuple[float, tuple[int, int, int]]]:
    """For each mode, the best NDCG on the test part and its settings."""
    matrix, listeners, stations = interactions(train)
    best = dict.fromkeys(modes, (0.0, ALS_GRID[0]))
    for settings in ALS_GRID:
        model = fitted_als(matrix, *settings)
        for mode in modes:
            tops = model.recommend(np.arange(len(listeners)), matrix, 10, mode == "new")[0]
            lists = dict(zip(listeners, stations.to_numpy()[tops].tolist(), strict=True))
            best[mode] = max(best[mode], (ndcg(lists, train, test, mode), settings))
    return best


def main(data: Path) -> None:
    print("| Split, mode | implicit ALS |", " | ".join(MODELS), "|")
    print("|---" * (len(MODELS) + 2) + "|")
    for split, modes in MODES.items():
        train, test = (pl.read_csv(data / split / f"{name}.csv.gz") for name in ("listens", "test"))
        als = best_als(train, test, [mode for mode in modes if mode != "cold"])
        with tempfile.TemporaryDirectory() as home:
            files = (path for path in (data / split).glob("*.csv.gz") if path.name != "test.csv.gz")
            skywave(home, "import", *files)
            skywave(home, "train")
            for mode in modes:
                cells = [f"{als[mode][0]:.3f}" if mode in als else "cannot"]
                for model in MODELS:
                    options = "--all", "--mode", mode, "--model", model, "--format", "csv"
                    lists = by_listener(
                        pl.read_csv(io.BytesIO(skywave(home, "recommend", *options)))
                    )
                    cells.append(f"{ndcg(lists, train, test, mode):.3f}")
                print(f"| {split}, {mode} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
