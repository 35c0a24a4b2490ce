"""Embeds the tags and stations that have no vector yet."""

import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from graph import modelfiles
from graph.catalogue import Catalogue
from graph.embeddings import Embeddings, station_texts, tag_texts
from graph.errors import SkywaveError
from graph.progress import Progress, quietly
from graph.store import locks, reader, revisions
from profiles import extras
from profiles.embedding import DEFAULT_MODEL
from server import jobs
from server.core import clock
from server.core.home import Home
from server.core.models import WORDS
from server.options import Option
from server.stations import encoders

JOB = "embed_words"
TEXTS_IN_A_STEP = 256
SECONDS_BETWEEN_SAVES = 60
PAUSE_AFTER_FAILURE = timedelta(hours=1)

MODEL = Option("words_model", DEFAULT_MODEL)
SWITCHED_ON = Option("words_on", True)
_SEEN = Option("words_seen", "")
"""The catalogue's revision and the vectors' version, when nothing was last found lacking."""


@dataclass(frozen=True)
class Status:
    model: str
    missing: str | None
    """What to install, if the extra is not there."""
    switched_on: bool
    tags: int
    tags_embedded: int
    stations: int
    stations_embedded: int

    @property
    def complete(self) -> bool:
        return (self.tags, self.stations) == (self.tags_embedded, self.stations_embedded)


def status(home: Home, catalogue: Catalogue | None = None) -> Status:
    catalogue, embeddings = catalogue or _catalogue(home), _stored(home, MODEL.get(home))
    tags, stations = (catalogue.derived(texts) for texts in (tag_texts, station_texts))
    return Status(
        embeddings.model,
        _missing(),
        SWITCHED_ON.get(home),
        len(tags.texts),
        len(tags.within(embeddings)[0]),
        len(stations.texts),
        len(stations.within(embeddings)[0]),
    )


def embed(home: Home, progress: Progress = quietly, model: str | None = None) -> int:
    """Returns how many texts were new. What is done is kept if the work is cut short.

    Another `model` starts afresh, and is used from then on.
    """
    require_extra()
    if model and Path(model).is_dir():
        model = str(Path(model).absolute())
    with _lock(home):
        embeddings = _stored(home, model or MODEL.get(home))
        catalogue = _catalogue(home)
        # Tags come first, as they alone reach most stations. Like lengths make quick batches.
        groups = (sorted(of(catalogue).texts, key=len) for of in (tag_texts, station_texts))
        texts = list(dict.fromkeys(text for group in groups for text in group))
        if (lacking := embeddings.lacking(texts)) or model:
            progress(f"Loading {embeddings.model}, which is downloaded the first time", 0)
            encoders.load(embeddings.model)
        MODEL.set(home, embeddings.model)
        SWITCHED_ON.set(home, True)
        _extend(home, embeddings, embeddings.only(texts), lacking, progress)
    return len(lacking)


def _extend(
    home: Home, saved: Embeddings, embeddings: Embeddings, texts: list[str], progress: Progress
) -> None:
    model, save_at = embeddings.model, time.monotonic() + SECONDS_BETWEEN_SAVES
    fresh = Embeddings(model)  # apart, so that a step does not copy all that came before
    try:
        for start in range(0, len(texts), TEXTS_IN_A_STEP):
            progress(f"Embedding: {start:,} of {len(texts):,} texts", start / len(texts))
            step = texts[start : start + TEXTS_IN_A_STEP]
            fresh += Embeddings.of(model, step, encoders.load(model).texts(step))
            if time.monotonic() > save_at:
                saved = embeddings = embeddings + fresh
                saved.save(WORDS.folder(home))
                fresh, save_at = Embeddings(model), time.monotonic() + SECONDS_BETWEEN_SAVES
    finally:
        if (embeddings := embeddings + fresh) is not saved:
            embeddings.save(WORDS.folder(home))


def start(home: Home, user_id: int | None = None) -> jobs.Job:
    require_extra()
    return jobs.enqueue(home, JOB, user_id=user_id)


def start_if_behind(home: Home) -> jobs.Job | None:
    """Costs a few small queries while the catalogue stays as it is."""
    revision = revisions.latest(home.database).get("catalogue", 0)
    state = f"{revision} {WORDS.version(home)}"
    if _missing() or not SWITCHED_ON.get(home) or state == _SEEN.get(home):
        return None
    for last in jobs.recent(home, JOB, 1):
        stopped = last.status != "done" and clock.is_recent(last.finished, PAUSE_AFTER_FAILURE)
        if last.active or stopped:
            return None
    if not status(home).complete:
        return start(home)
    _SEEN.set(home, state)
    return None


def switch_off(home: Home) -> None:
    """Deletes the vectors, and makes no more until asked to."""
    with _lock(home):
        SWITCHED_ON.set(home, False)
        modelfiles.remove(WORDS.folder(home))


def _missing() -> str | None:
    return extras.missing("semantic", "Search by meaning")


def require_extra() -> None:
    if line := _missing():
        raise SkywaveError(line)


def _lock(home: Home) -> AbstractContextManager[object]:
    busy = "Texts are being embedded now. Wait for that, or cancel it."
    return locks.held(home.database, "words", 0, busy)


def _stored(home: Home, model: str) -> Embeddings:
    saved = WORDS.load(home)
    return saved if saved and saved.model == model else Embeddings(model)


def _catalogue(home: Home) -> Catalogue:
    with home.database.reading() as connection:
        return Catalogue(reader.content(connection))
