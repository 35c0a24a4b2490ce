import csv
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import sparse

from graph import splits
from graph.snapshot import Snapshot
from graph.stations import training, tuning
from graph.store.writer import write
from server.commands import skywave
from tests.networks import plant, snapshot


def evaluate(*arguments):
    result = CliRunner().invoke(skywave, ["evaluate", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


SPLITS = {
    "temporal": splits.temporal,
    "holdout": lambda graph: splits.holdout(graph, np.random.default_rng(0)),
    "cold": lambda graph: splits.cold(graph, np.arange(48) % 5 == 0),
    "bimodal": lambda graph: splits.bimodal(graph, np.arange(50), np.arange(48) % 3 == 0),
}


@pytest.mark.parametrize("protocol", SPLITS)
def test_training_is_what_it_would_be_had_the_hidden_part_never_been_stored(
    home, new_home, protocol
):
    plant(home)
    whole = snapshot(home)
    split = SPLITS[protocol](whole)
    assert len(split.held) > 100

    other = new_home()
    plant(other, listeners=0)
    keys = [
        dict(nodes.select("id", "key").rows())
        for nodes in (whole.listeners, whole.content.stations)
    ]
    visible = whole.listens.join(split.held, on=["listener_id", "station_id", "time"], how="anti")
    rows = visible.select(
        "time",
        listener=pl.col("listener_id").replace_strict(keys[0]),
        station=pl.col("station_id").replace_strict(keys[1]),
    )
    write(other.database, "listens", rows)
    clean: Snapshot = snapshot(other)
    assert clean.listeners["key"].equals(whole.listeners["key"])

    ours, theirs = (training.train(graph) for graph in (split.train, clean))
    assert split.train.catalogue.heard.tolist() == clean.catalogue.heard.tolist()
    assert abs(split.train.histories.tags - clean.histories.tags).max() < 1e-6
    assert (ours.beta, ours.scorers.keys()) == (theirs.beta, theirs.scorers.keys())
    for name, (_, state) in ours.scorers.items():
        for key, array in state.items():
            arrays = array, theirs.scorers[name][1][key]
            np.testing.assert_allclose(
                *(a.toarray() if sparse.issparse(a) else a for a in arrays), atol=1e-4
            )


@pytest.mark.parametrize("protocol", ["bimodal", "temporal", "holdout", "cold"])
def test_each_protocol_finds_the_planted_taste(home, protocol):
    plant(home)
    models = "--model", "popular", "--model", "fusion", "--model", "frs"
    result = json.loads(evaluate("--protocol", protocol, "--folds", "2", "--json", *models))
    ndcg = {name: figures["ndcg@10"] for name, figures in result["models"].items()}
    assert list(ndcg)[-1] == "popular"
    assert ndcg["popular"]["high"] < ndcg["fusion"]["low"] < ndcg["fusion"]["mean"]
    assert result["comparisons"][-1]["p"] < 0.01
    assert len(result["beta"]["curves"]["recall@10"]) == 21
    assert result["parts"]
    assert ("paper-f@5" in result["counts"]) == (protocol == "bimodal")
    assert ("discovery-ndcg@10" in result["counts"]) == (protocol == "temporal")


def test_coverage_is_the_share_of_stations_listed(home):
    plant(home)
    popular = json.loads(evaluate("--protocol", "temporal", "--model", "popular", "--json"))
    assert popular["models"]["popular"]["coverage@10"]["mean"] == pytest.approx(10 / 48)


def test_a_newcomer_is_judged_after_one_three_and_ten_listens(home):
    plant(home, size=16, plays=False)
    plant(home, size=16, plays=False, seed=1)
    plant(home, size=16, plays=False, seed=2)
    result = json.loads(
        evaluate("--protocol", "newcomer", "--model", "ibrs", "--model", "popular", "--json")
    )
    for count in 1, 3, 10:
        ibrs, popular = (result["models"][m][f"after-{count}-ndcg@10"] for m in ("ibrs", "popular"))
        assert ibrs["low"] > popular["high"]


def test_runs_are_seeded_stored_and_exported(home):
    plant(home)
    first, again, other = (
        json.loads(evaluate("--model", "svd", "--json", "--seed", seed)) for seed in "112"
    )
    assert first["models"] == again["models"] != other["models"]
    assert json.loads(evaluate("--run", "1", "--json")) == first
    rows = {
        row["metric"]: row for row in csv.DictReader(evaluate("--run", "1", "--csv").splitlines())
    }
    assert float(rows["recall@20"]["low"]) == first["models"]["svd"]["recall@20"]["low"]
    assert "The paper's form" in evaluate("--run", "1")


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [([], "too little listening"), (["--model", "magic"], "no model 'magic'")],
)
def test_what_cannot_be_evaluated_is_said_plainly(home, arguments, sentence):
    result = CliRunner().invoke(skywave, ["evaluate", *arguments])
    assert (result.exit_code, sentence in result.stderr) == (1, True)


def test_validation_can_still_withhold_stations_inside_the_cold_protocol(home, monkeypatch):
    plant(home, size=20, plays=False)
    seen = []
    monkeypatch.setattr(
        tuning, "fit_weights", lambda validation, _: seen.append(validation.wanted["cold"].nnz)
    )
    evaluate("--protocol", "cold", "--model", "fusion")
    assert seen[0] > 0
