"""Makes the models forget an erased listener."""

from graph.progress import Progress
from server.home import Home
from server.jobs import job


@job("Train the models without an erased listener")
def run(home: Home, progress: Progress) -> None:
    from server import training

    training.train(home, progress)
