from graph.stations.request import Request
from server.core import serving
from server.data import imports, tagging
from server.data.importing import import_file
from server.lab import training
from server.stations import recommending, searching
from tests import networks


def test_a_model_goes_on_serving_without_a_station_that_an_undo_removed(home, tmp_path):
    networks.plant(home, listeners=24, size=7)
    (file := tmp_path / "wrong.csv").write_text(
        "listener,station\n" + "".join(f"jazz-{n},a-mistake\n" for n in range(1, 8))
    )
    number = import_file(home, file).id
    version = training.train(home).version
    imports.undo(home, number)
    state = serving.state(home)
    assert state.model.version == version
    real = set(tagging.stations(home)["key"])
    assert len(real) == state.catalogue.size - 1 and not real & {"", "a-mistake"}
    assert {hit.station for hit in searching.search(home, "").hits(100)} == real
    for listener, mode in ("jazz-0", "mixed"), ("jazz-1", "new"), ("nobody", "cold"):
        listed = recommending.recommend(home, listener, Request(100, mode)).items
        assert {item.station for item in listed} <= real
    assert len(recommending.recommend(home, "nobody", Request(100)).items) == len(real)
