"""Spectrograms of the files in a station's folder, each worked out once."""

import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graph.progress import Progress
from profiles.audio import decoding, spectrogram
from profiles.matrices import Array


class Spectrograms(Sequence[Array]):
    """Read from the cache as they are asked for, so that memory does not grow with the library."""

    def __init__(self, cache: Path, keys: Sequence[str]) -> None:
        self._cache, self._keys = cache, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        return np.load(self._cache / f"{self._keys[index]}.npy")

    def only(self, indices: Array) -> "Spectrograms":
        return Spectrograms(self._cache, [self._keys[at] for at in indices])


class Reading(NamedTuple):
    keys: dict[str, str]
    """For each readable file's name, its spectrogram's in the cache."""
    unreadable: dict[str, str]
    """Why, for each of the others."""
    decoded: int
    """How many were not in the cache."""


def read(folder: Path, names: Sequence[str], cache: Path, progress: Progress) -> Reading:
    cache.mkdir(parents=True, exist_ok=True)
    root, keys, unreadable, decoded = folder.resolve(), {}, {}, 0
    for done, name in enumerate(names):
        progress(f"Reading file {done + 1:,} of {len(names):,}", done / len(names))
        try:
            path, key = _located(root, name)
            samples = None if _is_whole(cache / f"{key}.npy") else _samples(path)
        except decoding.UnreadableError as error:
            unreadable[name] = str(error)
        except (OSError, RuntimeError, ValueError) as error:  # or a loop of links, or a NUL
            unreadable[name] = (getattr(error, "strerror", "") or "it cannot be opened").lower()
        else:
            if samples is not None:
                np.save(cache / "draft.npy", spectrogram.log_mel(samples))
                (cache / "draft.npy").replace(cache / f"{key}.npy")
                decoded += 1
            keys[name] = key
    return Reading(keys, unreadable, decoded)


def prune(cache: Path, reading: Reading) -> None:
    for path in {*cache.glob("*.npy")} - {cache / f"{key}.npy" for key in reading.keys.values()}:
        path.unlink()


def _located(root: Path, name: str) -> tuple[Path, str]:
    """The real file, and a key that changes when it does."""
    path = (root / name).resolve()
    if not path.is_relative_to(root):
        raise decoding.UnreadableError("it is a link that leads out of the folder")
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise decoding.UnreadableError("it is not an ordinary file")
    identity = repr((name, status.st_size, status.st_mtime_ns)).encode()
    return path, hashlib.sha256(identity).hexdigest()[:32]


def _is_whole(cached: Path) -> bool:
    try:
        return np.load(cached, mmap_mode="r").shape[1:] == (spectrogram.BANDS,)
    except (OSError, ValueError, EOFError):
        return False


def _samples(path: Path) -> Array:
    with path.open("rb") as file:
        return decoding.clip(file)
