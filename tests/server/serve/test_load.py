from server.lab import retraining
from server.stations import embeddings
from tests import load, networks


def test_a_mixed_load_meets_no_error_and_loses_no_listen(home):
    networks.plant(home, listeners=40, size=6, days=7)
    retraining.set_hours(home, 0)
    embeddings.switch_off(home)
    outcome = load.run(home, seconds=3, rate=60)
    assert (dict(outcome.errors), outcome.training) == ({}, "done")
    assert outcome.stored == outcome.posted >= load.CLIENTS
    assert set(outcome.seconds) == set(load.SHARES) and all(outcome.memory[-1])
