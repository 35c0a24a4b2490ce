"""Requests that are slow, or fail."""

import os
import signal
import time

from flask import request

from server.pages import Section
from server.web import allow, cookieless, current_home

blueprint = Section("trouble", __name__)


@blueprint.get("/slow")
@allow.anyone
def slow():
    (current_home().folder / "asked").touch()
    while not (current_home().folder / "answer").exists():
        time.sleep(0.02)
    return "finished"


@blueprint.get("/pid")
@allow.anyone
def pid():
    return str(os.getpid())


@blueprint.get("/signalled")
@allow.anyone
def signalled():
    time.sleep(0.5)  # until the main thread waits
    signal.raise_signal(signal.SIGTERM)  # in this thread
    return str(os.getpid())


@blueprint.post("/careless/<key:key>")
@allow.anyone
@cookieless
def careless(key):
    quoted = (
        request.headers["Authorization"],
        f"https://feed.example/?{request.query_string.decode()}",
    )
    raise RuntimeError(f"Cannot reach {request.form['address']} with {quoted}")
