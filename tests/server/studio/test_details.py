import pytest

from graph.errors import SkywaveError
from graph.store.writer import write
from server.core import serving
from server.studio.details import details, edit
from server.tracks import airplay


@pytest.fixture(autouse=True)
def station(database):
    row = {"station": "s", "name": "S", "country": "PT", "tags": ["jazz", "Hip-Hop", "polka"]}
    write(database, "stations", [row])


def test_tags_can_be_taken_off_and_the_catalogue_follows(home):
    def profile():
        catalogue = serving.catalogue(home)
        return [tag for tag, _ in catalogue.top_tags(catalogue.stated_tags, 0, 9)]

    assert "polka" in profile()
    edit(home, "s", {}, ["JAZZ", " soul ", "Soul", ""])
    assert details(home, "s")["tags"] == profile() == ["jazz", "soul"]
    edit(home, "s", {}, [])
    assert details(home, "s")["tags"] == []


def test_only_the_details_given_change_and_one_can_be_blanked(home):
    edit(home, "s", {"country": " ", "description": "Late jazz"})
    found = details(home, "s")
    assert (found["name"], found["country"], found["description"]) == ("S", None, "Late jazz")
    assert len(found["tags"]) == 3


def test_a_new_zone_moves_times_that_came_without_one(home, database):
    noon = {"time": 1_704_801_600_000, "floating": True}
    write(database, "plays", [{"station": "s", "artist": "Ana", "title": "Blue", **noon}])
    edit(home, "s", {"timezone": "asia/tokyo"})
    assert airplay.recent_plays(home, "s")[0].start.isoformat() == "2024-01-09T12:00:00+09:00"


@pytest.mark.parametrize(
    "change",
    [{"url": "javascript:alert(1)"}, {"url": "http://"}, {"timezone": "Mars"}, {"name": "a\0"}],
)
def test_a_bad_detail_changes_nothing(home, change):
    before = details(home, "s")
    with pytest.raises(SkywaveError):
        edit(home, "s", {"country": "NO", **change}, ["rock"])
    assert details(home, "s") == before
