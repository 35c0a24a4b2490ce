"""A DJ's set, or the station's play log."""

from functools import partial

from server.pages._uploading import Uploading
from server.pages.studio.frame import blueprint, render, tab
from server.studio import station_editing
from server.uploads.shelf import MEMBER_LIMITS, Scope
from server.web import allow, current_home


def _scope(key: str) -> Scope:
    station_editing.details(current_home(), key)  # an admin may name one that does not exist
    return Scope("station", key)


_pages = Uploading(
    blueprint,
    "/<key:key>/upload",
    allow.staff,
    _scope,
    partial(render, "uploads/tab.html", under="Upload"),
    MEMBER_LIMITS,
)


@tab("Upload", "upload", order=80)
@allow.staff
def upload(key: str) -> str:
    return _pages.index(key=key)
