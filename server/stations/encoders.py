"""The one text model that a process uses, run in a child process.

Loading it holds Python's lock for seconds at a time, which would stall every request of a worker.
A line of JSON goes in, and a line comes back. The process ends when its input closes, and its
memory goes with it.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import orjson

from graph.errors import SkywaveError
from profiles.embedding import Encoder
from profiles.matrices import Array

QUERIES_KEPT = 1_024
SECONDS_BETWEEN_TRIES = 600


class EncoderProcess:
    """An `Encoder`'s two methods. Making one waits for the model, and for its download."""

    def __init__(self, model: str, threads: int = 0) -> None:
        self._channel = channel = _Channel()
        channel.ask("load", model, threads)
        self.query = lru_cache(QUERIES_KEPT)(lambda text: channel.ask("query", text))

    def texts(self, texts: Sequence[str]) -> Array:
        return self._channel.ask("texts", texts)

    @property
    def alive(self) -> bool:
        return self._channel.process.poll() is None


class _Channel:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent, which first saves its work
        )
        self._lock = threading.Lock()
        self._end = weakref.finalize(self, _end, self.process)

    def ask(self, *request: object) -> Array:
        assert self.process.stdin and self.process.stdout
        with self._lock:
            try:
                self.process.stdin.write(json.dumps(request).encode() + b"\n")
                self.process.stdin.flush()
                reply = orjson.loads(self.process.stdout.readline())
            except (OSError, ValueError) as error:
                self._end()
                raise SkywaveError("The model's process ended. Memory may be short.") from error
            except BaseException:
                self._end()  # or the next question would get this one's answer
                raise
        if isinstance(reply, str):
            raise SkywaveError(reply)
        return np.array(reply, dtype=np.float32)


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


@dataclass
class _Slot:
    model: str
    encoder: EncoderProcess | None = None
    next_try: float = 0.0


_slot = _Slot("")
_choosing, _loading = threading.Lock(), threading.Lock()


def _slot_of(model: str) -> _Slot:
    global _slot
    with _choosing:
        if _slot.model != model:
            _slot = _Slot(model)
        elif _slot.encoder and not _slot.encoder.alive:
            _slot.encoder = None
        return _slot


def load(model: str, threads: int = 0) -> EncoderProcess:
    """Waits for the model, and for its download."""
    slot = _slot_of(model)
    with _loading:
        try:
            slot.encoder = slot.encoder or EncoderProcess(model, threads)
        except SkywaveError as error:
            raise SkywaveError(f"The model {model} could not be loaded: {error}") from error
    return slot.encoder


def ready(model: str) -> EncoderProcess | None:
    """Never waits: None until the model has loaded, which the first call sets going."""
    slot = _slot_of(model)
    with _choosing:
        if slot.encoder is None and time.monotonic() >= slot.next_try:
            slot.next_try = time.monotonic() + SECONDS_BETWEEN_TRIES
            threading.Thread(target=_load_quietly, args=[model], daemon=True).start()
    return slot.encoder


def release() -> None:
    _slot_of("")


def _load_quietly(model: str) -> None:
    try:
        load(model, threads=1)  # a query is short, and the other cores serve other requests
    except SkywaveError as error:
        logging.getLogger("skywave").error("%s Keyword search serves meanwhile.", error)


def _serve() -> None:
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # whatever a library prints stays out of the replies
        for line in sys.stdin:
            action, *arguments = json.loads(line)
            reply: object = []
            try:
                if action == "load":
                    encoder = Encoder(*arguments)
                else:
                    reply = getattr(encoder, action)(*arguments).tolist()
            except Exception as error:  # the hub, the network and the files each raise their own
                reply = str(error).strip().partition("\n")[0]
            replies.write(orjson.dumps(reply) + b"\n")
            replies.flush()


if __name__ == "__main__":
    _serve()
