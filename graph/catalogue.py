"""Stations, tracks and tags in memory, with their tag profiles.

A station is known by its position here. Tags, artists and tracks are known by their ids, which
are the rows and columns of every matrix.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np
import polars as pl

from graph.errors import NotFoundError
from graph.frames import Content
from graph.records import PRIVATE
from profiles import adaptive, directory, kernels, matrices, names, tags
from profiles.matrices import Array, Matrix, Rows

PLAYS_IN_A_SHOW = 15.0
CO_CREDIT = 0.5
"""What a guest, or a member of a shared credit, weighs beside the track's own artist."""
HINT_TRUST = 0.8
INFERRED_TRUST = 0.5
TAG_DAMPING = 0.7
TAGS_IN_A_VECTOR = 60
T = TypeVar("T")


def positions_by_id(ids: Array) -> Array:
    """A table from id to position, -1 for ids not listed. Its last entry serves any larger id."""
    positions = np.full(int(ids.max(initial=0)) + 2, -1, dtype=np.int32)
    positions[ids] = np.arange(len(ids))
    return positions


def blank_stations(ids: Array) -> pl.DataFrame:
    blank = pl.lit("")
    return pl.DataFrame({"id": ids}).with_columns(key=blank, name=blank, heard=False)


class _derived_property(Generic[T]):
    """A cached property that goes by way of `Catalogue.derived`."""

    def __init__(self, derive: Callable[["Catalogue"], T]) -> None:
        self.derive, self.__doc__ = derive, derive.__doc__

    @overload
    def __get__(self, catalogue: None, owner: type) -> Self: ...
    @overload
    def __get__(self, catalogue: "Catalogue", owner: type) -> T: ...
    def __get__(self, catalogue: "Catalogue | None", owner: type) -> Self | T:
        if catalogue is None:
            return self
        value = vars(catalogue)[self.derive.__name__] = catalogue.derived(self.derive)
        return value


