"""Times the listener's pages and search: `python -m benchmarks.listener FILE...`.

The files are imported into a temporary home. No stream is contacted.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from server.app import create_app
from server.core.home import Home
from server.data import importing
from server.lab import training
from server.player import feedback
from server.settings import Settings
from server.stations.recommending import Picks

REPEATS = 21
QUERIES = ("r", "radio", "jazz", "cafe del mar", "paradsie")


def main(files: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Settings(home=Path(folder), database_url=None))
        for file in files:
            importing.import_file(home, Path(file))
        training.train(home)
        client = create_app(home).test_client()

        def timed(path: str) -> float:
            started = time.process_time()
            assert client.get(path).status_code == 200
            return 1000 * (time.process_time() - started)

        client.get("/stations/none")  # loads the catalogue
        print(f"{timed('/api/v1/search?q=jazz'):7.1f} ms  the first search, which builds the index")
        key = client.get("/api/v1/search?q=jazz").get_json()["items"][0]["station"]
        feedback.pick(home, "fan", Picks(tags=["jazz", "rock"], stations=[key]))
        with client.session_transaction() as cookie:
            cookie["listener"] = "fan"
        paths = [f"/api/v1/search?q={query}" for query in QUERIES]
        paths += ["/search?q=radio&tag=jazz&country=US", "/", f"/stations/{key}"]
        for path in [*paths, f"/stations/{key}/widget", "/taste"]:
            print(f"{statistics.median(timed(path) for _ in range(REPEATS)):7.1f} ms  {path}")


if __name__ == "__main__":
    main(sys.argv[1:])
