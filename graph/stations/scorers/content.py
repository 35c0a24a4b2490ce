"""Scorers that match the tags and artists that a listener likes with a station's."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graph import cooccurrence
from graph.catalogue import Catalogue
from graph.embeddings import nearest, tag_texts
from graph.fusion import Term
from graph.snapshot import Snapshot
from graph.stations.scorers import grounds
from graph.stations.scorers.base import (
    Evidence,
    Query,
    Retrieval,
    Role,
    Scorer,
    State,
    Table,
    station_shares,
)
from profiles import adaptive, kernels, matrices
from profiles.matrices import Array, Matrix, Rows, inverse

DISLIKE_WEIGHT = 0.5
"""Rocchio's weight on what was disliked or skipped, beside 1 on what was heard and liked."""
KINDRED_DISLIKE_WEIGHT, KINDRED = 0.1, 0.25
"""The weight falls to this as the dislikes near this cosine with what the listener says they like:
to turn down one jazz station is then to ask for another."""
BOOST = adaptive.FAVOURITE * math.log(2)
"""A boosted tag counts like a favourite, or like half of all the rest if that is more."""


def taste_vectors(query: Query) -> Array:
    """Listeners x tags: Rocchio's query, weighted by rarity, the liked side being of length 1."""
    histories, catalogue = query.histories, query.catalogue

    stations, tracks = histories.stations, histories.tracks

    def tags(on_stations: Array, on_tracks: Array) -> Array:
        weights = kernels.csr_matmul(stations.rows(on_stations), catalogue.tag_vectors)
        if tracks.size:
            kernels.add_csr_matmul(
                weights, histories.on_artists(on_tracks), catalogue.artist_vectors
            )
            kernels.add_csr_matmul(weights, tracks.rows(on_tracks), catalogue.track_vectors)
        return weights

    liked = tags(stations.taste, tracks.taste)
    stated = disliked = praised = liked[:0]
    if histories.states_tags:
        stated = histories.stated_tags.toarray()
    if np.count_nonzero(stations.distaste) or np.count_nonzero(tracks.distaste):
        disliked = tags(stations.distaste, tracks.distaste)
        praised = tags(stations.praise, tracks.praise)
    _rocchio(liked, stated, disliked, praised)
    return liked


@kernels.vectorised
def _length(vector: Array) -> float:
    return math.sqrt(kernels.dot(vector, vector)) + 1e-9


@kernels.vectorised
def _rocchio(liked: Array, stated: Array, disliked: Array, praised: Array) -> None:
    """Adds the `stated` to `liked`, and takes the `disliked` from it. Either may have no rows."""
    for row in range(len(liked)):
        own = liked[row]
        if len(stated):
            weight = np.float32(max(_length(own) / 2, BOOST))
            for tag, said in enumerate(stated[row]):
                own[tag] = 0 if said < 0 else own[tag] + said * weight
        length = _length(own)
        for tag in range(len(own)):
            own[tag] *= np.float32(1 / length)
        if len(disliked):
            against = disliked[row]
            boosted = np.maximum(stated[row], np.float32(0)) if len(stated) else np.zeros_like(own)
            kinship = max(
                kernels.dot(against, praised[row]) / _length(praised[row]),
                kernels.dot(against, boosted) / _length(boosted),
            ) / _length(against)
            fall = min(kinship / KINDRED, 1) * (DISLIKE_WEIGHT - KINDRED_DISLIKE_WEIGHT)
            # However many they are, they never outweigh the likes.
            scale = np.float32((DISLIKE_WEIGHT - fall) / max(_length(against), length))
            for tag in range(len(own)):
                own[tag] -= scale * against[tag] * np.float32(boosted[tag] == 0)


def _whole_artists(catalogue: Catalogue) -> Array:
    """For each track id: whether it stands for its artist as a whole."""
    whole = catalogue.content.tracks.filter("is_artist")["id"].to_numpy()
    return np.bincount(whole, minlength=catalogue.track_count) > 0


def heard_artists(query: Query) -> Rows:
    """Listeners x artists: the taste for their tracks."""
    return kernels.sum_duplicates(query.histories.on_artists(query.histories.tracks.taste))


def artist_tastes(query: Query) -> Rows:
    """Listeners x artists: taste less distaste.

    What the listener says of an artist as a whole holds, whatever they did with single tracks.
    """
    histories, tracks = query.histories, query.histories.tracks
    if not np.count_nonzero(tracks.distaste):
        return query.derived(heard_artists)
    starts, artists, weights = histories.on_artists(tracks.taste)
    owners = np.repeat(np.arange(histories.size), np.diff(starts))
    pairs = owners * query.catalogue.artist_count + artists
    whole = query.catalogue.derived(_whole_artists)[tracks.targets].astype(np.float32)
    liked, disliked = (
        np.isin(pairs, pairs[histories.on_artists(whole * (said > 0)).data == 1])
        for said in (tracks.praise, tracks["disliked"])
    )
    weights = weights * ~disliked - histories.on_artists(tracks.distaste).data * ~liked
    return kernels.sum_duplicates(Rows(starts, artists, weights))


