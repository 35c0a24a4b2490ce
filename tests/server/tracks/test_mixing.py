import pytest
from playwright.sync_api import expect

from graph.store import writer
from profiles.decay import MINUTE
from server.core import clock


@pytest.fixture(autouse=True)
def music(home):
    """Two stations, each of eight artists with four tracks, and one listener's own recording."""
    start, plays, tags = clock.now() - 100 * MINUTE, [], []
    for tag in "folk", "metal":
        for n in range(32):
            named = {"artist": f"{tag.title()} {n // 4}", "title": f"<i>{tag}</i> tune {n}"}
            plays.append(named | {"station": f"{tag}-fm", "time": start + 3 * n * MINUTE})
            tags.append({"artist": named["artist"], "tag": tag})
    writer.write(home.database, "plays", plays)
    writer.write(home.database, "tags", tags)
    private = {"listener": "ann", "artist": "Folk 0", "title": "Private demo"}
    writer.write(home.database, "listens", [private])


def mix(client, **query):
    return client.get("/api/v1/mix", query_string={"n": 12} | query)


@pytest.mark.parametrize(
    "seed",
    [{"tag": "FOLK"}, {"artist": "folk 1"}, {"artist": "Folk 1", "title": "<i>folk</i> tune 5"}],
)
def test_a_mix_keeps_to_its_theme_with_artists_apart(client, seed):
    items = mix(client, **seed).json["items"]
    artists = [item["artist"] for item in items]
    assert len(items) == 12 and {item["station"] for item in items} == {"folk-fm"}
    assert all(len(set(artists[at : at + 6])) == 6 for at in range(7))
    assert all(item["reason"] for item in items)
    assert items[0]["title"] == seed.get("title", items[0]["title"])


def test_a_like_stays_and_a_skip_goes(client):
    items = mix(client, tag="folk").json["items"]
    steered = mix(client, tag="folk", liked=items[5]["id"], skipped=items[0]["id"]).json["items"]
    assert steered[0]["id"] == items[5]["id"]
    assert items[0]["id"] not in [item["id"] for item in steered]


def test_a_track_that_only_a_listener_has_named_never_shows(client):
    for seed in {"liked": range(1, 100)}, {"artist": "Folk 0", "title": "private DEMO"}, {}:
        assert "Private" not in mix(client, tag="folk", n=100, **seed).text


def test_bad_seeds_get_a_sentence(client):
    assert mix(client).status_code == mix(client, title="Blue").status_code == 400
    assert mix(client, artist="Nobody").json["message"].startswith("Too little is known about")
    assert "Too little is known about Nobody" in client.get("/mix?artist=Nobody").text


def test_a_visitor_starts_and_steers_a_mix(page_as, check_accessibility):
    page = page_as("visitor", phone=True)
    page.goto("/mix")
    check_accessibility(page)
    page.get_by_role("link", name="metal", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("metal")
    names = page.locator(".mix-name strong")
    first = names.first.inner_text()
    assert first.startswith("<i>metal</i>")
    page.get_by_role("link", name=f"Skip {first}", exact=True).click()
    expect(names.first).not_to_have_text(first)
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().count("\n") == 26
