"""The vectors of tags and stations."""

from datetime import timedelta

from graph.progress import Progress
from profiles import extras
from server.core.home import Home
from server.jobs import job


@job("Embed tags and stations")
def embed_words(home: Home, progress: Progress) -> dict[str, int]:
    """Gives a vector to each tag and station that lacks one."""
    from server.lab import training

    return {"embedded": training.embed_and_retrain(home, progress)}


def _check_interval(home: Home) -> timedelta | None:
    return timedelta(minutes=2) if extras.installed("semantic") else None


@job("Look for new words to embed", lane="quick", every=_check_interval)
def embed_words_check(home: Home, progress: Progress) -> dict[str, bool]:
    """Starts the embedding when there are new tags or stations."""
    from server.stations import embeddings

    return {"started": embeddings.start_if_behind(home) is not None}
