import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from profiles import matrices, tags


def shares(rows, columns):
    weights = arrays(
        np.float32, (rows, columns), elements=st.sampled_from([0, 0, 1, 3]), fill=st.nothing()
    )
    return weights.map(lambda dense: matrices.shares(matrices.Matrix(dense)))


@given(airtime=shares(3, 5), stations=shares(3, 2), artists=shares(5, 2))
def test_an_untagged_artist_gets_the_weighted_mean_of_its_stations(airtime, stations, artists):
    trust = np.array([1, 0.5, 0])
    inferred = tags.spread_to_artists(airtime, stations, trust, artists).toarray()
    for artist, own in enumerate(artists.toarray()):
        total = sum(airtime[s, artist] * trust[s] * stations.toarray()[s] for s in range(3))
        expected = total / total.sum() if total.any() and not own.any() else 0
        assert np.allclose(inferred[artist], expected, atol=1e-6)


def test_a_profile_from_a_few_tagged_plays_does_not_travel():
    airtime = matrices.Matrix([[0.05, 0.95], [0.05, 0.95], [0.2, 0.8]])
    stated, artists = matrices.Matrix([[0], [1], [0]]), matrices.Matrix([[1], [0]])
    assert tags.well_founded(airtime, stated, artists).tolist() == [False, True, True]
