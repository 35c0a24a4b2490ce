"""How long a model takes from one home to another, through a private PostgreSQL on loopback.

python -m benchmarks.sharing [MEGABYTES]...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from graph import modelfiles
from server.core.home import Home
from server.settings import Settings
from server.web.rates import Counters
from tests.postgres import Postgres

COUNTS = 1000


def pass_on(one: Home, other: Home, megabytes: int) -> None:
    array = np.random.default_rng(0).random(megabytes * 250_000, np.float32)
    assert other.mirror
    began = time.perf_counter()
    modelfiles.save(one.models / "sample", {}, {"weights": array})
    saved = time.perf_counter()
    other.mirror.catch_up()
    print(f"{megabytes} MB: saved in {saved - began:.1f} s, fetched in", end=" ")
    print(f"{time.perf_counter() - saved:.1f} s")


def count(home: Home) -> None:
    counters, began = Counters(home), time.perf_counter()
    for number in range(COUNTS):
        counters.incr(str(number % 100), 60)
    each = (time.perf_counter() - began) * 1000 / COUNTS
    print(f"A rate limit's count on {'PostgreSQL' if home.shared else 'SQLite'}: {each:.2f} ms")


def main() -> None:
    with Postgres(durable=True) as server, tempfile.TemporaryDirectory() as folder:
        address = server.fresh()
        one, other = (Home(Settings(home=Path(folder, n), database_url=address)) for n in "ab")
        for megabytes in map(int, sys.argv[1:] or (10, 300)):
            pass_on(one, other, megabytes)
        count(one)
        count(Home(Settings(home=Path(folder, "lone"), database_url=None)))


if __name__ == "__main__":
    main()
