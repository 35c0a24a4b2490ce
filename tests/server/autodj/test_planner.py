import csv
import io
import random
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from graph.errors import SkywaveError
from profiles.decay import DAY, HOUR, MINUTE, SECOND
from server.autodj import formats, orders, picking, planner, programming, rules
from server.autodj.context import StationContext
from server.core import clock
from server.studio import shows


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


def pins(home):
    waiting = orders.waiting(StationContext(home, "jazz"))
    return {each.id: (each.song.title, each.time) for each in waiting if each.kind == "pin"}


def with_news(home, add_tracks, minute):
    add_tracks({"artist": "Desk", "title": "Bulletin", "seconds": 60, "category": "news"})
    programming.change(
        home, "jazz", {"timed": [{"name": "News", "category": "news", "minutes": [minute]}]}
    )
    return (clock.now() + DAY) // HOUR * HOUR


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_exported_keeps_every_pin_veto_and_rule_or_says_so(
    home, sixty, add_tracks, tmp_path, seed
):
    draw, file = random.Random(seed), tmp_path / "list"
    start = with_news(home, add_tracks, 15) if seed % 2 else (clock.now() + DAY) // MINUTE * MINUTE
    end, vetoes = start + 30 * MINUTE, {}
    planner.generate(home, "jazz", 30, start)
    file.write_text(planner.export(home, "jazz", "m3u")[0])
    first = planner.current(home, "jazz").picks
    actions = "generate load append timed veto-named lift move remove swap pin pin unpin veto"
    for action in draw.sample(
        [*actions.split() * 2, "veto-artist", "pin-all", "unpin-all", "refit"], 30
    ):
        picks, before = planner.current(home, "jazz").picks, pins(home)
        at, to = (draw.choice([len(picks) - 1, draw.randrange(len(picks))]) for _ in range(2))
        song, may_go = draw.choice([p.song for p in first + picks if p.song.is_music]), set()
        try:
            if action == "generate":
                planner.generate(home, "jazz", 30, start)
            elif action == "load":
                planner.load(home, "jazz", file)
            elif action in ("append", "timed"):
                time = draw.randrange(start, end) if action == "timed" else None
                planner.append(home, "jazz", song.artist, song.title, time)
            elif action == "veto-named":
                vetoed = planner.veto(home, "jazz", song.artist, song.title)
                vetoes[vetoed.id], may_go = song.title, {each.id for each in vetoed.withdrawn}
            elif action == "lift":
                if vetoes:
                    orders.lift(home, "jazz", vetoes.popitem()[0])
            else:
                song, version = picks[at].song, planner.current(home, "jazz").version
                if vetoed := planner.edit(home, "jazz", version, action, at, to):
                    vetoes[vetoed.id] = song.title if action == "veto" else song.artist
                    may_go = {each.id for each in vetoed.withdrawn}
                elif action in ("remove", "swap", "unpin", "unpin-all"):
                    may_go = set(before) if action == "unpin-all" else {picks[at].order_id}
        except SkywaveError as error:
            assert ("is vetoed" if song.is_music else "not a song") in str(error)
            assert not song.is_music or {song.title, song.artist} & {*vetoes.values()}

        after = pins(home)
        assert set(before) - set(after) <= may_go, action
        if action not in ("move", "pin", "pin-all") and not may_go & set(before):
            assert before.items() <= after.items(), action
        rows = list(csv.DictReader(io.StringIO(planner.export(home, "jazz", "csv")[0])))
        times = [datetime.fromisoformat(row["start"]).timestamp() * SECOND for row in rows]
        assert times[0] == start and planner.current(home, "jazz").slot == (30, start)
        assert not {row[name] for row in rows for name in ("artist", "title")} & {*vetoes.values()}
        for title, time in (pin for pin in after.values() if pin[1] < end):
            assert any(
                -91 * SECOND <= begins - time <= 360 * SECOND or "Pinned for" in row["reason"]
                for row, begins in zip(rows, times, strict=True)
                if row["title"] == title
            ), action
        for place, row in enumerate(rows):  # the artist gap is longer than any of these plans
            if row["artist"] in (each["artist"] for each in rows[:place]):
                assert "artist_time" in row["relaxed"], action
        news = [(t, row) for t, row in zip(times, rows, strict=True) if row["category"] == "news"]
        for begins, row in news:
            assert abs(begins - start - 15 * MINUTE) <= 10 * SECOND or "timing" in row["relaxed"]
        if seed % 2 and not news and times[-1] >= start + 15 * MINUTE:
            assert any("is missing" in row["reason"] for row in rows), action
        planned = [pick.song for pick in picking.plan(home, "jazz", minutes=30, start=start).picks]
        assert {title for title, time in after.values() if time < end} <= {s.title for s in planned}
        assert not {name for s in planned for name in (s.artist, s.title)} & {*vetoes.values()}
        form = draw.choice([name for name in formats.FORMATS if name != "csv"])
        text = planner.export(home, "jazz", form)[0]
        assert re.findall(r"(Tune \d+|Bulletin)\.mp3", text.replace("%20", " ")) == [
            row["title"] for row in rows
        ]
        assert text.count("Not kept: ") == sum(bool(row["relaxed"]) for row in rows)


