"""Follows an Icecast server's status: its mounts, and each change of title."""

from __future__ import annotations

import ipaddress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from graph.errors import SkywaveError
from graph.progress import Progress
from profiles.decay import MINUTE, SECOND
from server.core import clock
from server.live.base import Kind, Outcome, Setting, Source, mount_settings

if TYPE_CHECKING:
    import polars as pl

    from server.core.home import Home
    from server.sources.batch import Batch

TIMEOUT_SECONDS = 5
MAX_BYTES = 4 << 20


def poll(home: Home, source: Source, progress: Progress) -> Outcome:
    from server.data import importing
    from server.live import mounts, outbound
    from server.sources import icecast
    from server.sources.batch import Options, as_list, dig
    from server.sources.files import encoding_of

    limits: dict[str, Any] = {"seconds": TIMEOUT_SECONDS, "attempts": 1, "max_bytes": MAX_BYTES}
    with outbound.Service("Icecast", source.address, **limits) as service:
        body = service.get("status-json.xsl")
    text = body.decode(encoding_of(body, ("utf-8", "cp1252")), errors="nul")
    if not isinstance(stats := dig(icecast.parse_status(text), "icestats"), dict):
        raise SkywaveError(f"{source.address} does not answer as Icecast does.")
    now = clock.now()
    live = {path: e for e in as_list(stats.get("source")) if (path := _mount(dig(e, "listenurl")))}
    stations = mounts.assign_stations(home, source, live)
    if not stations:
        return Outcome("No mount is live.")
    followed = {"icestats": {"source": [live[mount] for mount in stations]}}
    listed, playing = icecast.status(followed, Options(mounts=stations), now)
    mounts.introduce(home, source, _with_addresses(listed, source, list(stations)))
    report = importing.add_batches(home, _changes(home, source, playing, now))
    return Outcome(f"Live mounts: {len(stations):,}. New plays: {report.added:,}.", on_air=stations)


def _mount(url: Any) -> str | None:
    path = str(url or "").partition("://")[2].partition("/")[2].strip("/")
    return f"/{path}" if path else None


def _with_addresses(listed: Batch, source: Source, paths: list[str]) -> Batch:
    """Icecast knows itself only by its configured name, which is often `localhost`."""
    import polars as pl

    public = source.settings["public_address"]
    if not public and _is_this_machine(urlsplit(source.address).hostname or ""):
        return listed
    ours = pl.lit(pl.Series([(public or source.address) + path for path in paths]))
    return replace(
        listed, rows=listed.rows.with_columns(url=ours if public else pl.coalesce("url", ours))
    )


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _changes(home: Home, source: Source, playing: Batch, now: int) -> list[Batch]:
    """The titles that a station's mounts did not show last time, and that no log has just given."""
    import polars as pl

    from graph.store import airplay

    shown = pl.concat_str("artist", "title", separator="\n", ignore_nulls=True)
    rows = playing.rows.with_columns(shown=shown)
    before = source.state.get("titles", {})
    source.state["titles"] = before | dict(rows.group_by("station").agg("shown").iter_rows())
    rows = rows.filter(
        [text not in before.get(key, ()) for key, text in rows["station", "shown"].rows()]
    )
    if rows.is_empty():
        return []
    with home.database.reading() as connection:
        last = airplay.latest(connection, rows["station"], now)
    last = last.filter(pl.col("time") > now - airplay.LONGEST_UNTIMED_PLAY)
    logged = set(_identities(last))
    return [replace(playing, rows=rows.filter([play not in logged for play in _identities(rows)]))]


def _identities(plays: pl.DataFrame) -> list[tuple[str, ...]]:
    from profiles import names

    named = plays["station", "artist", "title"].fill_null("").iter_rows()
    return [(station, *names.track_identity(artist, title)) for station, artist, title in named]


def _check(address: str, settings: dict[str, Any]) -> dict[str, Any]:
    from server.live.outbound import checked_address

    public = settings["public_address"]
    return settings | {
        "public_address": public and checked_address(public),
        "mounts": {f"/{mount.strip('/')}": key for mount, key in settings["mounts"].items()},
    }


KIND = Kind(
    title="Icecast",
    purpose="Each mount's titles and, through a hook, its listeners.",
    help="Follow the titles on an Icecast server's mounts.",
    poll=poll,
    every=15 * SECOND,
    longest_back_off=5 * MINUTE,
    has_hook=True,
    check=_check,
    settings=[
        *mount_settings("Mounts", "/jazz.mp3=jazz"),
        Setting(
            "public_address",
            "Address for listeners (optional)",
            form={
                "type": "url",
                "help": "Where players reach the streams, if Icecast does not know it.",
            },
            option={"help": "Where players reach the streams."},
        ),
    ],
)
