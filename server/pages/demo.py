"""What exists in demo mode only: one click into each role, and the sound of its stations."""

import ipaddress
import re

from flask import Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import ContentRange
from werkzeug.exceptions import NotFound

from server.accounts import users
from server.accounts.viewer import ROLE_NAMES, Role
from server.demo import sound
from server.demo.stations import STATIONS
from server.pages import Section, sign_in
from server.web import allow, current_home, embeddable
from server.web.identity import is_demo

PIECE_BYTES = 2**20
_LOCAL_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADER = re.compile(r"forwarded|via$|real-ip|client-ip|connecting-ip", re.IGNORECASE)

roles_section = Section("demo_roles", __name__)
streams_section = Section("demo_streams", __name__)


@roles_section.app_template_global()
def demo_roles() -> list[Role]:
    accounts = _accounts()
    return [role for role in ROLE_NAMES if role in accounts]


@roles_section.post("/demo/<role>")
@allow.anyone
def become(role: Role) -> ResponseReturnValue:
    if (user := _accounts().get(role)) is None:
        raise NotFound
    return sign_in.enter(user)


def _accounts() -> dict[Role, users.User]:
    return users.demo_accounts(current_home()) if is_demo() and _is_local() else {}


def _is_local() -> bool:
    """A proxy or a tunnel also connects from loopback, and so does a page on a rebound name."""
    return (
        not any(_PROXY_HEADER.search(name) for name, _ in request.headers)
        and _LOCAL_HOST.fullmatch(request.host) is not None
        and ipaddress.ip_address(request.remote_addr or "0.0.0.0").is_loopback
    )


@streams_section.get("/demo/streams/<name>.wav")
@allow.anyone
@embeddable
def stream(name: str) -> Response:
    """One very long file, handed out a piece at a time, so that no player holds on to a thread."""
    station = next((each for each in STATIONS if each.key == name), None)
    if station is None or not is_demo():
        abort(404)
    if request.range is None:
        starts = range(0, sound.FILE_BYTES, PIECE_BYTES)
        pieces = (sound.piece(station, start, start + PIECE_BYTES) for start in starts)
        return Response(pieces, mimetype="audio/wav", headers={"Accept-Ranges": "bytes"})
    start, end = request.range.range_for_length(sound.FILE_BYTES) or abort(416)
    end = min(end, start + PIECE_BYTES)
    response = Response(sound.piece(station, start, end), 206, mimetype="audio/wav")
    response.content_range = ContentRange("bytes", start, end, sound.FILE_BYTES)
    response.accept_ranges = "bytes"
    return response