def nameable_taste(evidence: Evidence) -> Array:
    """The listener's taste vector, in the tags that a reason may name."""
    return grounds.liked_tags(evidence.query.histories, evidence.query.derived(taste_vectors)[0])


def _top_tags(evidence: Evidence) -> list[list[int]]:
    vectors = evidence.query.catalogue.derived(grounds.real_vectors)
    if not len(vectors.data):
        return [[]] * len(evidence.stations)
    return evidence.top_shared(evidence.derived(nameable_taste), vectors, 2)[0]


def explain_by_tags(evidence: Evidence, place: int) -> str | None:
    if not (tags := evidence.derived(_top_tags)[place]):
        return None
    catalogue, station = evidence.query.catalogue, evidence.stations[place]
    names = " and ".join([catalogue.tag_names[tag] for tag in tags])
    starts = catalogue.known_tags.indptr
    if starts[station] < starts[station + 1]:
        return f"Also strong on {names}" if evidence.similar else f"Matches your taste for {names}"
    hinted = len(matrices.row(catalogue.station_tags, station)[0])
    guess = f"Its name suggests {names}" if hinted else f"Its artists suggest {names} (inferred)"
    return guess if evidence.similar else f"{guess}, which you like"


def _top_artists(evidence: Evidence) -> tuple[list[list[int]], list[int]]:
    catalogue = evidence.query.catalogue
    liked = grounds.dense_row(*evidence.query.derived(artist_tastes)[1:], catalogue.artist_count)
    return evidence.top_shared(liked, catalogue.derived(grounds.regular_artists), 2)


def explain_by_artists(evidence: Evidence, place: int) -> str | None:
    if not evidence.query.histories.tracks.size:
        return None
    tops, sizes = evidence.derived(_top_artists)
    if not tops[place]:
        return None
    names = " and ".join([evidence.query.catalogue.artist_names[artist] for artist in tops[place]])
    if sizes[place] > len(tops[place]):
        return f"Plays {sizes[place]:,} artists you like, such as {names}"
    return f"Plays {names}, whom you like"


def by_tags(catalogue: Catalogue) -> Table:
    """For weights on tags: each station's tag vector."""
    return Table(catalogue.vectors_by_tag, catalogue.tag_vectors)


class TagScorer(Scorer):
    """A scorer that is explained by the tags that the listener and the station share."""

    role = Role.CONTENT

    def table(self, state: State, catalogue: Catalogue) -> Table:
        return by_tags(catalogue)

    def explain(self, state: State, evidence: Evidence, place: int) -> str | None:
        return explain_by_tags(evidence, place)


class TagMatch(TagScorer):
    """How alike the listener's and the station's tag profiles are."""

    default_term = Term(6.0, 1.0)
    fallback_term = Term(1.0, 1.0)  # nothing else reaches a new station
    retrieval = Retrieval(4, 0.1)

    def features(self, state: State, query: Query) -> Array | None:
        return query.derived(taste_vectors) if len(query.catalogue.tag_vectors.data) else None


@dataclass(frozen=True)
class Related(TagScorer):
    """Whether the station's tags say what the listener's do, in other words.

    The listener's tag vector, moved one step along links between tags, times the station's.
    Each tag is linked with the common tags nearest in meaning. A link weighs their similarity
    times the root of how alike they co-occur, so words that only look alike stay apart. Without
    tag vectors there are no links, and no opinion.
    """

    default_term = Term(2.0, 1.0)

    links: int = 10
    common_tags: int = 3_000

    def fit(self, snapshot: Snapshot) -> State | None:
        catalogue, embeddings = snapshot.catalogue, snapshot.embeddings
        if embeddings is None:
            return {}
        tags, rows = catalogue.derived(tag_texts).within(embeddings)
        tagged = cooccurrence.taggings(catalogue)
        common = matrices.commonest(cooccurrence.uses(tagged)[tags], self.common_tags, least=1)
        firsts, seconds, near = nearest(embeddings.vectors[rows], common, self.links)
        alike = cooccurrence.similarity(cooccurrence.profiles(tagged, tags), firsts, seconds)
        shape = catalogue.tag_count, catalogue.tag_count
        links = matrices.matrix(tags[firsts], tags[seconds], near * np.sqrt(alike), shape)
        links = kernels.prune_rows(links.maximum(links.T).tocsr(), self.links)
        # A tag with many near-synonyms hands on no more than its own weight.
        return {"links": matrices.scale_rows(links, 1 / np.maximum(links.sum(axis=1), 1))}

    def features(self, state: State, query: Query) -> Array | None:
        if "links" not in state:
            return None
        taste = query.derived(taste_vectors)
        return kernels.dense_csr_matmul(taste, state["links"], query.catalogue.tag_count)


