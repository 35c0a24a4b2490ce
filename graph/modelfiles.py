"""Fitted models on disk: arrays and a JSON manifest, never pickled, swapped in atomically."""

import logging
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from graph import modelfolders
from graph.errors import SkywaveError
from graph.modelfolders import activate, current, remove, versions, write
from profiles.matrices import Array, Matrix

__all__ = ["Arrays", "Saved", "activate", "current", "facts", "load", "remove", "save", "versions"]

FORMAT = 1
VERSIONS_KEPT = 3

Arrays = dict[str, Array | Matrix]


class Saved(NamedTuple):
    version: str
    facts: dict[str, Any]
    arrays: Arrays
    """Mapped from the files and read-only, so that all workers share one copy."""


def save(folder: Path, facts: Mapping[str, Any], arrays: Arrays) -> str:
    """Writes a new version and makes it current."""
    with modelfolders.changing(folder), modelfolders.drafting(folder) as draft:
        pieces: list[Array] = []
        layout = {}
        for name, array in arrays.items():
            layout[name] = {"first": len(pieces), "shape": array.shape, "dense": True}
            if not isinstance(array, np.ndarray):
                layout[name]["dense"] = False
                pieces += array.data, array.indices, array.indptr
            else:
                pieces.append(array)
        pieces = [np.asarray(piece, order="C") for piece in pieces]
        for number, piece in enumerate(pieces):
            write(draft / f"{number}.npy", lambda file, piece=piece: np.save(file, piece, False))
        sums = [zlib.crc32(piece.data) for piece in pieces]
        manifest = {"format": FORMAT, "facts": facts, "layout": layout, "checksums": sums}
        text = orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY)
        write(draft / "manifest.json", lambda file: file.write(text))
        version = str(max([time.time_ns() // 10**6, *(int(v) + 1 for v in versions(folder))]))
        previous = current(folder)
        draft.rename(folder / version)
        modelfolders.point(folder, version)
        for old in versions(folder)[VERSIONS_KEPT:]:
            if old != previous:
                modelfolders.discard(folder, old)
    return version


def load(folder: Path) -> Saved | None:
    """The current version or, if that is damaged, the newest that is whole."""
    wanted = current(folder)
    for version in sorted(versions(folder), key=lambda version: version != wanted):
        if saved := _whole(folder / version):
            return saved
        if origin := modelfolders.origin_of(folder):
            origin.repair(folder, version)
            if saved := _whole(folder / version):
                return saved
    return None


def facts(folder: Path, version: str) -> dict[str, Any]:
    """Empty for a version that is damaged."""
    try:
        return orjson.loads((folder / version / "manifest.json").read_bytes())["facts"]
    except (OSError, ValueError, KeyError):
        return {}


def _whole(place: Path) -> Saved | None:
    try:
        return _load(place)
    except SkywaveError as error:
        logging.getLogger("skywave").error("%s", error)
        return None


def _load(place: Path) -> Saved:
    try:
        manifest = orjson.loads((place / "manifest.json").read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError("it is in another version's format")
        pieces = []
        for number, checksum in enumerate(manifest["checksums"]):
            pieces.append(np.asarray(np.load(place / f"{number}.npy", mmap_mode="r")))
            if zlib.crc32(pieces[-1].data) != checksum:
                raise ValueError(f"{number}.npy has changed")
        arrays: Arrays = {}
        for name, entry in manifest["layout"].items():
            own = tuple(pieces[entry["first"] : entry["first"] + 3])
            arrays[name] = own[0] if entry["dense"] else Matrix(own, shape=tuple(entry["shape"]))
        return Saved(place.name, manifest["facts"], arrays)
    except (OSError, ValueError, KeyError, EOFError) as error:
        problem = f"The model in {place} is damaged ({error}); run `skywave train` to replace it."
        raise SkywaveError(problem) from error
