"""Where each station's analysis is kept, and what it adds to the track models."""

import os
import shutil
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from graph import modelfiles
from graph.tracks import by_sound
from profiles.audio.likeness import ALIEN, Heard
from profiles.matrices import Array
from server.home import Home

_COMPLETED: WeakKeyDictionary[Home, tuple[Array, int, by_sound.Completed]] = WeakKeyDictionary()


def _root(home: Home) -> Path:
    return home.models / "sound"


def network_folder(home: Home, station_id: int) -> Path:
    return _root(home) / str(station_id) / "network"


def library_folder(home: Home, station_id: int) -> Path:
    return _root(home) / str(station_id) / "library"


def cache_folder(home: Home, station_id: int) -> Path:
    return home.folder / "spectrograms" / str(station_id)


def analysed(home: Home) -> list[int]:
    """The ids of the stations that have results."""
    return sorted(int(path.parts[-3]) for path in _root(home).glob("*/library/current"))


def save(home: Home, station_id: int, facts: dict[str, Any], arrays: modelfiles.Arrays) -> None:
    modelfiles.save(library_folder(home, station_id), facts, arrays)
    os.utime(_root(home))  # tells every worker


def heard(saved: modelfiles.Saved) -> Heard:
    arrays: dict[str, Any] = saved.arrays
    return Heard(*(arrays[name] for name in Heard._fields))


def remove(home: Home, station_id: int) -> None:
    modelfiles.remove(library_folder(home, station_id))
    modelfiles.remove(network_folder(home, station_id))
    for folder in _root(home) / str(station_id), cache_folder(home, station_id):
        shutil.rmtree(folder, ignore_errors=True)


def _predictions(arrays: dict[str, Any]) -> tuple[Array, Array]:
    sound = arrays["strangeness"] < ALIEN
    return arrays["track_ids"][sound], arrays["factors"][sound]


def completed(home: Home, factors: Array) -> by_sound.Completed:
    """The graph's factors with those predicted from sound: the same array until either changes."""
    try:
        changed = _root(home).stat().st_mtime_ns
    except FileNotFoundError:
        return by_sound.completed(factors, [])
    held = _COMPLETED.get(home)
    if held is None or held[0] is not factors or held[1] != changed:
        found = (modelfiles.load(library_folder(home, each)) for each in analysed(home))
        libraries = [_predictions(saved.arrays) for saved in found if saved]
        held = _COMPLETED[home] = factors, changed, by_sound.completed(factors, libraries)
    return held[2]
