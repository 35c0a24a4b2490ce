import csv
import io
from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from graph.evaluation.results import Measured, summarise
from graph.stations.model import MODELS
from graph.store import writer
from server import jobs
from server.commands import skywave
from server.core import clock
from server.jobs import schedule
from server.lab import reports, retraining, training
from server.lab.evaluations import as_csv, evaluations
from server.stations import recommending

PLAN = {"protocol": "holdout", "models": ["popular", "tags"], "lengths": [3, 10], "seed": 4}


def result_of(values, lead, unit="listener"):
    models = {
        model: {name: np.array(column, dtype=float) for name, column in figures.items()}
        for model, figures in values.items()
    }
    return summarise(Measured(models, lead, unit), 0)


def test_an_evaluation_runs_through_the_api(crowd, client, bearer):
    admin = bearer()
    started = client.post("/api/v1/evaluations", json=PLAN, headers=admin)
    assert started.status_code == 202
    jobs.run_pending(crowd)
    run_id = client.get(f"/api/v1/jobs/{started.json['id']}", headers=admin).json["result"]["run"]
    run = client.get(f"/api/v1/evaluations/{run_id}", headers=admin).json
    assert list(run["models"]) == ["tags", "popular"]  # a scene is a tag, and all are as popular
    assert client.get("/api/v1/evaluations", headers=admin).json["items"] == [run]
    text = client.get(f"/api/v1/evaluations/{run_id}.csv", headers=admin).text
    means = {(r["model"], r["metric"]): float(r["mean"]) for r in csv.DictReader(io.StringIO(text))}
    assert means["tags", "recall@3"] == run["models"]["tags"]["recall@3"]["mean"]
    assert client.get("/api/v1/evaluations", headers=bearer(listener="ann")).status_code == 403


@pytest.mark.parametrize(
    "fault", [{"protocol": "x"}, {"models": ["x"]}, {"lengths": [0]}, {"folds": 1}, {"seed": -1}]
)
def test_a_faulty_plan_starts_nothing(home, client, bearer, fault):
    assert (
        client.post("/api/v1/evaluations", json=PLAN | fault, headers=bearer()).status_code == 400
    )
    assert jobs.recent(home) == []


def test_listens_that_name_no_station_are_explained_before_anything_is_queued(home, client_as):
    writer.write(home.database, "listens", [{"listener": who, "artist": "Ana"} for who in "abc"])
    admin = client_as("admin")
    assert "listens name no station" in admin.get("/admin/lab").text
    reasons = {"cold": "name no station", "activity": "with a time", "next-track": "import plays"}
    for protocol, reason in reasons.items():
        refused = admin.post("/api/v1/evaluations", json={"protocol": protocol})
        assert refused.status_code == 400 and reason in refused.json["message"]
    assert jobs.recent(home) == []


def test_the_csv_has_each_gain_and_its_p_value():
    figures = {"a": {"auc": [1] * 30, "mrr": [1] * 30}, "b": {"auc": [0.75] * 30, "mrr": [0] * 30}}
    result = result_of(figures, "auc") | {"protocol": "new"}
    rows = list(csv.DictReader(io.StringIO(as_csv(result))))
    assert [row["best"] + row["gain"] for row in rows] == ["", "", "a0.25", ""]
    assert (rows[2]["model"], rows[2]["gain_low"], rows[2]["gain_high"]) == ("b", "0.25", "0.25")
    assert float(rows[2]["p"]) == result["comparisons"][0]["p"] < 0.01


def test_the_usual_models_and_those_evaluated_are_offered_for_serving(home, client_as):
    result = result_of({"ease": {"ndcg@10": [1, 0]}}, "ndcg@10")
    with home.database.writing() as connection:
        connection.execute(evaluations.insert().values(time=0, protocol="cold", result=result))
    admin = client_as("admin")
    for path in "/admin/lab/models", "/admin/experiments":
        page = admin.get(path).text
        offered = {name for name in MODELS if f'value="{name}"' in page}
        assert offered == {"fusion", "frs", "ibrs", "cbrs", "svd", "popular", "ease"}
        assert "A low-rank summary" in page


def test_a_model_that_knows_nothing_of_a_listener_gives_way(radio):
    writer.write(radio.database, "listens", [{"listener": "cy", "artist": "Björk"}])
    training.train(radio, serve="habit")
    request = recommending.Request(n=1)
    lists = [recommending.recommend(radio, who, request) for who in ("ann", "cy")]
    assert [(each.model, each.items[0].station) for each in lists] == [
        ("habit", "jazz"),
        ("fusion", "rock"),
    ]
    state = recommending.recommender(radio)
    [everyone] = recommending.audiences(radio, state.catalogue)
    table = recommending.tabulated(state, *everyone, request, recommending.Context())
    assert table["listener", "station"].rows()[::2] == [("ann", "jazz"), ("cy", "rock")]
    asked = recommending.recommend(radio, "cy", request, recommending.Context("habit"))
    assert (lists[1].personal, asked.model, asked.personal) == (True, "habit", False)


