"""The whole product once on each engine: import, train, recommend, and every page and route."""

from dataclasses import replace

import pytest

from benchmarks import command_lines, routes
from benchmarks.command_lines import KINDS
from benchmarks.network import Network, Size, write
from server.core import clock
from tests.killing import succeeds

SIZE = Size(listens=3_000, listeners=120, stations=50, tracks=600, plays=600, days=40)


@pytest.fixture(scope="module")
def built(new_home, tmp_path_factory):
    """The network, and by engine a trained home with what it exports and recommends."""
    network = Network(replace(SIZE, end=clock.now() // 1000 * 1000))
    write(files := tmp_path_factory.mktemp("network"), network.size)
    homes = {}
    for engine in "sqlite", "postgres":
        home = new_home(engine)
        succeeds(home, "import", *(files / f"{kind}.csv" for kind in KINDS))
        succeeds(home, "train")
        said = {kind: succeeds(home, "export", kind) for kind in KINDS}
        lists = succeeds(home, "recommend", "--all", "--format=csv").split()
        homes[engine] = home, said | {"lists": [line.rpartition(",")[0] for line in lists]}
    return network, homes


def test_both_engines_store_and_recommend_the_same(built):
    (_, ours), (_, theirs) = built[1].values()
    assert len(ours["lists"]) > 1_000
    assert ours == theirs


@pytest.mark.parametrize("on", ["sqlite", "postgres"])
def test_every_page_and_route_answers(built, on):
    network, home = built[0], built[1][on][0]
    routes.add_devotee(home, network, 100)
    site = routes.Site(home, network)
    assert not site.neglected()
    assert {site.ask(call)().status_code // 100 for call in site.calls} == {2, 3}
    succeeds(home, "check")


def test_every_command_is_timed_or_excused():
    assert not command_lines.neglected()
