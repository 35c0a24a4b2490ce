"""The tracks that a station can choose from, and what each has in common with others."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from datetime import date
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from graph.records import MUSIC, NOT_MUSIC
from profiles import matrices, names
from profiles.decay import SECOND
from profiles.matrices import Array, Matrix

USUAL_SECONDS = 210
"""For a track whose length nobody has given."""

Trait = Literal["track", "artist", "title", "namesake", "album"]
Traits = Mapping[Trait, tuple[object, ...]]
"""Two tracks clash in a trait when they share one of its keys."""

_VERSION = re.compile(r"(?<=\S)\s*[(\[].*|\s[-–—]\s.*")
_MAY_HAVE_VERSION = r"[(\[]|\s[-–—]\s"
_NO_TRAITS: Traits = dict.fromkeys(get_args(Trait), ())
_COLUMNS = pl.Schema(
    dict.fromkeys(("track_id", "spelling_id"), pl.Int64())
    | dict.fromkeys(("artist", "title", "path"), pl.String())
    | {"seconds": pl.Float64(), "album": pl.String(), "category": pl.String()}
    | {"artists": pl.List(pl.String), "name": pl.String(), "record": pl.String()}
)
_NO_ALBUM = frozenset(("", "unknown", "unknownalbum", "single", "singles", "nonalbumsingle"))


class Song(NamedTuple):
    track_id: int
    spelling_id: int
    artist: str
    title: str
    traits: Traits
    path: str | None = None
    seconds: float | None = None
    album: str | None = None
    category: str = MUSIC

    @property
    def is_music(self) -> bool:
        return self.category not in NOT_MUSIC

    @property
    def length(self) -> int:
        return max(round((self.seconds or USUAL_SECONDS) * SECOND), SECOND)

    def airtime(self, crossfade: float) -> int:
        return int(airtimes(self.length, self.is_music, crossfade))


def airtimes(lengths: Any, music: Any, crossfade: float) -> Any:
    """How long until a song can follow. Only music is faded into it."""
    return lengths - np.minimum(round(crossfade * SECOND), lengths // 2) * music


def traits(
    track_id: int, artists: Sequence[str], title: str, album: str | None, path: str | None
) -> Traits:
    return _traits(track_id, artists, _bare_title(title), _record(album), path)


def _traits(
    track_id: int, artists: Sequence[str], name: str, record: str | None, path: str | None
) -> Traits:
    """A remix or a live take is the same title. An album is known by its name and its artist or,
    as for a compilation, its folder."""
    folder = (path or "").replace("\\", "/").rpartition("/")[0]
    return {
        "track": (track_id,),
        "artist": tuple(artists),
        "title": (track_id, *((artist, name) for artist in artists)),
        "namesake": (name,),
        "album": ((record, artists[0]), (record, "in", folder)) if record else (),
    }


@lru_cache(maxsize=1 << 16)
def _record(album: str | None) -> str | None:
    return None if (record := names.fold(album or "")) in _NO_ALBUM else record


@lru_cache(maxsize=1 << 16)
def _bare_title(title: str) -> str:
    return names.title_key(_VERSION.sub("", title) or title)


class Tags(NamedTuple):
    weights: Matrix
    """Songs by tags."""
    ids: Sequence[int]
    names: Sequence[str]


def keyed(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows with a song's fields, `artists` and the `title_key` of their track, as `Songs` takes
    them. Only a title that may name a version is read again, which spares most of the time."""
    titles = rows["title"].filter(rows["title"].str.contains(_MAY_HAVE_VERSION)).unique()
    albums = rows["album"].drop_nulls().unique()
    bare, records = ([*map(key, of)] for key, of in ((_bare_title, titles), (_record, albums)))
    return rows.with_columns(
        name=pl.col("title").replace_strict(
            titles, pl.Series(bare, dtype=pl.String), default=pl.col("title_key")
        ),
        record=pl.col("album").replace_strict(
            albums, pl.Series(records, dtype=pl.String), default=None, return_dtype=pl.String
        ),
    )


