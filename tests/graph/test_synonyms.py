import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.search import synonyms
from profiles.embedding import distinctive


@pytest.mark.parametrize(
    "spellings", [("80s", "1980s", "the '80s", "80's", "80er"), ("ballad", "Ballads music")]
)
def test_spellings_share_a_stem(spellings):
    assert len(set(map(synonyms.stem, spellings))) == 1


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("80s", "90s", True),
        ("rock", "hard rock", True),
        ("rock", "krautrock", True),
        ("male vocals", "female vocals", True),
        ("news", "noticias", False),
        ("90s dance", "dance 1990s", False),
        ("musica latina", "latin music", False),
    ],
)
def test_which_tags_differ(first, second, differ):
    assert synonyms.differ(first, second) == differ


def test_initials():
    labels = "Drum & Bass", "electronic dance music", "hard rock"
    assert list(map(synonyms.initials, labels)) == ["dnb", "edm", None]


@given(st.text(), st.text())
def test_differing_is_mutual_and_no_tag_differs_from_itself(first, second):
    assert synonyms.differ(first, second) == synonyms.differ(second, first)
    assert not synonyms.differ(first, first)


def test_what_is_mostly_filler_stays_short():
    vectors = np.array([[0.6, 0.8, 0], [0.96, 0, 0.28], [1, 0, 0]])
    left = distinctive(vectors, np.array([[2.0, 0, 0]]))
    np.testing.assert_allclose(left, [[0, 1, 0], [0, 0, 0.4], [0, 0, 0]], atol=1e-9)
