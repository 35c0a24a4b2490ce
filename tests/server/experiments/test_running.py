import json

import httpx
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from sqlalchemy import event, select

from graph.errors import DiskFullError, SkywaveError
from graph.stations.request import Request
from graph.store.writer import write
from profiles.decay import DAY, MINUTE
from server import jobs
from server.admin import erasure
from server.commands import skywave
from server.core import clock
from server.experiments import impressions as experiments_impressions
from server.experiments import lifecycle, results
from server.experiments.design import SETTLING, Plan
from server.experiments.lifecycle import impressions
from server.lab import training
from server.stations import recommending
from server.stations.recommending import Context

pytestmark = pytest.mark.usefixtures("network")
SAME = Plan(a="fusion", b="fusion")


def logged(home):
    experiments_impressions.flush(home)
    with home.database.reading() as connection:
        return sorted(connection.scalars(select(impressions.c.listener)))


def model_for(home, listener, **context):
    return recommending.recommend(home, listener, Request(2), Context(**context)).model


def test_a_planted_effect_wins_at_the_end_and_not_before(home, client, bearer, set_clock):
    training.train(home)
    admin, began = bearer(), clock.now(-clock.timedelta(3))
    set_clock(began)
    plan = {"a": "fusion", "b": "popular", "days": 1}
    assert client.post("/api/v1/experiments", json=plan, headers=admin).json["state"] == "running"
    served, listens = {"fusion": 0, "popular": 0}, []
    for n in range(180):
        ranked = recommending.recommend(home, f"new{n}", Request(2))
        served[ranked.model] += 1
        if served[ranked.model] % 5 < (4 if ranked.model == "popular" else 1):
            heard = {"station": ranked.items[0].station, "time": began + MINUTE, "seconds": 600.0}
            listens.append({"listener": f"new{n}", **heard})
    write(home.database, "listens", listens)

    early = client.get("/api/v1/experiments/1", headers=admin).json
    assert early["winner"] is None and early["metrics"]["tune-in"]["difference"]["low"] > 0.3
    assert [arm["listeners"] for arm in early["arms"]] == list(served.values())
    assert early["metrics"]["minutes"]["b"]["mean"] == pytest.approx(8, abs=0.4)
    set_clock(began + DAY + SETTLING)
    assert {model_for(home, f"l{n}") for n in range(12)} == {"fusion"}
    final = client.get("/api/v1/experiments/1", headers=admin).json
    assert (final["winner"], final["arms"]) == ("popular", early["arms"])


def test_both_models_are_fitted_first_and_stay_fitted(home):
    without = training.train(home).version
    experiment = lifecycle.start(home, Plan(a="popular", b="svd"))
    assert experiment.started is None and model_for(home, "l1") == "fusion"
    assert "fitted svd" in results.of(home, 1)["warnings"][0] and logged(home) == []
    jobs.run_pending(home)
    arms = {f"k{n}": experiment.models[experiment.arm(f"k{n}")] for n in range(30)}
    assert {key: model_for(home, key) for key in arms} == arms
    training.train(home)
    assert {key: model_for(home, key) for key in arms} == arms
    with pytest.raises(SkywaveError, match="lacks svd"):
        training.roll_back(home, without)
    lifecycle.stop(home, 1)
    assert {model_for(home, key) for key in arms} == {"fusion"}
    assert logged(home) == sorted(2 * list(arms))


def test_an_experiment_that_begins_during_a_training_gets_its_models(home):
    def interrupting(step, share):
        if not lifecycle.recent(home):
            lifecycle.start(home, Plan(a="fusion", b="svd"))

    assert "svd" in training.train(home, interrupting).names
    assert lifecycle.get(home, 1).started


def test_looks_that_no_listener_sees_are_not_logged(home):
    lifecycle.start(home, SAME)
    for arguments in ["l1"], ["--all"]:
        assert CliRunner().invoke(skywave, ["recommend", *arguments]).exit_code == 0
    model_for(home, "l2", model="fusion")
    model_for(home, None)
    model_for(home, "l3")
    for each in list(experiments_impressions._WAITING):
        experiments_impressions.flush(each)
    assert logged(home) == ["l3"]


@pytest.mark.only_on("sqlite")  # whose driver can list the statements
def test_a_request_makes_no_more_queries_during_an_experiment(home):
    statements = []
    event.listen(home.database.engine, "checkout", lambda c, *_: c.set_trace_callback(note))

    def note(statement):
        statements.append(statement)

    def queries():
        model_for(home, "l1")
        experiments_impressions.flush(home)
        statements.clear()
        model_for(home, "l1")
        return len(statements)

    before = queries()
    lifecycle.start(home, SAME)
    assert queries() == before > 0


