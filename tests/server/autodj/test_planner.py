import pytest
from playwright.sync_api import expect

from graph.errors import SkywaveError
from server.autodj import orders, picking, planner, rules
from server.autodj.context import StationContext


def edit(home, *action):
    planner.edit(home, "jazz", planner.current(home, "jazz").version, *action)
    return planner.current(home, "jazz").picks


@pytest.fixture
def plan(home, sixty):
    planner.generate(home, "jazz", 60, None)
    return planner.current(home, "jazz").picks


def test_a_pinned_plan_airs_in_its_edited_order(home, plan):
    edit(home, "pin-all")
    picks = edit(home, "move", 0, 3)
    assert [pick.song for pick in picks[:4]] == [plan[at].song for at in (1, 2, 3, 0)]
    assert [picking.hand_out_next(home, "jazz").song for _ in range(5)] == [
        p.song for p in picks[:5]
    ]


def test_a_pin_stays_when_the_rest_is_generated_again(home, plan):
    edit(home, "pin", 8)
    planner.generate(home, "jazz", 60, None)
    [kept] = [pick for pick in planner.current(home, "jazz").picks if pick.order_id]
    assert kept.song == plan[8].song and -90_000 <= kept.start - plan[8].start < 270_000
    edit(home, "unpin-all")
    assert orders.waiting(StationContext(home, "jazz")) == []


def test_a_swap_keeps_clear_of_the_rows_on_both_sides(home, plan):
    for _ in range(10):
        picks = edit(home, "swap", 4)
        assert len({pick.song.artist for pick in picks}) == len(plan)
    assert [p.song for p in picks[:4] + picks[5:]] == [p.song for p in plan[:4] + plan[5:]]


def test_a_clash_made_by_hand_is_shown_and_a_veto_clears_it(home, plan):
    planner.append(home, "jazz", plan[-1].song.artist, plan[-1].song.title)
    assert "repeat" in planner.current(home, "jazz").picks[-1].relaxed
    picks = edit(home, "veto-artist", len(plan))
    assert len(picks) == len(plan) + 1 and not any(pick.relaxed for pick in picks)
    assert plan[-1].song.artist not in {pick.song.artist for pick in picks}


def test_an_edit_of_a_plan_that_has_changed_is_refused(home, plan):
    seen = planner.current(home, "jazz").version
    edit(home, "remove", 0)
    with pytest.raises(SkywaveError, match="changed meanwhile"):
        planner.edit(home, "jazz", seen, "veto", 1)
    assert orders.vetoes(StationContext(home, "jazz")) == []


@pytest.mark.parametrize("view", ["", "/rules", "/playout"])
def test_the_pages_serve_an_empty_station_to_its_staff_only(client_as, view):
    assert client_as("dj", stations=["jazz"]).get(f"/studio/jazz/planner{view}").status_code == 200
    assert client_as("dj", stations=["rock"]).get(f"/studio/jazz/planner{view}").status_code == 403


def test_a_dj_plans_a_slot_in_the_browser(home, sixty, add_tracks, page_as, check_accessibility):
    add_tracks("<img src=x> - <script>Zed</script>", seconds=4000)
    page = page_as("dj", stations=["jazz"])
    page.goto("/studio/jazz/planner")
    page.get_by_label("Fill").select_option("30")
    page.get_by_role("button", name="Generate").click()
    expect(page.get_by_text("Every rule kept")).to_be_visible()
    rows, names = page.locator(".plan-row"), page.locator(".plan-row strong")
    first, second, third = names.all_inner_texts()[:3]

    page.get_by_role("button", name=f"Move {first} down").click()
    expect(names.first).to_have_text(second)
    expect(page.get_by_role("button", name=f"Move {first} down")).to_be_focused()
    rows.nth(2).drag_to(rows.first)
    expect(names.first).to_have_text(third)
    page.get_by_role("button", name=f"Pin {third}", exact=True).click()
    expect(page.locator(".plan-pinned")).to_have_count(1)
    page.get_by_role("button", name=f"More for {second}", exact=True).click()
    page.get_by_role("button", name="Veto this track").click()
    expect(page.get_by_role("button", name=f"Lift the veto on {second}")).to_be_visible()
    assert second not in names.all_inner_texts()
    page.get_by_label("Artist or title").fill("zed")
    page.get_by_role("button", name="Request").click()
    expect(page.get_by_role("button", name="Withdraw <script>Zed</script>")).to_be_visible()
    check_accessibility(page)

    listed = names.all_inner_texts()
    with page.expect_download() as download:
        page.get_by_role("link", name="XSPF").click()
    page.get_by_role("button", name=f"Move {third} down").click()
    expect(names.first).not_to_have_text(third)
    page.get_by_label("M3U, PLS, XSPF or CSV").set_input_files(download.value.path())
    page.get_by_role("button", name="Open", exact=True).click()
    expect(names).to_have_text(listed)
    page.set_viewport_size({"width": 390, "height": 844})
    check_accessibility(page)


def test_rules_and_playout_on_a_phone(home, sixty, page_as, check_accessibility):
    picking.hand_out_next(home, "jazz")
    page = page_as("admin", phone=True, dark=True)
    page.goto("/studio/jazz/planner/rules")
    page.get_by_role("group", name="Same artist").get_by_label("Minutes").fill("120")
    page.get_by_label("Picks for the audience").fill("75")
    page.get_by_role("button", name="Save the rules").click()
    expect(page.get_by_text("The rules are saved")).to_be_visible()
    page.get_by_label("Name").fill("Breakfast")
    page.get_by_text("Sun", exact=True).click()
    page.get_by_label("Only tracks tagged").fill("Bebop, polka")
    page.get_by_role("button", name="Add the daypart").click()
    expect(page.get_by_text("60 tracks fit")).to_be_visible()
    saved = rules.of_station(home, "jazz")
    assert (saved.artist.minutes, saved.audience, len(saved.dayparts[0].days)) == (120, 0.75, 6)
    check_accessibility(page)

    page.get_by_role("link", name="Playout").click()
    expect(page.get_by_text("Cued")).to_be_visible()
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the script").click()
    assert "/api/v1/stations/jazz" in download.value.path().read_text()
