"""Every evaluation protocol, by name. Importing this loads no numeric library."""

from typing import NamedTuple


class Protocol(NamedTuple):
    function: str
    """`module:name` of a function from a snapshot, `Settings` and `Progress` to `Measured`."""
    summary: str
    models: str = "graph.stations.model:MODELS"
    """`module:name` of the names of the models that it can compare."""
    needs: str = "station listens"
    """One of `graph.store.explore.holdings`, without which it is refused at once."""


_STATIONS = "graph.evaluation.stations"

PROTOCOLS = {
    "bimodal": Protocol(f"{_STATIONS}:bimodal", "Cross-validation over listeners and stations"),
    "temporal": Protocol(f"{_STATIONS}:temporal", "Predict the last week from the weeks before"),
    "holdout": Protocol(f"{_STATIONS}:holdout", "Predict a random fifth of who heard what"),
    "cold": Protocol(f"{_STATIONS}:cold", "Find listeners for stations that nobody has heard"),
    "newcomer": Protocol(f"{_STATIONS}:newcomer", "Serve a new listener after 1, 3 and 10 listens"),
    "next-track": Protocol(
        "graph.evaluation.next_track:next_track",
        "Forecast each play of the stations' last week",
        "graph.tracks.models:NEXT_TRACK",
        "plays",
    ),
    "activity": Protocol(
        "graph.evaluation.activity:by_hour",
        "Predict in which hours of the last week each listener listened",
        "profiles.activity.models:MODELS",
        "timed listens",
    ),
}
