"""The folders that hold models."""

import os
from pathlib import Path

import numpy as np

from graph import modelfiles


def test_families_are_listed_while_another_process_renames_its_draft(tmp_path, monkeypatch):
    families = [tmp_path / "sound" / "7" / "library", tmp_path / "stations"]
    for family in families:
        modelfiles.save(family, {}, {"a": np.arange(3)})
    (draft := tmp_path / "stations" / "draft").mkdir()
    scandir = os.scandir

    def just_too_late(folder):
        if Path(folder) == draft and draft.exists():
            draft.rmdir()
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", just_too_late)
    assert modelfiles.families(tmp_path) == families
    assert not draft.exists()
