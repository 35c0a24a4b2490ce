import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graph import cooccurrence, embeddings
from graph.embeddings import Embeddings, digests
from profiles.matrices import Matrix


@given(st.lists(st.text(), unique=True), st.integers(0, 5), st.integers(0, 5))
def test_each_text_keeps_its_vector_as_others_come_and_go(texts, split, dropped):
    vectors = np.arange(len(texts), dtype=np.float32)[:, None]
    halves = (Embeddings.of("m", texts[half], vectors[half]) for half in np.s_[:split, split:])
    held = sum(halves, Embeddings("m")).only(texts[dropped:])
    assert held.lacking(texts) == texts[:dropped]
    found = held.vectors[held.rows(digests(texts[dropped:]))]
    assert found.ravel().tolist() == list(range(dropped, len(texts)))


@given(st.integers(0, 1000), st.integers(1, 4))
def test_nearest_agrees_with_comparing_every_pair(seed, count):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(12, 3)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    among = np.flatnonzero(random.random(12) < 0.5)
    expected = set()
    for row, vector in enumerate(vectors):
        near = sorted((-vector @ vectors[other], other) for other in among if other != row)
        expected |= {(row, other) for cosine, other in near[:count] if -cosine > embeddings.FLOOR}
    assert set(zip(*embeddings.nearest(vectors, among, count)[:2], strict=True)) == expected


def test_cooccurrence_by_hand():
    # Tags 0 and 1 never meet, but each is found beside tag 2. Tag 3 is alone.
    tagged = Matrix(np.array([[1, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]], dtype=np.float32))
    alike = cooccurrence.similarity(
        cooccurrence.profiles(tagged, np.arange(4)), np.r_[0, 0], np.r_[1, 3]
    )
    own, shared = np.log(5 / 2), np.log(5 / 3)
    np.testing.assert_allclose(alike, [shared**2 / (own**2 + shared**2), 0], atol=1e-6)
