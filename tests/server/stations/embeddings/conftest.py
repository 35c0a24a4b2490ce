"""A few stations, and a real model that is loaded once."""

import pytest

from graph.store import writer
from server.stations import embeddings, encoders
from server.stations.encoders import EncoderProcess

SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
STATIONS = [
    ("keys", "Eighty-Eight", ["piano", "relaxing"], "GB", None),
    ("iron", "Iron Works", ["heavy metal", "rock"], "US", None),
    ("ball", "Full Time", ["soccer", "sports"], "GB", None),
    ("goal", "Extra Time", ["football", "sports"], "US", None),
    ("wire", "The Wire", ["news", "politics"], "US", None),
    ("pot", "Channel Nine", [], "FR", "Recipes, baking and advice from chefs"),
]


@pytest.fixture(scope="session")
def encoder():
    return EncoderProcess(SMALL_MODEL, threads=1)


@pytest.fixture(autouse=True)
def one_model(home, monkeypatch, request):
    """Each test starts with no model in memory, and loading it gives the session's."""

    def load(model, threads):
        return request.getfixturevalue("encoder") if model == SMALL_MODEL else EncoderProcess(model)

    monkeypatch.setattr(encoders, "EncoderProcess", load)
    monkeypatch.setattr(encoders, "_slot", encoders._Slot(""))
    embeddings.MODEL.set(home, SMALL_MODEL)


@pytest.fixture
def stations(home):
    fields = "station", "name", "tags", "country", "description"
    rows = [dict(zip(fields, row, strict=True)) for row in STATIONS]
    writer.write(home.database, "stations", rows)


@pytest.fixture
def embedded(home, stations):
    embeddings.embed(home)


@pytest.fixture
def untidy(home):
    """Each list of tags is on three stations."""
    lists = [
        *([tag, "jungle", "breakbeat"] for tag in ("dnb", "drum and bass", "drum and bass")),
        *([tag, "stories", "lullabies"] for tag in ("kids", "children", "children")),
        *([tag, "hits", "pop"] for tag in ("80s", "80s", "1980s", "90s")),
        ["male vocalists", "female vocalists"],
        ["film", "soundtracks", "orchestral"],
        ["films", "reviews", "interviews"],
    ]
    rows = [{"station": f"u{n}", "tags": tags} for n, tags in enumerate(3 * lists)]
    writer.write(home.database, "stations", rows)


@pytest.fixture
def break_library(tmp_path, monkeypatch):
    """Puts this code in place of sentence-transformers, for the model processes still to start."""

    def replace_with(code):
        (tmp_path / "torch.py").write_text("def set_num_threads(count): pass")
        (tmp_path / "sentence_transformers.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(encoders, "EncoderProcess", EncoderProcess)
        encoders.release()

    return replace_with


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(embeddings.extras.MODULES, "semantic", ("a_module_that_is_not_installed",))