class Songs(Sequence[Song]):
    """Each is made when it is first asked for."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self._rows = frame, frame.select(*_COLUMNS)
        self._made: dict[int, Song] = {}

    @classmethod
    def of(cls, songs: Sequence[Song]) -> "Songs":
        rows = [
            (
                *song[:4],
                *song[5:],
                list(song.traits["artist"]),
                next(iter(song.traits["namesake"]), None),
                next((key[0] for key in song.traits["album"]), None),  # type: ignore[index]
            )
            for song in songs
        ]
        return cls(pl.DataFrame(rows, _COLUMNS, orient="row"))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        if at not in self._made:
            self._made[at] = _song(*self._rows.row(range(len(self))[at]))
        return self._made[at]

    def __iter__(self) -> Iterator[Song]:
        return starmap(_song, self._rows.iter_rows())


def _song(track_id: int, spelling_id: int, artist: str, title: str, path: str, *rest: Any) -> Song:
    seconds, album, category, *keys = rest
    shared = _NO_TRAITS if category in NOT_MUSIC else _traits(track_id, *keys, path)  # type: ignore[call-arg]
    return Song(track_id, spelling_id, artist, title, shared, path, seconds, album, category)


class Pool:
    """A song is known by its position here. What is not music is found only by its path."""

    def __init__(self, songs: Sequence[Song], tags: Tags | None = None) -> None:
        self.songs = songs if isinstance(songs, Songs) else Songs.of(songs)
        self.frame, self.size = self.songs.frame, len(songs)
        self._read_tags = lambda: tags or Tags(Matrix((self.size, 0)), [], [])
        self.track_ids = self.frame["track_id"].to_numpy()
        seconds = self.frame["seconds"].replace(0, None).fill_null(USUAL_SECONDS).to_numpy()
        self.lengths = np.maximum(np.round(seconds * SECOND), SECOND).astype(np.int64)
        self.music = ~self.frame["category"].is_in(NOT_MUSIC).to_numpy()
        usual = np.median(self.lengths[self.music]) if self.music.any() else USUAL_SECONDS * SECOND
        self.usual_length = int(usual)
        files = np.bincount(self.track_ids[self.music], minlength=self.track_ids.max(initial=0) + 1)
        self.copies: Array = np.maximum(files[self.track_ids], 1)
        """How many files hold each song's track."""
        self.unplaced = self
        """The same for all pools that differ only in `placing`."""
        self._holders: dict[tuple[Trait, object], list[int]] = {}
        self._masks: dict[tuple[object, ...], Array] = {}

    def placing(self, frame: pl.DataFrame, read_tags: Callable[[], Tags]) -> "Pool":
        """With other categories of music, `first_day`, `last_day` and when each was `placed`."""
        pool = copy(self)
        pool.songs, pool.frame, pool._read_tags, pool._masks = Songs(frame), frame, read_tags, {}
        return pool

    @cached_property
    def tags(self) -> Tags:
        return self._read_tags()

    @cached_property
    def placed(self) -> Array:
        """When staff gave each its category or its dates; -inf if they have not."""
        never = pl.repeat(None, self.size, dtype=pl.Int64, eager=True)
        times = self.frame.get_column("placed", default=never)
        return times.cast(pl.Float64).fill_null(-np.inf).to_numpy()

    @cached_property
    def spelled(self) -> list[str]:
        """Each song's artist and title as plain words, each after a space, to search in."""
        return [
            " ".join(["", *names.words(f"{artist} {title}")]) if is_music else ""
            for (artist, title), is_music in zip(
                self.frame["artist", "title"].iter_rows(), self.music, strict=True
            )
        ]

    def sharing(self, trait: Trait, keys: Iterable[object]) -> list[int]:
        found = []
        for key in keys:
            if (holders := self._holders.get((trait, key))) is None:
                holders = self._holders[trait, key] = self._find(trait, key)
            found += holders
        return found

    def _find(self, trait: Trait, key: Any) -> list[int]:
        if trait == "album":
            alike = self._where(self.frame["record"], key[0])
            return [at for at in alike if key in self.songs[at].traits["album"]]
        if trait == "title" and isinstance(key, tuple):
            named = self.sharing("namesake", [key[1]])
            return sorted(set(named).intersection(self.sharing("artist", [key[0]])))
        if trait == "namesake":
            return self._where(self.frame["name"], key)
        if trait == "artist":
            return self._where(self._credits[0], key, self._credits[1])
        order, ordered = self._by_track
        found = order[slice(*np.searchsorted(ordered, [key or 0, (key or 0) + 1]))]
        return found[self.music[found]].tolist() if key is not None else []

    def _where(self, keys: pl.Series, key: str, positions: Array | None = None) -> list[int]:
        found = (keys == key).arg_true().to_numpy()
        found = found if positions is None else positions[found]
        return found[self.music[found]].tolist()

    @cached_property
    def _credits(self) -> tuple[pl.Series, Array]:
        credits = self.frame.select("artists").with_row_index()
        credits = credits.explode("artists", empty_as_null=True)
        return credits["artists"], credits["index"].to_numpy()

    @cached_property
    def _by_track(self) -> tuple[Array, Array]:
        order = np.argsort(self.track_ids, kind="stable")
        return order, self.track_ids[order]

    @cached_property
    def _items(self) -> dict[str, int]:
        positions = np.flatnonzero(~self.music)
        return dict(zip(self.frame["path"].gather(positions), positions.tolist(), strict=True))

    def position(self, track_id: int, path: str | None = None) -> int | None:
        """That of the track's file at `path`, else of any that holds it as music."""
        if path in self._items:
            return self._items[path]
        found = self.sharing("track", [track_id])
        return min(found, key=lambda at: self.songs[at].path != path, default=None)

    def in_category(self, *categories: str | None) -> Array:
        return self._mask(("category", *categories), pl.col("category").is_in(categories))

    def at_path(self, path: str) -> Array:
        return self._mask(("path", path), pl.col("path") == path)

    def in_date(self, day: date) -> Array:
        """Whether each song may air on that day."""
        if "first_day" not in self.frame.columns:
            return self._mask(("dates",), pl.repeat(True, pl.len()))
        today = pl.lit(day.isoformat())
        outside = (pl.col("first_day") > today) | (pl.col("last_day") < today)
        return self._mask(("dates", day), ~outside.fill_null(False))

    def _mask(self, key: tuple[object, ...], wanted: pl.Expr) -> Array:
        if (mask := self._masks.get(key)) is None:
            mask = self.frame.select(wanted.fill_null(False)).to_series().to_numpy()
            self._masks[key] = mask
        return mask

    def tagged(self, labels: tuple[str, ...]) -> Array:
        """Whether each song has any of the tags."""
        if (key := ("tags", labels)) not in self._masks:
            wanted = set(map(names.tag_key, labels))
            chosen = np.array([names.tag_key(name) in wanted for name in self.tags.names])
            self._masks[key] = self.tags.weights @ chosen.astype(np.float32) > 0
        return self._masks[key]

    def tags_of(self, position: int, emphasis: Array | None = None) -> list[str]:
        """The song's tags, the strongest first; with `emphasis`, only those that have some."""
        columns, weights = matrices.row(self.tags.weights, position)
        if emphasis is not None:
            weights = weights * emphasis[columns]
        order = np.argsort(-weights, kind="stable")
        return [self.tags.names[columns[at]] for at in order if weights[at] > 0]
