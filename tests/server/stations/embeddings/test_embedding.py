import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from graph.errors import SkywaveError
from graph.store import writer
from server import jobs
from server.commands import skywave
from server.core import models
from server.stations import embeddings

TEXTS = 9 + 6  # tags and stations


def test_only_new_and_changed_texts_are_embedded(home, stations):
    assert embeddings.embed(home) == TEXTS
    assert embeddings.embed(home) == 0
    renamed = {"station": "wire", "name": "The Daily Wireless", "tags": ["news", "weather"]}
    writer.write(home.database, "stations", [renamed])
    assert not embeddings.status(home).complete
    assert embeddings.embed(home) == 2
    status = embeddings.status(home)
    assert status.complete
    assert len(models.WORDS.load(home).keys) == status.tags + 6  # the old name's vector has gone


def test_work_that_is_cut_short_is_kept(home, stations, monkeypatch, encoder):
    monkeypatch.setattr(embeddings, "TEXTS_IN_A_STEP", 4)

    def stop_halfway(step, share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embeddings.embed(home, stop_halfway)
    assert embeddings.status(home).tags_embedded == 8
    assert embeddings.embed(home) == TEXTS - 8
    saved = models.WORDS.load(home)
    assert saved.lacking(["piano", "the wire", "harp"]) == ["harp"]
    assert np.isclose((saved.vectors @ encoder.query("Piano")).max(), 1, atol=1e-4)


def test_work_is_saved_on_the_way_in_case_of_a_crash(home, stations, monkeypatch):
    monkeypatch.setattr(embeddings, "TEXTS_IN_A_STEP", 6)
    monkeypatch.setattr(embeddings, "SECONDS_BETWEEN_SAVES", -1)
    saved = []
    embeddings.embed(
        home, lambda *_: saved.append((kept := models.WORDS.load(home)) and len(kept.keys))
    )
    assert saved == [None, None, 6, 12]


def test_two_runs_do_not_overlap(home, stations):
    with pytest.raises(SkywaveError, match="being embedded now"):
        embeddings.embed(home, lambda *_: embeddings.embed(home))


def test_a_model_that_cannot_load_changes_nothing(home, embedded, break_library):
    before = embeddings.status(home)
    break_library("import os; os._exit(137)")
    with pytest.raises(SkywaveError, match=r"could not be loaded.*Memory may be short"):
        embeddings.embed(home, model="another")
    assert embeddings.status(home) == before


def test_the_job_starts_by_itself_and_brings_a_training(home, stations, untidy):
    job = embeddings.start_if_behind(home)
    assert embeddings.start_if_behind(home) is None
    jobs.run_pending(home)
    assert jobs.get(home, job.id).result["embedded"] > TEXTS
    assert len(jobs.recent(home, "train")) == 1
    assert embeddings.start_if_behind(home) is None
    writer.write(home.database, "stations", [{"station": "new"}])
    assert embeddings.start_if_behind(home) is not None


def test_lost_vectors_are_made_again(home, embedded):
    assert embeddings.start_if_behind(home) is None
    shutil.rmtree(models.WORDS.folder(home))
    assert embeddings.start_if_behind(home) is not None


def test_switched_off_it_stays_off(home, embedded):
    assert CliRunner().invoke(skywave, ["words", "off"]).exit_code == 0
    assert models.WORDS.load(home) is None
    assert embeddings.start_if_behind(home) is None
    assert f"Embedded {TEXTS} texts" in CliRunner().invoke(skywave, ["words", "embed"]).stdout
    assert "Stations: 6 of 6" in CliRunner().invoke(skywave, ["words", "status"]).stdout


def test_without_the_extra_one_line_says_what_to_install(home, stations, no_extra, client, bearer):
    result = CliRunner().invoke(skywave, ["words", "embed"])
    assert result.exit_code == 1
    assert "pip install '.[semantic]'" in result.stderr
    assert client.post("/api/v1/words/embedding", headers=bearer()).status_code == 400
    assert embeddings.start_if_behind(home) is None


def test_an_admin_embeds_through_the_api(home, stations, client, bearer):
    assert client.post("/api/v1/words/embedding", headers=bearer(listener="a")).status_code == 403
    assert client.post("/api/v1/words/embedding", headers=bearer()).status_code == 202
    jobs.run_pending(home)
    assert client.get("/api/v1/words", headers=bearer()).json["stations_embedded"] == 6
