"""Damaged files of every format: each is imported with an account of its rows, or is refused."""

import gzip
import io
import json
import zipfile
from random import Random

import polars as pl
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from graph.errors import SkywaveError
from server.data import moments
from server.sources import numbers, registry, times
from tests import hostile
from tests.server.sources.specimens import DOCUMENTS, TEXTS

SPECIMENS = DOCUMENTS | TEXTS


def test_every_reader_has_a_specimen(load, monkeypatch):
    used, resolve = set(), registry.resolve_name
    last = []
    monkeypatch.setattr(registry, "resolve_name", lambda name: last.append(name) or resolve(name))
    for name, (content, options) in SPECIMENS.items():
        report = load(content, dry_run=True, **options)
        assert (report.format, report.faults) == (name.partition(".")[0], [])
        assert report.added
        used.add(last[-1].rpartition(".")[2])
    assert used == {*registry.JSON_READERS, *registry.TEXT_READERS}


def packed(random, content):
    if random.random() < 0.5:
        return gzip.compress(content, mtime=0)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as written:
        for name in "a", "b":
            written.writestr(zipfile.ZipInfo(name), content, random.choice([0, 8]))
    return archive.getvalue()


def damaged(random):
    name, (content, options) = random.choice(list(SPECIMENS.items()))
    way = random.random()
    if name in DOCUMENTS and way < 0.7:
        return json.dumps(hostile.damaged_value(random, content)).encode(), options
    content = (json.dumps(content) if name in DOCUMENTS else content).encode()
    if way > 0.95:
        option = random.choice(["start", "timezone", "station", "listener", "encoding"])
        return content, options | {option: random.choice(hostile.WORDS)}
    return hostile.damaged_bytes(
        random, packed(random, content) if way > 0.85 else content
    ), options


@pytest.mark.both_engines
def test_damaged_files_poison_nothing(load, home):
    random, faults, added = Random(hostile.SEED), hostile.Faults(), 0
    for _ in hostile.rounds(100):
        content, options = damaged(random)
        with faults.noting((options, content)):
            try:
                added += load(content, **options).added
            except SkywaveError as error:
                assert "database" not in str(error)
    faults.assert_none()
    assert added > 10
    hostile.assert_sound(home)


_PIECES = [*"0123456789", *"-/.:,+ TZ", "2024", "13", "99", "mar", "pm", "utc", "e", "١", "0" * 9]
_SPELLINGS = st.lists(st.sampled_from(_PIECES), max_size=14).map("".join)
_STORABLE = [word for word in hostile.WORDS if word != "\ud800"]
_CELLS = _SPELLINGS | st.sampled_from(_STORABLE) | st.text(max_size=20)


@seed(hostile.SEED)
@settings(max_examples=len(hostile.rounds(60)))
@given(st.lists(_CELLS | st.none(), min_size=1, max_size=20))
def test_any_text_is_a_time_or_a_number_or_null(cells):
    texts = pl.Series(cells, dtype=pl.String)
    read = times.Clock("dmy").read(texts, pl.int_range(len(texts), eager=True))
    columns = [read["time"], numbers.lengths(texts), numbers.numbers(texts, whole=True)]
    for text, *values in zip(texts, *columns, strict=True):
        if not any(map(str.isalnum, text or "")):
            assert values == [None] * 3
    try:
        assert 0 < moments.moment(cells[0] or "") < moments.LATEST
    except SkywaveError as error:
        assert "time" in str(error) or "ambiguous" in str(error)