@pytest.mark.only_on("sqlite")  # whose file can be kept from growing
def test_lists_wait_while_the_disk_is_full(home):
    lifecycle.start(home, SAME)
    listeners = sorted(f"{number}-{'x' * 190}" for number in range(60))

    def allow(pages):
        def limit(connection, *_):
            connection.execute(f"PRAGMA max_page_count = {pages}")

        event.listen(home.database.engine, "checkout", limit)

    allow(1)  # which SQLite raises to the present size
    for listener in listeners:
        model_for(home, listener)
    with pytest.raises(DiskFullError):
        experiments_impressions.flush(home)
    allow(2**30)
    assert logged(home) == listeners


def test_erasing_a_listener_takes_stored_and_waiting_lists(home):
    lifecycle.start(home, SAME)
    for listener in "l1", "l2":
        model_for(home, listener)
    assert logged(home) == ["l1", "l2"]
    model_for(home, "l1")
    erasure.erase(home, "l1")
    assert logged(home) == ["l2"]


def test_the_api_refuses_bad_plans_and_others_than_admins(home, client, bearer):
    admin, address = bearer(), "/api/v1/experiments"
    same = {"a": "fusion", "b": "fusion"}
    for bad in {"b": "x"}, {"share": 0.01}, {"days": 0}, {"metric": "x"}, {"name": "x" * 101}:
        assert client.post(address, json=same | bad, headers=admin).status_code == 400
    assert client.post(address, json=same, headers=bearer(station="jazz")).status_code == 403
    assert client.post(address, json=same, headers=admin).status_code == 201
    assert "one runs at a time" in client.post(address, json=same, headers=admin).json["message"]
    model_for(home, "l1")
    assert logged(home) == ["l1"]
    assert client.delete(f"{address}/1", headers=admin).status_code == 400
    assert client.post(f"{address}/1/stop", headers=admin).json["state"] == "stopped"
    assert client.delete(f"{address}/1", headers=admin).status_code == 204
    assert client.get(address, headers=admin).json == {"items": []} and logged(home) == []
    assert client.get(f"{address}/{10**30}", headers=admin).status_code == 404


def test_the_commands(home):
    def run(*arguments):
        return CliRunner().invoke(skywave, ["experiment", *arguments], catch_exceptions=False)

    assert "no experiments" in run().stdout
    assert "Experiment 1 runs until 20" in run("start", "fusion", "popular").stdout
    assert "fusion against popular" in run("list").stdout
    assert "No winner is named before" in run("show", "1").stdout
    run("stop", "1")
    assert json.loads(run("show", "1", "--json").stdout)["verdict"] == "stopped"
    assert "already ended" in run("stop", "1").stderr
    assert "simulated listeners" in run("simulate", "--runs=2", "--listeners=1").stdout


def test_an_admin_runs_an_a_a_check(home, server, bearer, page_as, check_accessibility):
    page = page_as("admin")
    page.goto("/admin/experiments")
    check_accessibility(page)
    page.get_by_label("Name").fill("<b>Trial</b>")
    page.get_by_role("button", name="Start experiment").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Trial</b>")

    with httpx.Client(base_url=f"{server.url}/api/v1", headers=bearer(), trust_env=False) as api:
        keys = [f"k{n}" for n in range(30)]
        for key in keys:
            api.get(f"/listeners/{key}/recommendations").raise_for_status()
        heard = {"station": "jazz", "time": clock.now() + MINUTE, "seconds": 300.0}
        write(home.database, "listens", [{"listener": key, **heard} for key in keys])
        page.set_viewport_size({"width": 390, "height": 844})
        page.reload()
        expect(page.get_by_role("table", name="Tune-in rate", exact=True)).to_contain_text("100.0%")
        expect(page.get_by_role("table", name="Listening time", exact=True)).to_contain_text("5.0")
        expect(page.get_by_text("No winner is named before")).to_be_visible()
        check_accessibility(page)
        api.get("/listeners/last/recommendations")
    page.close()
    server.stop()
    assert logged(home) == sorted([*keys, "last"])


def test_the_front_page_takes_part_as_one_list(home, client_as):
    listener = client_as("listener", listener="l1")
    lifecycle.start(home, SAME)
    assert listener.get("/").status_code == 200
    arms = results.of(home, 1)["arms"]
    assert sorted((arm["listeners"], arm["lists"]) for arm in arms) == [(0, 0), (1, 1)]
