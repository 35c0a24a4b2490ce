"""What the directory says of artists: the stations for each, and the genres that those carry."""

import string
import weakref
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from scipy import sparse

from graph.catalogue import Catalogue
from profiles import matrices, names, tags
from profiles.matrices import Array, Matrix
from profiles.tributes import NOISE, Directory

NEXT_STATION = 0.4
"""What each further station for one artist counts, beside the one before: one is often enough."""
UNTAGGED = 2.5
"""So much more counts a station without tags, which no match of genres can lift."""
LISTENERS_REMEMBERED = 32
TAGS_OF_A_DEVOTEE = 4
"""A station that is only tagged with an artist counts less if it has more tags than this."""


class Tributes(NamedTuple):
    """A row for each artist that has any."""

    artists: list[str]
    stations: Matrix
    """How far each station stands for the artist."""
    named: Matrix
    """Ones for the stations that are named after them. The others are tagged."""
    genres: Matrix
    """Tag vectors, shortened where they rest on a station that is about much else."""
    lengths: Array
    """Of the `genres`."""

    def followed_by(self, others: "Tributes") -> "Tributes":
        pairs = zip(self[1:4], others[1:4], strict=True)
        stations, named, genres = (sparse.vstack(pair, "csr") for pair in pairs)
        lengths = np.r_[self.lengths, others.lengths]
        return Tributes(self.artists + others.artists, stations, named, genres, lengths)


def directory(catalogue: Catalogue) -> Directory:
    public = ~catalogue.private & ~catalogue.gone
    listings = catalogue.stations.select(
        "id", "name", station=catalogue.listing_groups, broadcaster=catalogue.broadcasters
    ).filter(public)
    taggings = catalogue.content.station_tags.join(
        listings.drop("name"), left_on="station_id", right_on="id"
    ).join(catalogue.content.tags, left_on="tag_id", right_on="id")
    return Directory(listings, taggings.select("station", "broadcaster", "name").unique())


def artists_like(catalogue: Catalogue, text: str) -> dict[str, str]:
    """By key: those whom the directory vouches for and who begin so, the shortest first. Failing
    them, the text itself if any station is for it."""
    known, start = catalogue.derived(directory), names.artist_key(text)
    keys = sorted((key for key in known.artists if key.startswith(start)), key=len)
    if not keys and known.tributes(text):
        return {start: string.capwords(text) if text.islower() else " ".join(text.split())}
    return {key: known.artists[key] for key in keys}


def stored(catalogue: Catalogue) -> tuple[Tributes, Array]:
    """Those of the catalogue's artists, and each row's artist id."""
    artists = catalogue.content.artists
    return _of(catalogue, artists.sort("id"))


def with_newer(catalogue: Catalogue, artists: Iterable[str]) -> tuple[Tributes, Array]:
    """The stored ones followed by those of these artists, and whose each added row is."""
    return catalogue.derived(_remembering)(tuple(artists))


def _remembering(catalogue: Catalogue) -> Callable[[tuple[str, ...]], tuple[Tributes, Array]]:
    """A listener's artists stay newer than the catalogue for many lists."""
    owner = weakref.ref(catalogue)  # a cycle would keep a replaced catalogue in memory

    @lru_cache(maxsize=LISTENERS_REMEMBERED)
    def of_names(artists: tuple[str, ...]) -> tuple[Tributes, Array]:
        catalogue = cast(Catalogue, owner())
        columns = {"name": artists, "key": list(map(names.artist_key, artists))}
        frame = pl.DataFrame(columns, dict.fromkeys(columns, str)).with_row_index("id")
        more, places = _of(catalogue, frame)
        return catalogue.derived(stored)[0].followed_by(more), places

    return of_names


