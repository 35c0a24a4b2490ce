"""The vectors that one model has given to texts, on disk and beside a catalogue.

A vector is found by its text, so a renamed station has none until it is embedded again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from graph import modelfiles
from graph.catalogue import Catalogue
from profiles.matrices import Array

LONGEST_TEXT = 600
"""In characters; the models read about a hundred words at most."""


def digests(texts: Sequence[str]) -> Array:
    joined = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(joined, dtype="<u8")


@dataclass(frozen=True, eq=False)
class Lexicon:
    model: str
    keys: Array = field(default_factory=lambda: digests([]))
    """The digest of each row's text."""
    vectors: Array = field(default_factory=lambda: np.zeros((0, 0), dtype=np.float32))

    @classmethod
    def of(cls, model: str, texts: Sequence[str], vectors: Array) -> "Lexicon":
        return cls(model, digests(texts), vectors)

    def rows(self, keys: Array) -> Array:
        """The row of each digest; -1 for one that has no vector."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        order = np.argsort(self.keys)
        rows = order.take(np.searchsorted(self.keys[order], keys), mode="clip")
        return np.where(self.keys[rows] == keys, rows, -1)

    def lacking(self, texts: Sequence[str]) -> list[str]:
        rows = self.rows(digests(texts))
        return [text for text, row in zip(texts, rows.tolist(), strict=True) if row < 0]

    def __add__(self, other: "Lexicon") -> "Lexicon":
        if not len(other.keys) or not len(self.keys):
            return other if len(other.keys) else self
        keys, vectors = np.r_[self.keys, other.keys], np.vstack([self.vectors, other.vectors])
        return Lexicon(self.model, keys, vectors)

    def only(self, texts: Sequence[str]) -> "Lexicon":
        kept = np.isin(self.keys, digests(texts))
        return self if kept.all() else Lexicon(self.model, self.keys[kept], self.vectors[kept])

    def save(self, folder: Path) -> None:
        arrays: modelfiles.Arrays = {"keys": self.keys, "vectors": self.vectors}
        modelfiles.save(folder, {"model": self.model}, arrays)

    @classmethod
    def restore(cls, saved: modelfiles.Saved) -> "Lexicon":
        return cls(saved.facts["model"], saved.arrays["keys"], saved.arrays["vectors"])


class Texts:
    """What is embedded of a catalogue, and whose each text is."""

    def __init__(self, owners: Array, texts: pl.Series) -> None:
        self.owners = owners
        self.texts: list[str] = texts.str.to_lowercase().str.slice(0, LONGEST_TEXT).to_list()
        self._keys = digests(self.texts)
        self._found: WeakKeyDictionary[Lexicon, tuple[Array, Array]] = WeakKeyDictionary()

    def within(self, lexicon: Lexicon) -> tuple[Array, Array]:
        """The owners that have a vector, and their rows in the lexicon."""
        if lexicon not in self._found:
            rows = lexicon.rows(self._keys)
            self._found[lexicon] = self.owners[rows >= 0], rows[rows >= 0]
        return self._found[lexicon]


def tag_texts(catalogue: Catalogue) -> Texts:
    """By id, for the tags that some station or track has."""
    content = catalogue.content
    used = pl.concat([content.station_tags["tag_id"], content.track_tags["tag_id"]]).unique()
    tags = content.tags.filter(pl.col("id").is_in(used.implode())).sort("id")
    return Texts(tags["id"].to_numpy(), tags["name"])


def station_texts(catalogue: Catalogue) -> Texts:
    """By position: the name and the description. Tags are apart, as they change with each play."""
    text = pl.concat_str("name", "description", separator=". ", ignore_nulls=True)
    return Texts(np.arange(catalogue.size), catalogue.stations.select(text).to_series())
