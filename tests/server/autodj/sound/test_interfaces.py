import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from graph.store import writer
from server import jobs
from server.autodj import planner, sound, sound_analysis
from server.commands import skywave

API = "/api/v1/stations/jazz/sound"
UNPLAYED = {"artist": "DRONE band 13", "title": "drone 13"}


def run(*arguments):
    result = CliRunner().invoke(skywave, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


def odd_playlist(path):
    names = [f"drone band {n},drone {n}" for n in range(9)] + ["beats band 1,beats 1"]
    path.write_text("\n".join(["artist,title", *names]))
    return path


def test_the_command_line_and_the_api_agree(home, client, bearer):
    body = client.get(f"{API}/alike", query_string=UNPLAYED | {"n": 5}, headers=bearer()).json
    listed = run("sound", "alike", "jazz", *UNPLAYED.values(), "-n", 5, "--format", "json")
    assert json.loads(listed)["items"] == body["items"]
    assert len(body["items"]) == 5 and body["track"]["suggested"] == ["drone"]
    assert np.linalg.norm(body["factors"]) == pytest.approx(1, abs=1e-5)
    points = client.get(f"{API}/map", headers=bearer()).json["items"]
    rows = list(csv.DictReader(run("sound", "map", "jazz").splitlines()))
    assert [float(row["x"]) for row in rows] == [point["x"] for point in points]
    assert len(rows) == 31 and "'=Siren" in {row["title"] for row in rows}


def test_a_filters_playlist_is_exported_in_order_of_excitement(home, client, bearer):
    known = sound.of_station(home, "jazz")
    number = int(known.features.steady.std(axis=0).argmax())
    rows = np.argsort(-known.features.steady[:, number])[:4]
    text = run("sound", "filter", "jazz", number + 1, "--layer=steady", "-n4", "--format=m3u")
    paths = text.splitlines()[2::2]
    assert paths == [known.track(row).path for row in rows] and Path(paths[0]).is_file()
    address = f"{API}/filters/steady/{number + 1}?n=4&format=m3u"
    assert client.get(address, headers=bearer()).text == text


def test_suggested_tags_can_be_imported(home, tmp_path):
    (tmp_path / "tags.csv").write_text(run("sound", "tags", "jazz", "--format", "csv"))
    run("import", tmp_path / "tags.csv")
    known = sound.of_station(home, "jazz")
    assert known.track(sound.row_named(home, known, **UNPLAYED)).tags == ["drone"]
    assert known.untagged() == []


def test_misfits_of_a_file_a_plan_and_a_posted_list(home, client, client_as, bearer, tmp_path):
    file = odd_playlist(tmp_path / "show.csv")
    assert "beats 1" in run("sound", "misfits", "jazz", file).splitlines()[1]
    planner.load(home, "jazz", file)
    planned = client.get(f"{API}/misfits?among=plan", headers=bearer()).json
    items = list(csv.DictReader(file.read_text().splitlines()))
    assert client.post(f"{API}/misfits", json={"items": items}, headers=bearer()).json == planned
    assert (planned["items"][0]["title"], planned["checked"]) == ("beats 1", 10)
    rows = client_as("admin").get("/studio/jazz/planner").text.split('<li class="plan-row')
    marked = {i["title"] for i, row in zip(items, rows[1:], strict=True) if "Sounds unlike" in row}
    assert marked == {item["title"] for item in planned["items"]}


def test_staff_start_the_job_and_follow_it(home, client, bearer):
    dj = bearer("dj", station="jazz")
    assert client.post(API, json={"size": "paper"}, headers=dj).status_code == 403
    assert client.post(API, json={}, headers=dj).status_code == 202
    jobs.run_pending(home)
    status = client.get(API, headers=dj).json
    assert (status["job"]["status"], status["tracks"], status["unplayed"]) == ("done", 31, 7)
    assert list(status["unreadable"]) == ["bad.flac"]


def test_refusals(home, client, bearer):
    writer.write(home.database, "stations", [{"station": "rock"}])
    assert client.get(API, headers=bearer("dj", station="rock")).status_code == 403
    for address, status in {
        "jazz/sound/filters/style/65": 404,
        "jazz/sound/filters/style/0": 404,
        "jazz/sound/filters/factors/1": 400,
        "jazz/sound/filters/peak/1?n=0": 400,
        "jazz/sound/alike?artist=Nobody&title=Broken": 404,
        "rock/sound/map": 404,
        "none/sound": 404,
    }.items():
        assert client.get(f"/api/v1/stations/{address}", headers=bearer()).status_code == status
    refused = client.post("/api/v1/stations/rock/sound", json={}, headers=bearer())
    assert "no music folder" in refused.json["message"]


def test_a_dj_explores_the_library(home, page_as, check_accessibility):
    page = page_as("dj", stations=["jazz"])
    page.goto("/studio/jazz/sound")
    expect(page.get_by_role("list", name="Unlike the library")).to_contain_text("<b>Alarm</b>")
    expect(page.get_by_text("bad.flac")).to_be_visible()
    check_accessibility(page)

    page.locator("circle[data-name^='beats 3 ']").first.click(force=True)
    expect(page.get_by_role("heading", name="Sounds like beats 3")).to_be_visible()
    page.get_by_label("Find a track").fill("drone 14")
    page.locator("#sound-found a").click()
    expect(page.get_by_role("heading", name="Sounds like drone 14")).to_be_visible()
    expect(page.locator("#sound-alike .chip")).to_have_text("drone")
    page.locator("#sound-number").select_option("9")
    export = page.locator("#sound-filter").get_by_role("link", name="M3U")
    expect(page.locator("#sound-filter a[href*='style/9']").first).to_be_visible()
    assert page.request.get(export.get_attribute("href")).text().startswith("#EXTM3U")
    page.set_viewport_size({"width": 390, "height": 844})
    check_accessibility(page)

    sound_analysis.forget(home, "jazz")
    page.reload()
    page.get_by_role("button", name="Analyse the library").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    check_accessibility(page)