def test_a_job_that_ends_leaves_a_draft_alone_and_the_sidebar_shows_all(radio, page_as):
    job = training.start(radio)
    page = page_as("admin")
    page.goto("/admin/lab/models")
    page.get_by_role("radio", name="svd").check()
    page.get_by_label("Schedule").select_option("24")
    page.get_by_label("Schedule").focus()
    jobs.run_pending(radio)
    expect(page.get_by_text("Nothing is trained yet")).to_have_count(0, timeout=20_000)
    assert jobs.get(radio, job.id).status == "done"
    expect(page.get_by_role("radio", name="svd")).to_be_checked()
    expect(page.get_by_label("Schedule")).to_be_focused()
    page.get_by_role("button", name="Save schedule").click()
    page.get_by_text("The schedule is saved.").wait_for()
    assert retraining.HOURS_BETWEEN.get(radio) == 24
    assert page.locator("#sidebar nav").evaluate("nav => nav.scrollHeight - nav.clientHeight") == 0


def test_forms_and_kinds_of_visit_get_tables_of_their_own():
    names = "ndcg@5", "ndcg@10", "grey-sheep-ndcg@10", "paper-ndcg@5", "return-ndcg@5"
    result = result_of({"a": dict.fromkeys(names, (0, 1))}, "ndcg@10")
    assert [(t.title, [m.name for m in t.metrics]) for t in reports.tables(result, 5)] == [
        ("Strict form", ["ndcg@5"]),
        ("The paper's form", ["paper-ndcg@5"]),
        ("Return visits", ["return-ndcg@5"]),
        ("Grey sheep", ["grey-sheep-ndcg@10"]),
    ]


def test_the_verdict_claims_no_more_than_the_tests_show():
    values = {"a": [1] * 30, "near": [0] + [1] * 29, "far": [0] * 30}
    result = result_of({name: {"auc": column} for name, column in values.items()}, "auc")
    assert reports.verdict(result) == "a scores highest, but its lead over near could be chance."


def test_the_result_page_takes_any_protocol(home, client_as):
    result = result_of({"trees": {"auc": [0.75] * 9}, "rate": {"auc": [0.5] * 9}}, "auc", "hour")
    result |= {"settings": {"seed": 0, "metric": "ndcg"}, "seconds": 1}
    with home.database.writing() as connection:
        connection.execute(evaluations.insert().values(time=0, protocol="new", result=result))
    admin = client_as("admin")
    page = admin.get("/admin/lab/runs/1").text
    assert "+0.250" in page and "9 hours" in page and "0.5 is guessing" in page
    assert "Promote" not in page
    assert "Run 1: new" in admin.get("/admin/lab?like=1").text


def test_every_station_model_is_described():
    assert [name for name in MODELS if not reports.describe_station_model(name)] == []


def test_promoting_and_rolling_back_change_what_serves(radio, client, bearer):
    def models(*arguments):
        return CliRunner().invoke(skywave, ["models", *arguments])

    def served():
        return recommending.recommend(radio, "ann", recommending.Request()).model

    assert "no earlier version" in models("rollback").output
    first = training.train(radio).version
    assert models("promote", "nonsense").exit_code == 1
    assert models("promote", "popular").exit_code == 0 and served() == "popular"
    assert [line.startswith("*") for line in models().output.splitlines()[1:]] == [True, False]
    assert first in models("rollback").output and served() == "fusion"

    admin = bearer()
    client.post("/api/v1/models/promote", json={"model": "tags"}, headers=admin)
    jobs.run_pending(radio)
    kept = client.get("/api/v1/models", headers=admin).json["items"]
    assert [each["served"] for each in kept] == ["tags", "popular", "fusion"]
    for version, status in ("../..", 404), (kept[1]["version"], 200):
        answer = client.post("/api/v1/models/rollback", json={"version": version}, headers=admin)
        assert answer.status_code == status
    assert served() == "popular"


def test_training_comes_early_only_for_a_reason(home, monkeypatch):
    def check():
        reason = retraining.train_if_behind(home)
        assert retraining.train_if_behind(home) is None  # one is waiting now
        jobs.run_pending(home)
        return reason

    def add_stations(numbers):
        writer.write(home.database, "stations", [{"station": str(number)} for number in numbers])

    assert check() is None
    add_stations(range(60))
    assert (check(), check()) == ("the first time", None)
    add_stations(range(74))
    assert check() is None
    add_stations(range(75))
    assert check() == "many new stations"

    retraining.after_upload(home, by_admin=False)
    assert check() is None
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda ahead=timedelta(): now(ahead + timedelta(minutes=16)))
    assert (check(), check()) == ("after an upload", None)


def test_a_cancelled_training_is_not_restarted_at_once(radio):
    retraining.train_if_behind(radio)
    jobs.cancel(radio, jobs.recent(radio, "train")[0].id)
    assert retraining.train_if_behind(radio) is None


def test_switching_the_schedule_off_stops_all_automatic_training(radio, client, bearer):
    def periodic():
        return {turn.kind for turn in schedule.upcoming(radio)} & {"train", "train_early"}

    assert periodic() == {"train", "train_early"}
    for hours, status in (-1, 400), (0, 200):
        answer = client.put("/api/v1/models/schedule", json={"hours": hours}, headers=bearer())
        assert answer.status_code == status
    retraining.after_upload(radio, by_admin=True)
    assert periodic() == set() and jobs.recent(radio) == []


def test_boosting_is_shown(crowd, client_as):
    rows = [{"listener": "<bot>", "station": "scene0-0", "count": 10_000}]
    writer.write(crowd.database, "listens", rows)
    admin = client_as("admin")
    assert "&lt;bot&gt;" in admin.get("/admin/lab/suspicious/findings").text
    assert [f["listener"] for f in admin.get("/api/v1/suspicious").json["items"]] == ["<bot>"]