class Catalogue:
    """Stations are in order of key, after any `leading_ids` that a fitted model has fixed.

    One of those that has been deleted since keeps its position, blank and marked as `gone`.
    So are the last `spare` positions, which await the next ids: see `graph.patching`.
    """

    def __init__(self, content: Content, leading_ids: Array | None = None, spare: int = 0) -> None:
        self.content = content
        stations = content.stations.sort("key").with_columns(name=pl.coalesce("name", "key"))
        if leading_ids is not None:
            deleted = leading_ids[leading_ids <= content.deleted_ids.get("stations", 0)]
            if len(gone := np.setdiff1d(deleted, stations["id"].to_numpy())):
                stations = pl.concat([stations, blank_stations(gone)], how="diagonal_relaxed")
            place = positions_by_id(leading_ids).take(stations["id"].to_numpy(), mode="clip")
            stations = stations[np.argsort(place.astype(np.uint32), kind="stable")]
        if spare:
            last = stations["id"].to_numpy().max(initial=content.deleted_ids.get("stations", 0))
            awaited = blank_stations(last + 1 + np.arange(spare))
            stations = pl.concat([stations, awaited], how="diagonal_relaxed", rechunk=True)
        self.stations = stations
        self.size = len(stations)
        self.leading = self.size - spare if leading_ids is None else len(leading_ids)
        """The stations from this position on were added after the model was fitted."""
        self.ids: Array = stations["id"].to_numpy()
        self.keys: list[str] = stations["key"].to_list()
        self.names: list[str] = stations["name"].to_list()
        self.heard: Array = stations["heard"].to_numpy(writable=True)
        """Whether anybody has listened to the station."""
        self.gone: Array = (stations["key"] == "").to_numpy()
        self.present = self.size - int(self.gone.sum())
        self.private: Array = stations["key"].str.starts_with(PRIVATE).to_numpy()
        """Whether the station is one listener's alone, and to be shown to nobody else."""
        self.private_positions = np.flatnonzero(self.private)
        self.position_by_id = positions_by_id(self.ids)
        track_ids, artist_ids = (content.tracks[c].to_numpy() for c in ("id", "artist_id"))
        used = {"tags": content.tags, "tracks": content.tracks, "artists": content.artists}
        self.tag_count, self.track_count, self.artist_count = (
            int(rows["id"].to_numpy().max(initial=content.deleted_ids.get(table, 0))) + 1
            for table, rows in used.items()
        )
        self.tag_count += spare
        self.artist_of = np.zeros(self.track_count, dtype=np.int32)
        """The artist id for each track id."""
        self.artist_of[track_ids] = artist_ids
        self._derived: dict[Any, Any] = {}
        self.memos: set[Any] = set()

    def derived(self, derive: Callable[["Catalogue"], T]) -> T:
        """What `derive` makes of this catalogue, worked out once.

        A dict that starts empty is one of the `memos`: neither saved nor passed on to a patch.
        """
        if derive not in self._derived:
            if type(value := self._work_out(derive)) is dict and not value:
                self.memos.add(derive)
            self._derived.setdefault(derive, value)
        return self._derived[derive]

    def _work_out(self, derive: Any) -> Any:
        return derive(self)

    def derivations(self) -> dict[Any, Any]:
        """All that has been derived so far, by its function."""
        return self._derived.copy()

    def fixed(self) -> dict[str, Any]:
        """The attributes of a copy from which nothing has been derived."""
        own = {name: v for name, v in vars(self).copy().items() if not hasattr(Catalogue, name)}
        return own | {"_derived": {}, "memos": set()}

    def prepare_like(self, other: "Catalogue") -> None:
        """Works out now whatever was needed of `other`, so that no request has to."""
        for derive in other.derivations():
            with suppress(Exception):  # it may not apply to this one, and then nobody asks for it
                self.derived(derive)

    def hear(self, ids: Array) -> None:
        """Marks those stations as heard. What was derived before stays as it is."""
        positions = self.positions(ids)
        self.heard[positions[positions >= 0]] = True

    def leads_with(self, ids: Array) -> bool:
        return np.array_equal(self.ids[: len(ids)], ids)

    def positions(self, ids: Array) -> Array:
        """Positions for station ids; -1 for one that is newer than this catalogue."""
        return self.position_by_id.take(ids, mode="clip")

    @_derived_property
    def position_of(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.keys) if key}

    def position(self, key: str) -> int:
        if key not in self.position_of:
            raise NotFoundError(f"There is no station {key!r}.")
        return self.position_of[key]

    def public_position(self, key: str) -> int:
        if self.private[position := self.position(key)]:
            raise NotFoundError(f"There is no station {key!r}.")
        return position

    @_derived_property
    def public_names(self) -> list[str]:
        """Empty for a private station."""
        return np.where(self.private, "", np.array(self.names, dtype=object)).tolist()

    @_derived_property
    def tag_names(self) -> dict[int, str]:
        return dict(self.content.tags.select("id", "name").iter_rows())

    @_derived_property
    def tag_ids(self) -> dict[str, int]:
        """By `names.tag_key`."""
        return dict(self.content.tags.select("key", "id").iter_rows())

    def find_tags(self, labels: Iterable[str]) -> list[int | None]:
        return [self.tag_ids.get(names.tag_key(label)) for label in labels]

    # One station across its listings

    @_derived_property
    def pooled(self) -> pl.DataFrame:
        """Beside each listing, what is known of its station: see `profiles.directory.known`."""
        tagged = self.content.station_tags.filter("shared").join(
            self.content.tags, left_on="tag_id", right_on="id"
        )
        words = tagged.select(id="station_id", word="key")
        return directory.known(self.stations, pl.Series(self.private), words)

    @_derived_property
    def listing_groups(self) -> Array:
        """The position of the listing that stands for each one's station.

        For a private station that is its entry in the directory, if it has one.
        """
        return self.positions(self.pooled["lead"].to_numpy())

    @_derived_property
    def leads(self) -> Array:
        """Whether the listing is public and stands for its station."""
        return np.asarray(
            (self.listing_groups == np.arange(self.size)) & ~self.private & ~self.gone
        )

    @_derived_property
    def stand_ins(self) -> Array:
        """Each position itself, but for a private station that of its entry in the directory."""
        return np.where(self.private, self.listing_groups, np.arange(self.size, dtype=np.int32))

    @_derived_property
    def broadcasters(self) -> Array:
        """One number for a broadcaster's stations. Any other station has a number of its own."""
        named = self.pooled["broadcaster"].rank("dense").cast(pl.Int64) + self.size
        own = pl.Series(self.listing_groups).cast(pl.Int64)
        return np.unique(named.fill_null(own).to_numpy(), return_inverse=True)[1].astype(np.int32)

    def listings_of(self, position: int) -> list[int]:
        """The station's other public listings."""
        same = (self.listing_groups == self.listing_groups[position]) & ~self.private & ~self.gone
        return [at for at in np.flatnonzero(same).tolist() if at != position]

    # Tracks and artists

    @_derived_property
    def artist_names(self) -> dict[int, str]:
        """Of those that some station has played."""
        return dict(self.content.aired_artists.iter_rows())

    @_derived_property
    def credits(self) -> Matrix:
        """Tracks x artists: each track's shares of all whom it credits."""
        tracks, artists = (
            self.content.shared_credits[c].to_numpy() for c in ("track_id", "artist_id")
        )
        others = artists != self.artist_of[tracks]
        weights = np.r_[np.ones(self.track_count), np.full(others.sum(), CO_CREDIT)]
        tracks = np.r_[np.arange(self.track_count), tracks[others]]
        artists = np.r_[self.artist_of, artists[others]]
        shape = self.track_count, self.artist_count
        return matrices.shares(matrices.matrix(tracks, artists, weights, shape))

    def credited(self, starts: Array, track_ids: Array) -> tuple[Rows, Array]:
        """For rows of tracks: their artists' shares, and the entry that each share is of."""
        credits = self.credits
        firsts = credits.indptr[track_ids]
        counts = credits.indptr[track_ids + 1] - firsts
        bounds = np.concatenate(([0], counts.cumsum()))
        entries = np.arange(len(counts)).repeat(counts)
        places = np.arange(len(entries)) + (firsts - bounds[:-1])[entries]
        artists = credits.indices[places].astype(np.int32)
        return Rows(bounds[starts].astype(starts.dtype), artists, credits.data[places]), entries

    def by_artist(self, tracks: Matrix) -> Matrix:
        """Weights on tracks, summed by artist."""
        (starts, ids, shares), entries = self.credited(tracks.indptr, tracks.indices)
        weights = tracks.data[entries] * shares
        artists = Matrix((weights, ids, starts), shape=(tracks.shape[0], self.artist_count))
        artists.sum_duplicates()
        return artists

    @_derived_property
    def _taggings(self) -> pl.DataFrame:
        """Sorted, so that sums over it come out the same every time."""
        tagged = self.content.track_tags.join(
            self.content.tracks, left_on="track_id", right_on="id"
        )
        return tagged.sort("track_id", "tag_id", "weight")

    def _tag_shares(self, taggings: pl.DataFrame, owner: str, count: int) -> Matrix:
        owners, tag_ids, weights = (taggings[c].to_numpy() for c in (owner, "tag_id", "weight"))
        return matrices.shares(matrices.matrix(owners, tag_ids, weights, (count, self.tag_count)))

    @_derived_property
    def track_tags(self) -> Matrix:
        """Each track's own tags, as shares; `tags_of` adds its artist's."""
        own = self._taggings.filter(~pl.col("is_artist"))
        return self._tag_shares(own, "track_id", self.track_count)

    @_derived_property
    def artist_tags(self) -> Matrix:
        """Shares of each artist's tags. Tags on its tracks count for less."""
        sources = (
            (1.0, self._taggings.filter("is_artist")),
            (0.5, self._taggings.filter(~pl.col("is_artist"))),
        )
        terms = [w * self._tag_shares(rows, "artist_id", self.artist_count) for w, rows in sources]
        return matrices.shares(sum(terms[1:], terms[0]))

    def tags_of(self, tracks: Matrix, stations: Array | None = None) -> Matrix:
        """Weights on tracks, carried over to their own and their artists' tags.

        With a station's position for each row, the tags that it gave for itself count too.
        """
        artists = self.by_artist(tracks)
        shared = artists @ self.artist_tags + tracks @ self.track_tags
        if stations is None or self.content.own_tags.is_empty():
            return shared
        ids = self.ids[stations]
        return shared + self._own(tracks, "track_id", ids) + self._own(artists, "artist_id", ids)

    def _own(self, weights: Matrix, owner: str, station_ids: Array) -> Matrix:
        """Weights on tracks or artists, carried over to the tags that each row's station gave."""
        key, weight, entries = ["station_id", owner], pl.col("weight"), weights.tocoo()
        given = self.content.own_tags.filter(pl.col("station_id").is_in(np.unique(station_ids)))
        shares = given.sort(pl.all()).with_columns(weight / weight.sum().over(key))
        held = {"station_id": station_ids[entries.row], owner: entries.col.astype(np.int64)}
        carried = pl.DataFrame(held | {"row": entries.row, "held": entries.data}).join(
            shares, key, maintain_order="left_right"
        )
        columns = carried.select("row", "tag_id", weight * pl.col("held")).get_columns()
        rows, tag_ids, values = (column.to_numpy() for column in columns)
        return matrices.matrix(rows, tag_ids, values, (weights.shape[0], self.tag_count))

    def track_profiles(self, track_ids: Array, station: int | None = None) -> Matrix:
        """Each track's shares of its own and its artist's tags; none if it is too new."""
        stations = None if station is None else np.full(len(track_ids), station)
        tracks = matrices.one_hot(track_ids, self.track_count)
        return matrices.shares(self.tags_of(tracks, stations))

    # Stations

    @_derived_property
    def repertoire(self) -> Matrix:
        """Each station's shares of tracks, leaning to what it has played lately.

        A track that was sampled counts as one play beside those of the log.
        """
        edges = self.content.station_tracks.sort("station_id", "track_id")
        ids = edges["station_id"].to_numpy()
        starts = np.r_[np.unique(ids, return_index=True)[1], len(ids)]
        times, recent, lasting = np.array(
            edges["last_time", "recent", "lasting"].to_numpy().T, order="C"
        )
        weights = adaptive.repertoires(starts, times, recent, lasting, PLAYS_IN_A_SHOW)
        tracks, shape = edges["track_id"].to_numpy(), (self.size, self.track_count)
        logged = matrices.shares(matrices.matrix(self.positions(ids), tracks, weights, shape))
        if not self.sampled.nnz:
            return logged
        return matrices.shares(
            matrices.scale_rows(logged, self.plays.astype(np.float32)) + self.sampled
        )

    @_derived_property
    def sampled(self) -> Matrix:
        """Stations x tracks: a 1 for each that was among the samples."""
        pairs = self.content.sampled_tracks
        ids, tracks = (pairs[name].to_numpy() for name in ("station_id", "track_id"))
        return matrices.matrix(self.positions(ids), tracks, 1, (self.size, self.track_count))

    @_derived_property
    def evidence(self) -> Array:
        """How many plays and sampled tracks each repertoire rests on."""
        return self.plays + np.diff(self.sampled.indptr)

    @_derived_property
    def station_artists(self) -> Matrix:
        return self.by_artist(self.repertoire)

    @_derived_property
    def plays(self) -> Array:
        edges = self.content.station_tracks
        owners = self.positions(edges["station_id"].to_numpy())
        return np.bincount(owners, edges["plays"].to_numpy(), minlength=self.size)

    @_derived_property
    def stated_tags(self) -> Matrix:
        """The weights of the tags put on each public station itself. Its listings weigh alike."""
        edges, shape = self.content.station_tags, (self.size, self.tag_count)
        owners = self.positions(edges["station_id"].to_numpy())
        tag_ids, weights, shared = (edges[c].to_numpy() for c in ("tag_id", "weight", "shared"))
        several = self.pooled["listings"].to_numpy() > 1
        weights = weights / np.where(several, np.bincount(owners, weights, self.size), 1)[owners]
        groups = np.where(self.private, np.arange(self.size), self.listing_groups)
        pools = matrices.matrix(groups[owners], tag_ids, weights * shared, shape)
        return pools[groups] + matrices.matrix(owners, tag_ids, weights * ~shared, shape)

    @_derived_property
    def _shared_profiles(self) -> tuple[Matrix, Array]:
        """Without the genres that stations gave for themselves: what others may be guessed from."""
        return tags.station_profiles(self.stated_tags, self.tags_of(self.repertoire), self.evidence)

    @_derived_property
    def _profiles(self) -> tuple[Matrix, Matrix, Array]:
        known, trust = self._shared_profiles
        named = np.flatnonzero(self.listing_groups == np.arange(self.size))
        hints = tags.name_hints([self.names[at] for at in named], known[named], self.tag_ids)
        hints = hints[np.searchsorted(named, self.listing_groups)]
        if len(self.content.own_tags):
            played = self.tags_of(self.repertoire, np.arange(self.size))
            known, trust = tags.station_profiles(self.stated_tags, played, self.evidence)
        known, trust = known[self.stand_ins], trust[self.stand_ins]
        hints = matrices.only(hints, np.repeat(~tags.is_tagged(known), np.diff(hints.indptr)))
        hinted = np.diff(hints.indptr) > 0
        return known, known + matrices.shares(hints), np.where(hinted, HINT_TRUST, trust)

    @property
    def known_tags(self) -> Matrix:
        """Each station's shares of tags, from those put on it and on what it plays."""
        return self._profiles[0]

    @property
    def station_tags(self) -> Matrix:
        """`known_tags`, and for a station that has none, the tags that its name hints at."""
        return self._profiles[1]

    @property
    def tag_trust(self) -> Array:
        """How far each station's profile is believed: less if guessed, or stuffed with tags."""
        return self._profiles[2]

    @_derived_property
    def inferred_artist_tags(self) -> Matrix:
        """Shares for artists without `artist_tags`, and so for their tracks. Mark them if shown."""
        airtime, artists = self.station_artists, self.artist_tags
        known, trust = self._shared_profiles
        trust = trust * tags.well_founded(airtime, self.stated_tags, artists)
        return tags.spread_to_artists(airtime, known, trust, artists)

    @_derived_property
    def inferred_station_tags(self) -> Matrix:
        """Shares for stations without `known_tags`, from their artists'. Mark them if shown."""
        airtime = self.station_artists
        return tags.spread_to_stations(airtime, self.known_tags, self.inferred_artist_tags)

    @_derived_property
    def tag_rarity(self) -> Array:
        return tags.rarity(self.station_tags[self.leads])

    def as_vectors(self, profiles: Matrix) -> Matrix:
        """Tag profiles made ready for cosines: damped, weighted by rarity, and of length 1."""
        damped = profiles.data**TAG_DAMPING * self.tag_rarity[profiles.indices]
        return matrices.unit_rows(matrices.with_values(profiles, damped))

    @_derived_property
    def tag_vectors(self) -> Matrix:
        """Stations x tags, each shortened as far as its profile is in doubt."""
        vectors = self.as_vectors(kernels.prune_rows(self.station_tags, TAGS_IN_A_VECTOR))
        inferred = self.as_vectors(self.inferred_station_tags)
        inferred = matrices.scale_rows(inferred, INFERRED_TRUST * ~tags.is_tagged(vectors))
        return matrices.scale_rows(vectors, self.tag_trust) + inferred

    @_derived_property
    def vectors_by_tag(self) -> Matrix:
        return matrices.transposed(self.tag_vectors)

    @_derived_property
    def artist_vectors(self) -> Matrix:
        """Artists x tags, shortened where they are inferred."""
        stated = self.as_vectors(kernels.prune_rows(self.artist_tags, TAGS_IN_A_VECTOR))
        return stated + INFERRED_TRUST * self.as_vectors(self.inferred_artist_tags)

    @_derived_property
    def track_vectors(self) -> Matrix:
        return self.as_vectors(self.track_tags)

    def top_tags(self, profiles: Matrix, index: int, limit: int) -> list[tuple[str, float]]:
        """The names and weights of the strongest tags in one row."""
        tag_ids, weights = matrices.row(profiles, index)
        floor = np.partition(weights, -limit)[-limit] if len(weights) > limit else 0
        kept = (weights >= floor) & (weights > 0)
        labels = [self.tag_names[tag] for tag in tag_ids[kept]]
        named = zip(labels, weights[kept].tolist(), strict=True)
        return sorted(named, key=lambda pair: (-pair[1], pair[0]))[:limit]
