"""The counters that workers share."""

import time

import pytest
from werkzeug.exceptions import TooManyRequests

from server.web.rates import Counters, Meter, spend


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


def test_a_window_opens_when_the_clock_is_set_back(app, monkeypatch):
    meter, real = Meter(), time.time

    def post():
        meter.require("1/hour", 1, "Too much.", "ann")
        meter.charge("1/hour", 1, "ann")

    for use in post, lambda: spend("1/hour", "bob"):
        for back in 0, 7200:
            monkeypatch.setattr(time, "time", lambda back=back: real() - back)
            with app.test_request_context():
                use()
                with pytest.raises(TooManyRequests):
                    use()
