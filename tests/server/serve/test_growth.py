"""What must not grow with the data."""

import subprocess
import sys
import threading
from dataclasses import replace

from sqlalchemy import event

from benchmarks import network, routes
from server.core import clock
from server.data import importing
from server.stations import dead_streams

SMALL = network.Size(1500, 120, 12, 64, 100, track_share=0.2, like_share=0.1, days=20)
LARGE = replace(SMALL, listens=6000, listeners=480, stations=48, tracks=256, plays=400)


def query_counts(home, size, folder):
    """For each page or route that reads, on its second visit."""
    size = replace(size, end=clock.now() // 1000 * 1000)
    for file in network.write(folder, size):
        importing.import_file(home, file)
    routes.add_devotee(home, simulated := network.Network(size), size.listens // 10)
    site, threads, prepared = routes.Site(home, simulated), [], home.database.rows

    def note(*_):
        threads.append(threading.get_ident())

    event.listen(home.database.engine, "before_cursor_execute", note)
    home.database.rows = lambda query, **values: note() or prepared(query, **values)
    counts = []
    for call in site.calls:
        if call.method == "GET" and "after" not in call.note:
            site.ask(call)()
            threads.clear()
            site.ask(call)()
            counts.append((str(call), threads.count(threading.get_ident())))
    return counts


def test_no_route_makes_more_queries_of_more_data(new_home, tmp_path, monkeypatch):
    monkeypatch.setattr(dead_streams, "EXPIRY_STEP", 2**62)
    few, many = (query_counts(new_home(), size, tmp_path) for size in (SMALL, LARGE))
    assert sum(count > 2 for _, count in few) > 100
    pairs = zip(few, many, strict=True)
    assert not [(name, less, more) for (name, less), (_, more) in pairs if more > less]


def test_no_commands_help_loads_a_numeric_library():
    script = """
import sys, manage
for name in [None, *manage.skywave.list_commands(None)]:
    manage.skywave([*filter(None, [name]), "--help"], standalone_mode=False)
print(*{"numpy", "polars", "scipy", "numba", "torch"} & set(sys.modules), file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")
    assert "Usage" in done.stdout
