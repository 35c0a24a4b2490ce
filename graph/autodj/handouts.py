"""Which hand-outs are still waiting to air, and so when the next track would start."""

from collections.abc import Sequence
from typing import NamedTuple

from graph.autodj.pool import Song
from graph.autodj.separation import Slot
from profiles.decay import MINUTE, SECOND

PATIENCE = 30 * MINUTE
"""How long after it was due a hand-out expires, and how far ahead playout is believed to queue."""
CLOCK_SLACK = 5 * SECOND


class Handout(NamedTuple):
    id: int
    song: Song
    time: int


class Queue(NamedTuple):
    waiting: list[Slot]
    aired: list[int]
    """Ids, as are `dropped`."""
    dropped: list[int]
    start: int
    """Of the next track to be handed out."""


def queue(handouts: Sequence[Handout], plays: Sequence[Slot], now: int) -> Queue:
    """Both oldest first. Playout keeps their order, so one that a later one overtook is dropped."""
    unmatched, aired = list(plays), []
    for handout in handouts:
        for at, play in enumerate(unmatched):
            same = play.song.track_id == handout.song.track_id
            if same and play.start >= handout.time - CLOCK_SLACK:
                aired.append(handout.id)
                del unmatched[: at + 1]
                break
    on_air_until = plays[-1].start + plays[-1].song.length if plays else 0
    free, waiting, dropped = on_air_until, [], []
    for handout in handouts:
        if handout.id in aired:
            continue
        due = max(free, handout.time)
        latest_due = min(due, max(on_air_until, handout.time) + PATIENCE)
        if (aired and handout.id < aired[-1]) or now > latest_due + handout.song.length + PATIENCE:
            dropped.append(handout.id)
        else:
            waiting.append(Slot(handout.song, due, waiting=True))
            free = due + handout.song.length
    return Queue(waiting, aired, dropped, min(max(free, now), max(on_air_until, now) + PATIENCE))
