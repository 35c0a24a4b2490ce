"""Genre from sound: the network against MFCCs with an SVM. Also how well misfits are flagged.

    python benchmarks/sound.py DATA [--part test] [--size paper] [--seeds 5] [--speech FOLDER]

DATA holds the clips and `labels.csv` (file, set, genre, split, artist). The clips have no
listeners, so the target factors are those of the graph in which the training clips meet under a
genre or an artist. A clip's genre is the tag whose direction is nearest its predicted factors.

`--part folds` cross-validates by artist within train and valid: choose settings there.
`--part test` trains on train and valid together.
"""

import argparse
import csv
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import fft
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from graph.tracks import by_sound
from profiles import matrices
from profiles.audio import fitting, network, similarity, sizes, spectrogram
from profiles.matrices import Array

FOLDS = StratifiedGroupKFold(4, shuffle=True, random_state=0)
PLAYLIST = 12
PLAYLISTS = 200


def spectrograms(files: list[Path], cache: Path | None) -> dict[Path, Array]:
    known = dict(np.load(cache)) if cache and cache.exists() else {}
    names = {path: "/".join(path.parts[-2:]) for path in files}
    if new := [path for path in files if names[path] not in known]:
        from profiles.audio import decoding

        for path in new:
            with path.open("rb") as file:
                known[names[path]] = spectrogram.log_mel(decoding.clip(file))
        if cache:
            np.savez(cache, allow_pickle=False, **known)
    return {path: known[name] for path, name in names.items()}


def by_svm(clips: list[Array], genres: Array, artists: Array, train: Array, test: Array) -> Array:
    """The mean and spread of MFCCs and the spread of their changes, under an RBF kernel. How many
    MFCCs, and the SVM's settings, are chosen by cross-validation within the training clips."""
    cepstra = [fft.dct(clip.astype(float), norm="ortho") for clip in clips]
    summaries = np.array([[c.mean(0), c.std(0), np.diff(c, axis=0).std(0)] for c in cepstra])
    grid = {"svc__C": [1, 10, 100], "svc__gamma": [0.003, 0.01, 0.03]}
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    tried = []
    for count in 13, 20, 40:
        features = summaries[:, :, :count].reshape(len(clips), -1)
        search = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=FOLDS)
        search.fit(features[train], genres[train], groups=artists[train])
        tried.append((search.best_score_, search.predict(features[test])))
    return max(tried, key=lambda pair: pair[0])[1]


def flag_rates(textures: Array, genres: Array, test: Array) -> list[float]:
    """In one-genre playlists of unseen clips, how often a flag falls on speech slipped in (the rows
    after the clips'), on a clip of another genre slipped in, and on any given clip that belongs."""
    random, flags = np.random.default_rng(0), []
    speech = np.arange(len(genres), len(textures))

    def flagged(*playlist: Array) -> Array:
        return similarity.outlier_scores(textures[np.hstack(playlist)]) >= similarity.MISFIT

    for genre in random.choice(np.flatnonzero(np.bincount(genres[test]) >= PLAYLIST), PLAYLISTS):
        own = random.choice(test[genres[test] == genre], PLAYLIST, replace=False)
        other = flagged(random.choice(test[genres[test] != genre], 1), own)[0]
        spoken = flagged(random.choice(speech, 1), own)[0] if len(speech) else np.nan
        flags.append((spoken, other, flagged(own).mean()))
    return np.mean(flags, axis=0).tolist()


def measure(rows: list[dict[str, str]], clips: list[Array], options: argparse.Namespace) -> None:
    genres, artists = (
        np.unique([row[column] or row["file"] for row in rows], return_inverse=True)[1]
        for column in ("genre", "artist")
    )
    tagged = matrices.matrix(np.arange(len(rows)), genres, 1.0, (len(rows), genres.max() + 1))
    held = np.array([row["split"] == "test" for row in rows])
    open_part = np.flatnonzero(~held)
    splits = [(open_part, np.flatnonzero(held))]
    if options.part == "folds":
        parts = FOLDS.split(open_part, genres[open_part], artists[open_part])
        splits = [(open_part[train], open_part[test]) for train, test in parts]
    truth = np.concatenate([genres[test] for _, test in splits])

    def scores(guesses: list[Array]) -> tuple[float, float]:
        guessed = np.concatenate(guesses)
        return balanced_accuracy_score(truth, guessed), float(np.mean(truth == guessed))

    balanced, plain = scores([by_svm(clips, genres, artists, *split) for split in splits])
    print(f"  MFCC + SVM  balanced accuracy {balanced:.3f}  accuracy {plain:.3f}")
    if not options.seeds:
        return
    results, rates, started = [], [], time.perf_counter()
    for seed in range(options.seeds):
        guesses = []
        for train, test in splits:
            targets = by_sound.label_factors(tagged[train], artists[train])
            size = sizes.SIZES[options.size]
            heard = fitting.fit([clips[at] for at in train], targets, size, seed).predict(clips)
            sounds = similarity.tag_sounds(heard.factors[train], tagged[train], least=1)
            guesses.append((heard.factors[test] @ sounds.T).argmax(axis=1))
            rates.append(flag_rates(similarity.textures(heard), genres, test))
        results.append(scores(guesses))
    (balanced, plain), each = np.mean(results, axis=0), [f"{one:.3f}" for one, _ in results]
    print(f"  {options.size:10}  balanced accuracy {balanced:.3f}  accuracy {plain:.3f}", each)
    speech, other, own = np.mean(rates, axis=0)
    print(f"  flagged: {speech:.0%} of speech, {other:.0%} of other genres, {own:.1%} of the rest")
    print(
        f"  {(time.perf_counter() - started) / len(rates):.0f} s a fit on {network.best_device()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["folds", "test"], default="folds")
    parser.add_argument("--size", choices=sizes.SIZES, default=sizes.DEFAULT)
    parser.add_argument("--seeds", type=int, default=1, help="0 measures only the SVM")
    parser.add_argument("--set", help="only this one")
    parser.add_argument("--speech", type=Path, help="a folder of spoken recordings, as misfits")
    parser.add_argument("--cache", type=Path, help="keeps the spectrograms between runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # some genres have very few clips
    with (options.data / "labels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    speech = sorted(options.speech.iterdir()) if options.speech else []
    clips = spectrograms([options.data / row["file"] for row in rows] + speech, options.cache)
    for name in [options.set] if options.set else dict.fromkeys(row["set"] for row in rows):
        own = [row for row in rows if row["set"] == name]
        print(f"{name}, {options.part}")
        files = [options.data / row["file"] for row in own] + speech
        measure(own, [clips[path] for path in files], options)


if __name__ == "__main__":
    main()
