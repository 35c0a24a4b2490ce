"""How long work reports on itself."""

import threading
from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes the current step and the share done, 0 to 1. It may raise to cancel the work."""


def quietly(step: str, share: float) -> None:
    """Reports to nobody."""


def within(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    """The progress of a stage that fills `start` to `end` of the whole."""
    return lambda step, share: progress(prefix + step, start + share * (end - start))


def one_at_a_time(progress: Progress) -> Progress:
    """For work on several threads: whoever listens need not expect two reports at once."""
    lock = threading.Lock()

    def report(step: str, share: float) -> None:
        with lock:
            progress(step, share)

    return report