@pytest.mark.parametrize("taken_out", ["Tune", "Bulletin"])
def test_a_refit_brings_the_news_back_to_its_time(home, sixty, add_tracks, taken_out):
    start = with_news(home, add_tracks, 30)
    planner.generate(home, "jazz", 60, start)
    first, *picks = edit(home, "pin", 0)
    edit(home, "remove", 1 + [pick.song.title.split()[0] for pick in picks].index(taken_out))
    assert planner.current(home, "jazz").is_off_time
    assert re.search(
        "Not kept: within ten|News, at ..:30, is missing", planner.export(home, "jazz", "m3u")[0]
    )
    after = edit(home, "refit")
    [news] = [pick for pick in after if not pick.song.is_music]
    assert abs(news.start - start - 30 * MINUTE) <= 10 * SECOND
    assert after[0] == first and after[-1].song == picks[-1].song
    assert not any(pick.relaxed for pick in after) and not planner.current(home, "jazz").notes


def test_a_pin_at_the_time_of_the_news_follows_it(home, sixty, add_tracks):
    start = with_news(home, add_tracks, 30)
    planner.append(home, "jazz", "Band 0", "Tune 0", start + 29 * MINUTE)
    planner.generate(home, "jazz", 60, start)
    planner.append(home, "jazz", "Band 1", "Tune 2", start + 30 * MINUTE)
    picks = edit(home, "refit")
    times = {pick.song.title: (pick.start - start) / SECOND for pick in picks}
    assert abs(times["Bulletin"] - 1800) <= 10 and times["Tune 2"] > times["Bulletin"]
    assert sum(bool(pick.order_id) for pick in picks) == 2


def test_a_live_show_is_left_empty_unless_the_slot_is_its_own(home, sixty, client_as):
    start = (clock.now() + DAY) // HOUR * HOUR
    begins, ends = start + 30 * MINUTE, start + 90 * MINUTE
    shows.schedule(
        home, "jazz", shows.ShowPlan("Late Set", datetime.fromtimestamp(begins / 1000, UTC), 60)
    )
    planner.generate(home, "jazz", 120, start)
    assert "Late Set" in client_as("dj", stations=["jazz"]).get("/studio/jazz/planner").text
    assert not [p for p in edit(home, "remove", 0) if begins <= p.start < ends]
    [last] = [p for p in planner.current(home, "jazz").picks if p.start < ends][-1:]
    overruns = last.start + last.song.length > begins + 10 * SECOND
    assert ("It runs into Late Set" in planner.export(home, "jazz", "pls")[0]) == overruns
    before = [pick for pick in edit(home, "refit") if pick.start < ends]
    assert abs(before[-1].start + before[-1].song.length - begins) <= 10 * SECOND
    planner.append(home, "jazz", "Band 0", "Tune 0", begins)
    planner.generate(home, "jazz", 120, start)
    assert [p.start for p in planner.current(home, "jazz").picks if p.order_id] == [ends]
    planner.generate(home, "jazz", 60, begins)
    own = planner.current(home, "jazz")
    assert (own.picks[0].start, own.picks[0].song.title) == (begins, "Tune 0")
    assert len(own.picks) > 12 and not own.notes


def test_tracks_for_a_gap_are_spread_over_its_time_once_each(home, sixty, client_as):
    dj, day = client_as("dj", stations=["jazz"]), (clock.now() // DAY + 2) * DAY
    at = f"{datetime.fromtimestamp(day / 1000, UTC):%Y-%m-%d}T18:00"
    for n in 0, 2, 0, 4:
        form = {"do": "add", "artist": f"Band {n // 2}", "title": f"Tune {n}", "at": at}
        answer = dj.post("/studio/jazz/planner/order?gap=&daypart=weekday+evening", data=form)
        assert answer.location == "/studio/jazz/taste?daypart=weekday+evening"
    minutes = [(title, (time - day - 18 * HOUR) // MINUTE) for title, time in pins(home).values()]
    assert minutes == [("Tune 0", 0), ("Tune 2", 15), ("Tune 4", 30)]


def test_play_next_twice_airs_once(home, plan):
    context = StationContext(home, "jazz")
    position = context.position(plan[1].song.artist, plan[1].song.title)
    assert len({orders.add(StationContext(home, "jazz"), "pin", position) for _ in "ab"}) == 1
    songs = [pick.song for pick in planner.current(home, "jazz").picks]
    assert songs == [plan[1].song, plan[0].song, *(pick.song for pick in plan[2:])]
    assert picking.hand_out_next(home, "jazz").song == plan[1].song
    with pytest.raises(SkywaveError, match="cued already"):
        orders.add(StationContext(home, "jazz"), "pin", position)


def test_a_pin_on_the_last_row_stays_when_the_rest_is_generated_again(home, plan):
    edit(home, "pin", len(plan) - 1)
    for _ in range(4):
        planner.generate(home, "jazz", 60, None)
        [kept] = [pick for pick in planner.current(home, "jazz").picks if pick.order_id]
        assert kept.song == plan[-1].song and abs(kept.start - plan[-1].start) < 270_000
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


@pytest.mark.parametrize(
    "view",
    [
        "",
        "/rules",
        "/playout",
        "/categories",
        "/proposal",
        "/clocks",
        "/clocks/edit",
        "/clocks/timed",
    ],
)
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
    page.get_by_label("Artist or title").fill(third)
    found = page.locator(".plan-found li").filter(has=page.get_by_text(third, exact=True))
    found.get_by_role("button", name="Veto artist").click()
    expect(page.get_by_text("every track", exact=True)).to_be_visible()
    expect(page.locator(".plan-pinned")).to_have_count(0)
    third = names.first.inner_text()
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
