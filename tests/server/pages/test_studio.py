import csv
import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import event

from graph.store.writer import write
from server.accounts import users
from server.demo import network
from server.stations import dead_streams
from server.studio import details

FLAGSHIP = "lamplighter-radio"
PAGES = "overview", "taste", "times", "tracks", "play-log", "shows", "settings"
MARKUP = "<img src=x>"


def open_tab(page, label):
    tab = page.get_by_role("navigation", name="Studio").get_by_role("link", name=label, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def test_a_dj_studies_the_audience_and_schedules_a_show(home, page_as, check_accessibility):
    network.fill(home, now=1_711_022_400_000, days=4)
    page = page_as("dj", stations=[FLAGSHIP])
    page.goto("/studio")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lamplighter Radio")
    expect(page.get_by_role("link", name="Settings")).to_have_count(0)
    expect(page.get_by_role("table", name="strongest tags")).to_contain_text("indie")
    check_accessibility(page)

    page.get_by_role("link", name="7 days").click()
    page.wait_for_url("**period=7d")
    open_tab(page, "Taste")
    assert "period=7d" in page.url
    expect(page.get_by_role("table", name="Tracks to fill the gap")).to_contain_text("synthwave")
    with page.expect_download() as download:
        page.get_by_role("link", name="Audience tags as CSV").click()
    with download.value.path().open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["tag"] == "indie"
    check_accessibility(page)

    page.set_viewport_size({"width": 390, "height": 844})
    open_tab(page, "Times")
    page.get_by_role("link", name="folk", exact=True).click()
    expect(page.get_by_role("img", name="folk by weekday and hour")).to_be_visible()
    check_accessibility(page)
    open_tab(page, "Tracks")
    expect(page.get_by_role("table", name="Tune-outs by track")).to_contain_text("Loses them")
    check_accessibility(page)

    open_tab(page, "Shows")
    page.get_by_label("Title").fill("Night Shift")
    page.get_by_label("Starts").fill("2090-01-06T20:00")  # a Friday
    page.get_by_role("button", name="Schedule it").click()
    expect(page.get_by_role("alert")).to_contain_text("overlaps the show 'Lamps On'")
    page.get_by_label("Starts").fill("2090-01-06T23:00")
    page.get_by_role("button", name="Schedule it").click()
    expect(page.get_by_role("listitem").filter(has_text="Night Shift")).to_contain_text(
        "23:00–01:00"
    )
    check_accessibility(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove Night Shift").click()
    expect(page.get_by_role("button", name="Remove Night Shift")).to_have_count(0)
    page.expected_errors.append("400")


def test_an_owner_edits_the_station_and_invites_a_dj(home, page_as, password, check_accessibility):
    write(home.database, "stations", [{"station": "jazz", "tags": ["jazz", "polka"]}])
    page = page_as("owner", stations=["jazz", "other"], phone=True, dark=True)
    page.goto("/studio")
    check_accessibility(page)
    page.get_by_role("link", name="jazz").click()
    expect(page.get_by_role("heading", name="Nobody has tuned in yet")).to_be_visible()
    check_accessibility(page)

    open_tab(page, "Settings")
    page.get_by_label("Name", exact=True).fill("Cellar Jazz")
    page.get_by_label("Tags").fill("jazz, bebop")
    page.get_by_label("Time zone").select_option("Europe/Lisbon")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cellar Jazz")
    saved = details.details(home, "jazz")
    assert (saved["tags"], saved["timezone"]) == (["bebop", "jazz"], "Europe/Lisbon")

    page.get_by_role("button", name="Make a link").click()
    link = page.locator(".copyable code").inner_text()
    check_accessibility(page)
    guest = page_as("visitor")
    guest.goto(link)
    guest.locator("[name=name]").fill("newcomer")
    guest.locator("[name=password]").fill(password)
    guest.get_by_role("button", name="Create account and join").click()
    guest.get_by_role("link", name="Studio").first.click()
    expect(guest.get_by_role("heading", level=1)).to_have_text("Cellar Jazz")

    page.goto("/studio/jazz/settings")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove newcomer").click()
    expect(page.get_by_role("button", name="Remove newcomer")).to_have_count(0)
    assert guest.request.get("/studio/jazz/overview").status == 403


def add_audience(database, key, size, time):
    rows = [{"listener": f"{key}{n}", "time": time, "seconds": 90} for n in range(size)]
    write(database, "listens", [{**row, "station": at} for row in rows for at in (key, "far")])
    write(
        database,
        "stations",
        [{"station": at, "name": MARKUP, "tags": [MARKUP + at]} for at in (key, "far")],
    )
    play = {"station": key, "artist": MARKUP, "time": 1_700_000_000_000}
    write(
        database,
        "plays",
        [{**play, "title": f"{MARKUP}{n}", "time": play["time"] + n * 60_000} for n in range(size)],
    )


@pytest.mark.parametrize(
    ("size", "time"), [(0, None), (3, 1_700_000_000_000), (8, None), (8, 1_700_000_000_000)]
)
def test_every_page_opens_for_any_audience_and_names_stay_text(database, client_as, size, time):
    add_audience(database, "a/b", size, time)
    owner = client_as("owner", stations=["a/b"])
    for path in (*PAGES, "overview?period=7d", "taste?period=7d", "times?period=7d"):
        response = owner.get(f"/studio/a~~2Fb/{path}")
        assert response.status_code == 200, path
        assert MARKUP not in response.text
        assert not re.search(r"\bNone\b|\bnan\b", response.text.replace("None yet", ""))


def test_a_dj_sees_only_their_own_station_and_cannot_run_it(home, client_as, make_user):
    owner = make_user("owner", stations=["mine", "theirs"])
    dj = client_as("dj", stations=["mine"])
    assert {dj.get(f"/studio/theirs/{path}").status_code for path in PAGES} == {403}
    assert client_as("listener").get("/studio").status_code == 403
    for path in "details", "settings", f"team/{owner.id}/remove", "invitations/1/withdraw":
        assert dj.post(f"/studio/mine/{path}").status_code == 403
    assert len(users.of_station(home, "mine")) == 2


def test_the_number_of_queries_does_not_grow_with_the_audience(database, client_as, monkeypatch):
    monkeypatch.setattr(dead_streams, "EXPIRY_STEP", 2**62)
    add_audience(database, "small", 6, 1_700_000_000_000)
    add_audience(database, "large", 60, 1_700_000_000_000)
    admin, queries = client_as("admin"), []
    admin.get("/studio/far/overview")
    event.listen(database.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))

    def count(key):
        queries.clear()
        assert all(admin.get(f"/studio/{key}/{path}").status_code == 200 for path in PAGES)
        return sum("INSERT" not in query for query in queries)  # a first look fills the roster

    assert count("large") == count("small")
