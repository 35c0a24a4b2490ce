"""Replays a week of real plays through a real server: asks /forecast, then posts the play.

Usage: python benchmarks/next_track.py DATA/belgium [--validation] [--untrained] [--model NAME]...

With --validation the week is the last of plays.csv.gz, and test.csv.gz is never read. Names are
compared without case, spaces or punctuation. The first model is asked before every play, and any
other before every seventh. The stations alternate, and a round's plays are posted together.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from graph.evaluation.results import intervals

LENGTH = 20
SKYWAVE = Path(sys.executable).with_name("skywave")


def plain(play: dict[str, str]) -> tuple[str, ...]:
    return tuple(
        re.sub(r"[\W_]", "", (play[name] or "").casefold()) for name in ("artist", "title")
    )


def split(folder: Path, validation: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    moment = pl.col("time").str.to_datetime(time_zone="UTC")
    plays = pl.read_csv(folder / "plays.csv.gz", infer_schema=False)
    if validation:
        late = moment > moment.max() - pl.duration(days=7)
        plays, week = plays.filter(~late), plays.filter(late)
    else:
        week = pl.read_csv(folder / "test.csv.gz", infer_schema=False)
    return plays, week.sort(moment, maintain_order=True)


@contextmanager
def serving() -> Iterator[httpx.Client]:
    token = subprocess.check_output([SKYWAVE, "token", "create", "--role", "admin"], text=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [SKYWAVE, "serve", "--port", str(port), "--workers", "2"], stdout=sys.stderr
    )
    headers = {"Authorization": f"Bearer {token.strip()}"}
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api/v1",
            headers=headers,
            timeout=120,
            trust_env=False,
        ) as client:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/openapi.json")
                    break
                time.sleep(0.2)
            yield client
    finally:
        server.terminate()
        server.wait()


def replay(client: httpx.Client, week: pl.DataFrame, models: list[str], every: int) -> None:
    ranks: dict[str, list[float]] = {model: [] for model in models}
    times: dict[str, list[float]] = {model: [] for model in models}
    rounds = week.with_columns(round=pl.int_range(pl.len()).over("station")).sort("round")
    batches = rounds.with_columns(batch=pl.col("round") // every).partition_by("batch")
    for number, batch in enumerate(batches):
        asked = batch.filter(pl.col("round") % every == 0).to_dicts()
        for play, model in product(asked, models[: 1 if number % 7 else None]):
            query = {"n": str(LENGTH), "at": play["time"], "model": model}
            reply = client.get(f"/stations/{play['station']}/forecast", params=query)
            listed = [plain(item) for item in reply.raise_for_status().json()["items"]]
            ranks[model].append(listed.index(plain(play)) + 1 if plain(play) in listed else np.inf)
            times[model].append(1000 * reply.elapsed.total_seconds())
        client.post("/plays", json=batch.select(week.columns).to_dicts()).raise_for_status()
        if number % 100 == 0:
            print(f"{len(ranks[models[0]]):,} of {len(week) // every:,}", file=sys.stderr)
    print(f"| Model | Plays | MRR@{LENGTH} | Hit rate@{LENGTH} | Median ms | p99 ms |")
    print("|---|---|---|---|---|---|")
    for model in models:
        found = 1 / np.array(ranks[model])
        figures = intervals({"mrr": found, "hits": 1.0 * (found > 0)}, 0).values()
        cells = ["{mean:.3f} ({low:.3f} to {high:.3f})".format(**own) for own in figures]
        cells += (f"{value:.1f}" for value in np.quantile(times[model], [0.5, 0.99]))
        print(f"| `{model}` | {len(found):,} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--untrained", action="store_true")
    parser.add_argument("--model", action="append")
    parser.add_argument("--every", type=int, default=1, help="Ask only before every nth play.")
    arguments = parser.parse_args()
    plays, week = split(arguments.folder, arguments.validation)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("SKYWAVE_DATABASE_URL", None)
        os.environ["SKYWAVE_HOME"] = f"{folder}/home"
        plays.write_csv(f"{folder}/plays.csv")
        subprocess.run([SKYWAVE, "import", f"{folder}/plays.csv"], check=True, stdout=sys.stderr)
        if not arguments.untrained:
            subprocess.run([SKYWAVE, "train"], check=True, stdout=sys.stderr)
        with serving() as client:
            replay(client, week, arguments.model or ["fusion"], arguments.every)


if __name__ == "__main__":
    main()
