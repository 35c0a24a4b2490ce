"""The counters that workers share."""

import pytest

from server.web.rates import Counters


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("start", [0, 24, 4096])
def test_a_damaged_file_is_mended_and_workers_count_together_again(home, start):
    workers = Counters(home), Counters(home)
    assert [each.incr("key", 60) for each in workers] == [1, 2]
    with (home.folder / "rates.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8192)
        file.seek(24)
        file.write(b"\xff" * 4)  # the count of changes, by which SQLite knows its cache is stale
    counts = [each.incr("key", 60) for each in (*workers, Counters(home), *workers)]
    assert counts == [1, 2, 3, 4, 5]
