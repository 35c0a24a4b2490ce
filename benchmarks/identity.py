"""Measures track identity on real play logs.

    python benchmarks/identity.py sample PLAYS.csv... > pairs.csv
    python benchmarks/identity.py score pairs.csv PLAYS.csv...

`sample` draws pairs of spellings that look alike, without using Skywave's keys. Fill in `same` with
1 or 0, and `score` compares those labels with the tracks that the logs resolve to.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl
from scipy.stats import binomtest
from sklearn.feature_extraction.text import TfidfVectorizer

from graph.store import nodes, writer
from graph.store.database import Database

MIN_SIMILARITY = 0.7
ANCHORS = 5000
_LOGS = click.argument(
    "logs", nargs=-1, required=True, type=click.Path(path_type=Path, exists=True)
)


def _spellings(logs: tuple[Path, ...], *more: str) -> pl.DataFrame:
    read = (pl.read_csv(log, infer_schema=False).select("artist", "title", *more) for log in logs)
    return pl.concat(read).drop_nulls().sort("artist", "title")


@click.group()
def main() -> None:
    pass


@main.command()
@_LOGS
@click.option("--pairs", default=400)
@click.option("--seed", default=0)
def sample(logs: tuple[Path, ...], pairs: int, seed: int) -> None:
    spellings = _spellings(logs)
    # Spellings that differ only in case would flatter any method.
    lower = pl.concat_str("artist", "title", separator=" ").str.to_lowercase()
    spellings = spellings.with_columns(text=lower).unique("text", keep="first", maintain_order=True)
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode")
    vectors = vectorizer.fit_transform(spellings["text"])
    random = np.random.default_rng(seed)
    found = set()
    for anchors in np.array_split(random.permutation(len(spellings))[:ANCHORS], 20):
        rows, others = (vectors[anchors] @ vectors.T >= MIN_SIMILARITY).nonzero()
        found |= {
            (min(a, b), max(a, b)) for a, b in zip(anchors[rows], others, strict=True) if a != b
        }
    chosen = random.permutation(sorted(found))[:pairs]
    one, other = (spellings.drop("text")[chosen[:, side]] for side in (0, 1))
    both = one.hstack(other.select(pl.all().name.prefix("other_")))
    click.echo(both.with_columns(same=None).write_csv(), nl=False)


@main.command()
@click.argument("labelled", type=click.Path(path_type=Path, exists=True))
@_LOGS
def score(labelled: Path, logs: tuple[Path, ...]) -> None:
    rows = pl.read_csv(labelled, infer_schema=False).rows()
    played = _spellings(logs, "station").unique(maintain_order=True)
    with TemporaryDirectory() as folder:
        database = Database(Path(folder, "db"))
        writer.write(database, "plays", played.with_columns(time=pl.int_range(1, pl.len() + 1)))
        with database.reading() as connection:
            resolved = nodes.with_witnesses(connection, played)
    track = {
        (row[0], row[1]): row[2] for row in resolved.select("artist", "title", "track_id").rows()
    }
    merged = np.array([track[row[:2]] == track[row[2:4]] for row in rows])
    same = np.array([row[4] == "1" for row in rows])
    right = int((merged & same).sum())
    for name, total in ("precision", int(merged.sum())), ("recall", int(same.sum())):
        low, high = binomtest(right, total).proportion_ci()
        click.echo(f"{name} {right / total:.3f} ({right} of {total}; 95%: {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()