@dataclass(frozen=True)
class Filled(TagScorer):
    """The listener's liking for a station, predicted from its tags.

    Content-filled collaborative filtering: a ridge regression fills in the listener's row.
    With F the tag vectors of stations that have listeners, the score is x D F (F'F + penalty)^-1 f
    for any station f. D divides by the root of a station's audience: hearing a small station says
    more. The inverse discounts tags that tend to come together, which a cosine counts twice.
    All before f is multiplied out at training, keeping the strongest tags in each station's row.
    """

    retrieval = Retrieval(3)
    arrays = ("tags",)

    penalty: float = 3.0
    most_tags: int = 3_000
    tags_kept: int = 48

    def fit(self, snapshot: Snapshot) -> State | None:
        audience, vectors = snapshot.audience(), snapshot.catalogue.tag_vectors
        heard = np.flatnonzero(audience)
        uses = np.bincount(vectors[heard].indices, minlength=vectors.shape[1])
        tags = matrices.commonest(uses, self.most_tags, least=3)
        if not len(tags):
            return None
        common = vectors[:, tags]
        gram = kernels.csr_matmul(matrices.transposed(common[heard]), common[heard])
        precision = inverse(gram, self.penalty)
        common = matrices.scale_rows(common, (audience + 0.5) ** -0.5)
        runs = kernels.blocks(len(audience), 8 * len(tags))
        rows = (kernels.csr_matmul(common[run], precision) for run in runs)
        kept = sparse.vstack([kernels.prune_rows(run, self.tags_kept) for run in rows], "csr")
        columns = tags.astype(np.int32)[kept.indices]
        return {"tags": Matrix((kept.data, columns, kept.indptr), vectors.shape)}

    def features(self, state: State, query: Query) -> Array | None:
        if (shares := query.derived(station_shares)) is None:
            return None
        return kernels.csr_matmul(shares, state["tags"], query.catalogue.tag_count)


class Boosts(TagScorer):
    """The tags that the listener has boosted or muted."""

    role = Role.FIXED
    default_term = Term(2.0, 0.5)

    def features(self, state: State, query: Query) -> Array | None:
        if not query.histories.states_tags:
            return None
        return np.sign(query.histories.stated_tags.toarray(), dtype=np.float32)


def _stations_by_tag(catalogue: Catalogue) -> Matrix:
    return matrices.transposed(catalogue.station_tags)


class Ibrs(TagScorer):
    """The paper's individual model: how near the listener's tags are to the station's.

    After Ignatov, Nikolenko, Abaev and Poelmans (2016). For rows that add up to 1, one minus half
    the Manhattan distance is the sum over t of min(a_ut, b_rt).
    """

    role = Role.WELL_KNOWN_COLD  # it leans to rich profiles, as audiences do

    def score(self, state: State, query: Query) -> Array | None:
        return kernels.min_sum(query.histories.tags, query.catalogue.derived(_stations_by_tag))


def _stations_by_artist(catalogue: Catalogue) -> Matrix:
    airtime = catalogue.station_artists
    return matrices.transposed(matrices.with_values(airtime, np.sqrt(airtime.data)))


class ArtistMatch(Scorer):
    """How much of the station's airtime goes to the listener's artists.

    It is Bhattacharyya's coefficient of the two.
    """

    role = Role.CONTENT
    default_term = Term(1.0, 0.2)
    retrieval = Retrieval(5)
    emphasis = 2

    def features(self, state: State, query: Query) -> Rows | None:
        histories, catalogue = query.histories, query.catalogue
        if not histories.tracks.size or not len(catalogue.repertoire.data):
            return None
        starts, artists, tastes = query.derived(artist_tastes)
        net = Rows(starts, artists, np.copysign(np.sqrt(np.abs(tastes)), tastes))
        return kernels.thinned(kernels.unit_rows(net))

    def table(self, state: State, catalogue: Catalogue) -> Table:
        return Table(catalogue.derived(_stations_by_artist))

    def explain(self, state: State, evidence: Evidence, place: int) -> str | None:
        return explain_by_artists(evidence, place)