def _of(catalogue: Catalogue, artists: pl.DataFrame) -> tuple[Tributes, Array]:
    """A shared credit has a row for each of its members."""
    known = catalogue.derived(directory)
    shared = artists.filter(pl.col("name").str.contains(names.SHARED_ARTIST))
    members = [
        (credit, names.artist_key(member), member)
        for credit, name in shared["id", "name"].iter_rows()
        for member in names.members(name)
    ]
    whole = artists.select("id", "key", "name")
    each = known.may_have(whole.vstack(pl.DataFrame(members, whole.schema, orient="row")))
    found = [(at, name, own) for at, _, name in each.iter_rows() if (own := known.tributes(name))]
    entries = [(row, *tribute) for row, (_, _, own) in enumerate(found) for tribute in own]
    rows, stations, named = np.array(entries, dtype=np.int64).reshape(-1, 3).T
    tag_counts = np.diff(catalogue.stated_tags.indptr)[stations]
    focus = np.where(named, 1, 0.5 * np.minimum(1, TAGS_OF_A_DEVOTEE / tag_counts.clip(1)))
    votes = catalogue.pooled["votes"].fill_null(0).to_numpy()[stations]
    order = np.lexsort((-votes, -focus, rows))
    places = np.empty(len(rows))
    places[order] = np.arange(len(rows)) - np.searchsorted(rows, rows[order])
    shape = len(found), catalogue.size
    links = matrices.matrix(rows, stations, focus, shape)
    honoured = {station: name for _, name, own in found for station, _ in own}
    genres = catalogue.as_vectors(links @ _genres(catalogue, honoured))
    genres = matrices.scale_rows(genres, links.sum(axis=1).clip(max=1))
    focus *= NEXT_STATION ** places.clip(max=4) * np.where(tag_counts, 1, UNTAGGED)
    listings = catalogue.derived(_listings)
    tributes = Tributes(
        [name for _, name, _ in found],
        matrices.matrix(rows, stations, focus, shape) @ listings,
        matrices.matrix(rows, stations, named, shape) @ listings,
        genres,
        matrices.lengths(genres),
    )
    return tributes, np.array([at for at, _, _ in found], dtype=np.int64)


def _genres(catalogue: Catalogue, honoured: dict[int, str]) -> Matrix:
    """These stations' shares of the tags that lead on to others. Of a station without tags, only
    those that its name spells out beside the artist's: the rest would be guessed from its brand."""
    spread, has_tags = catalogue.derived(leading_tags), catalogue.derived(_has_tags)
    entries = []
    for station, artist in honoured.items():
        words = set(names.words(catalogue.names[station])) - set(names.words(artist))
        spelled = catalogue.find_tags(words)
        for tag, share in zip(*matrices.row(catalogue.station_tags, station), strict=True):
            if spread[tag] and (has_tags[station] or tag in spelled):
                entries.append((station, tag, share))
    rows, tag_ids, shares = np.array(entries).reshape(-1, 3).T
    shape = catalogue.size, catalogue.tag_count
    return matrices.shares(matrices.matrix(rows.astype(int), tag_ids.astype(int), shares, shape))


def _listings(catalogue: Catalogue) -> Matrix:
    return matrices.transposed(matrices.one_hot(catalogue.listing_groups, catalogue.size))


def _has_tags(catalogue: Catalogue) -> Array:
    return tags.is_tagged(catalogue.known_tags)


def leading_tags(catalogue: Catalogue) -> Array:
    """Whether each tag is on several stations, not all of them in series of artists, and is neither
    an artist nor a word like "hits"."""
    known, others = catalogue.derived(directory), catalogue.leads.copy()
    others[known.devoted] = False
    uses, elsewhere = (
        np.bincount(catalogue.known_tags[rows].indices, minlength=catalogue.tag_count)
        for rows in (catalogue.leads, others)
    )
    spread = (uses > 1) & (elsewhere > 0)
    no_genres = catalogue.find_tags([*known.vouched, *NOISE])
    spread[[tag for tag in no_genres if tag is not None]] = False
    return np.asarray(spread)
