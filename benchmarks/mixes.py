"""Themed playlists: from a radio playlist's first few songs, how much of a mix is in the rest?

Usage: python benchmarks/mixes.py DATA/playlists [--validation]

Of every five playlists one is the test, and the others are imported as stations' plays. With
--validation the test playlists are left out, and another fifth stands in for them.
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from graph.evaluation.results import intervals
from graph.store import library, writer
from graph.tracks.models import MIX
from profiles.decay import MINUTE
from profiles.matrices import Array
from server.core.home import Home
from server.settings import Settings
from server.tracks import forecasting, track_model

SEEDS = 5
LENGTH = 10
START = 1_290_000_000_000


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode(errors="replace").rstrip("\n").split("\n")


def load(home: Home, folder: Path, training: list[list[int]], songs: list[tuple[str, str]]) -> None:
    """Songs are tagged whether or not they air, as a library's would be."""
    labels = [line.split(", ", 1)[1] for line in lines(folder / "tag_hash.txt.gz")]
    tags = [
        (*song, labels[int(tag)])
        for song, line in zip(songs, lines(folder / "tags.txt.gz"), strict=True)
        for tag in line.replace("#", "").split()
    ]
    plays = [
        (str(index), START + 4 * MINUTE * place, *songs[song])
        for index, playlist in enumerate(training)
        for place, song in enumerate(playlist)
    ]
    columns = ["station", "time", "artist", "title"]
    writer.write(home.database, "plays", pl.DataFrame(plays, columns, orient="row"))
    writer.write(home.database, "tags", pl.DataFrame(tags, [*columns[2:], "tag"], orient="row"))


def known_ids(home: Home, songs: Sequence[tuple[str, str]]) -> list[int]:
    """Each once, and without the songs that have neither aired nor been tagged."""
    with home.database.reading() as connection:
        return list(dict.fromkeys(filter(None, library.find_tracks(connection, songs))))


def compare(home: Home, hidden: list[list[int]]) -> None:
    """A first list is measured. Then a second, without the first's songs: once as it comes, and
    once with those songs marked as liked or skipped by whether the playlist has them."""
    space = track_model.space(home)
    popular = np.argsort(-space.plays, kind="stable")[: 4 * LENGTH].tolist()

    def listed(
        name: str, seeds: list[int], *feedback: list[int], among: Array | None = None
    ) -> list[int]:
        items = forecasting.mix(
            home, forecasting.Seeds(seeds), LENGTH, *feedback, method=name, among=among
        )
        return [item.track_id for item in items]

    print(f"| Model | Precision@{LENGTH} | 95% interval | Second list | With feedback | ms |")
    print("|---|---|---|---|---|---|")
    for name in MIX:
        hits, times = [], []
        for playlist in hidden:
            seeds, wanted = playlist[:SEEDS], set(playlist[SEEDS:])
            started = time.perf_counter()
            first = listed(name, seeds)
            times.append(time.perf_counter() - started)
            second = listed(name, seeds, among=np.setdiff1d(space.public, first))
            liked = [track for track in first if track in wanted]
            steered = listed(name, seeds, liked, [track for track in first if track not in wanted])
            hits.append([len(wanted.intersection(own)) for own in (first, second, steered)])
        precisions = np.array(hits) / LENGTH
        later = " | ".join(f"{mean:.3f}" for mean in precisions.mean(axis=0)[1:])
        print(
            f"| `{name}` | {summary(precisions[:, 0])} | {later} | {1000 * np.median(times):.0f} |"
        )
    lists = ([track for track in popular if track not in own[:SEEDS]][:LENGTH] for own in hidden)
    found = [len(set(first) & set(own)) for first, own in zip(lists, hidden, strict=True)]
    print(f"| The most played | {summary(np.array(found) / LENGTH)} | | | |")


def summary(values: Array) -> str:
    return "{mean:.3f} | {low:.3f} to {high:.3f}".format(**intervals({"": values}, 0)[""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    fields = (line.split("\t") for line in lines(arguments.folder / "song_hash.txt.gz"))
    songs = [(artist.strip() or "-", title.strip() or "-") for _, title, artist in fields]
    playlists = [
        list(map(int, line.split())) for line in lines(arguments.folder / "playlists.txt.gz")
    ]
    fifth = int(arguments.validation)
    training = [playlist for index, playlist in enumerate(playlists) if index % 5 > fifth]
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Settings(home=Path(folder)))
        load(home, arguments.folder, training, songs)
        forecasting.train(home)
        hidden = [
            known_ids(home, [songs[song] for song in dict.fromkeys(own)])
            for own in playlists[fifth::5]
        ]
        hidden = [own for own in hidden if len(own) >= SEEDS + LENGTH]
        print(f"{len(hidden)} playlists, {len(track_model.space(home).public):,} songs.")
        print(f"Learned kernel: {track_model.load(home).kernel}\n")
        compare(home, hidden)


if __name__ == "__main__":
    main()
