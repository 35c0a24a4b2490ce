"""In a browser, against a server in this process, so that the model is not loaded again."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from server import jobs


@pytest.fixture
def server(app):
    running = make_server("127.0.0.1", 0, app, threaded=True)
    running.url = f"http://127.0.0.1:{running.port}"
    threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
    yield running
    running.shutdown()


def test_an_admin_embeds_and_tidies_tags(home, untidy, page_as, check_accessibility):
    page = page_as("admin", phone=True)
    page.goto("/admin/names/tag")
    page.get_by_role("link", name="Suggested merges").click()
    pairs = page.get_by_role("list", name="Suggested merges").get_by_role("listitem")
    expect(pairs).to_have_count(2)
    page.get_by_role("button", name="Embed now").click()
    page.get_by_text("Waiting for its turn").wait_for()
    jobs.run_pending(home)
    pairs.filter(has_text="kids").wait_for()
    check_accessibility(page)
    pairs.filter(has_text="kids").get_by_role("button", name="Merge").click()
    page.get_by_text("kids now counts as children.").wait_for()
    pairs.filter(has_text="dnb").get_by_role("button", name="Keep apart").click()
    page.get_by_text("dnb and drum and bass stay apart.").wait_for()
    expect(pairs).to_have_count(1)


def test_a_visitor_starts_from_their_own_words(embedded, page, check_accessibility):
    page.goto("/")
    page.get_by_placeholder("or your own words").fill("calm piano for late work")
    page.locator("#pick-suggestions").get_by_text("piano", exact=True).click()
    page.locator("#pick-foretaste").get_by_text("Eighty-Eight").first.wait_for()
    page.goto("/search")
    page.get_by_placeholder("or your own words").fill("cooking")
    page.get_by_role("heading", name="1 station nearest in meaning").wait_for()
    expect(page.locator(".radio-cards > li")).to_contain_text(["Channel Nine"])
    check_accessibility(page)
