import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph.errors import SkywaveError
from graph.store import revisions

TOPICS = "catalogue", "plays", "listens", "library", "outages"


@pytest.mark.parametrize("faulty", [None, 2])
def test_writes_that_wait_share_a_commit_and_fail_alone(database, faulty):
    begun, go, used = threading.Event(), threading.Event(), {}

    def write(number):
        def work(connection):
            begun.set()
            assert go.wait(30)
            revisions.advance(connection, TOPICS[number])
            used[number] = connection
            if number == faulty:
                raise SkywaveError("No.")
            return number

        assert database.briefly(work) == number
        return revisions.latest(database)[TOPICS[number]]

    with ThreadPoolExecutor(5) as pool:
        writes = [pool.submit(write, 0)]
        assert begun.wait(30)
        writes += [pool.submit(write, number) for number in range(1, 5)]
        while len(database.briefly._waiting) < 4:
            time.sleep(0.001)
        go.set()
    if faulty:
        assert isinstance(writes.pop(faulty).exception(), SkywaveError)
        assert TOPICS[faulty] not in revisions.latest(database)
    else:
        assert len(set(used.values())) == 2
    assert {write.result() for write in writes} == {1}
