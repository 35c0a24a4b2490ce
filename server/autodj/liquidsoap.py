"""Writes the Liquidsoap script that plays a station."""

from dataclasses import dataclass
from importlib import resources
from string import Template

from graph.errors import SkywaveError
from graph.store import lookup
from profiles import names
from server.accounts import tokens
from server.accounts.viewer import Viewer
from server.core.escaping import key_to_path, one_line
from server.core.home import Home
from server.live import outbound

# What differs between versions: reading a reference, a timeout, null, and callbacks.
_FROM_2_2 = {"get": "", "got": "()", "timeout": "timeout=15.", "null": "null()", "callback": ""}
VERSIONS = {
    "2.1": _FROM_2_2 | {"get": "!", "got": "", "timeout": "timeout_ms=15000"},
    "2.2": _FROM_2_2,
    "2.3": _FROM_2_2,
    "2.4": _FROM_2_2 | {"null": "null", "callback": "synchronous=false, "},
}
ENCODERS = {"mp3": "%mp3(bitrate=128)", "ogg": "%vorbis(quality=0.5)"}


@dataclass(frozen=True)
class Stream:
    """Where Liquidsoap sends the station."""

    host: str = "localhost"
    port: int = 8000
    password: str = "CHANGE-ME"
    mount: str | None = None
    """By default after the station's key. One that ends in `.ogg` is Vorbis, any other MP3."""


def script(
    home: Home, station: str, address: str, version: str, stream: Stream, by: Viewer | None = None
) -> str:
    """`address` is where Liquidsoap reaches us. The script holds a new DJ token for the station."""
    if version not in VERSIONS:
        raise SkywaveError(f"Liquidsoap's version must be one of {', '.join(VERSIONS)}.")
    if not 0 < stream.port < 2**16:
        raise SkywaveError("Icecast's port must be from 1 to 65535.")
    api = f"{outbound.checked_address(address)}/api/v1"
    with home.database.reading() as connection:
        name = lookup.station(connection, station).name or station
    slug = "-".join(word for word in names.words(station) if word.isascii()) or "radio"
    mount = stream.mount or f"/{slug}.mp3"
    texts = {
        "api": api,
        "station_api": f"{api}/stations/{key_to_path(station)}",
        "token": tokens.create(home, "dj", station=station, label="Liquidsoap", by=by),
        "backup": f"skywave-{slug}-backup.m3u",
        "unsent": f"skywave-{slug}-unsent",
        "name": name,
        "host": stream.host,
        "password": stream.password,
        "mount": mount,
    }
    template = Template((resources.files(__package__) / "station.liq").read_text("utf-8"))
    return template.substitute(
        {key: _literal(text) for key, text in texts.items()} | VERSIONS[version],
        version=version,
        port=stream.port,
        encoder=ENCODERS["ogg" if mount.endswith(".ogg") else "mp3"],
    )


def _literal(text: str) -> str:
    """`#{` would run as code, so the string is cut between the two."""
    escaped = one_line(text).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + escaped.replace("#{", '#" ^ "{') + '"'
