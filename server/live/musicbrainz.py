"""Looks up the genres of untagged artists, the most played first."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from graph.errors import SkywaveError
from graph.progress import Progress
from profiles.decay import DAY, HOUR, MINUTE
from server.core import clock
from server.live.base import Kind, Outcome, Setting, Source

if TYPE_CHECKING:
    from server.core.home import Home
    from server.live.outbound import Service

SECONDS_PER_POLL = 60
MARGIN = 1.1
"""A pause is this much longer than the rate limit asks."""
ASK_AGAIN_AFTER = 90 * DAY
CANDIDATES = 10
MOST_TAGS = 12
OTHER_TAG_WEIGHT = 0.5
"""For a tag that is no genre to MusicBrainz but leads to a station here, such as "hindi"."""
OFFER = (
    "To look up artists' genres, which sends their names to MusicBrainz, run: "
    "skywave source add musicbrainz --contact EMAIL"
)
_DECLINED = "tag_lookup_declined", False
_DECADE = re.compile(r"\d0s")


def is_offered(home: Home) -> bool:
    """Until an admin has answered. The lookup sends artists' names out, so it waits for a yes."""
    from server.live import sources
    from server.options import Option

    return not Option(*_DECLINED).get(home) and not sources.of_kind(home, "musicbrainz")


def decline(home: Home) -> None:
    from server.options import Option

    Option(*_DECLINED).set(home, True)


def poll(home: Home, source: Source, progress: Progress) -> Outcome:
    from importlib import metadata

    from sqlalchemy import select

    from graph.store import live as store
    from profiles import names
    from server.live import outbound
    from server.live.tables import tag_lookups

    rate, deadline = source.settings["per_second"], time.monotonic() + SECONDS_PER_POLL
    most = round(rate * SECONDS_PER_POLL)
    asked_lately = select(tag_lookups.c.artist).where(
        tag_lookups.c.time > clock.now() - ASK_AGAIN_AFTER,
        tag_lookups.c.time <= clock.now(clock.SKEW),
    )
    with home.database.reading() as connection:
        waiting = store.untagged_artists(connection, asked_lately, most + 1)
        on_stations = store.station_tag_keys(connection) if waiting else []
    if not waiting:
        return Outcome("Every artist has tags, or has been looked up.")
    agent = f"Skywave/{metadata.version('skywave')} ( {source.settings['contact']} )"
    headers = {"User-Agent": agent}
    found: dict[str, list[dict[str, Any]]] = {}
    limits: dict[str, Any] = {"max_bytes": 8 << 20, "pace": MARGIN / rate}
    with outbound.Service("MusicBrainz", source.address, headers, **limits) as service:
        listed = service.get("ws/2/genre/all", fmt="txt").decode(errors="replace")
        genres = set(map(names.tag_key, listed.splitlines()))
        if "rock" not in genres:
            raise outbound.ServiceError(f"{source.address} does not answer as MusicBrainz does.")
        weights = dict.fromkeys(on_stations, OTHER_TAG_WEIGHT) | dict.fromkeys(genres, 1.0)
        try:
            for key, name in waiting[:most]:
                if _withdrawn(home, source):
                    break
                progress("Looking up artists", len(found) / len(waiting))
                try:
                    found[key] = list(_tags(name, _search(service, name), weights))
                except outbound.ServiceError as error:
                    if not error.transient:  # a name that is refused must not block the others
                        found[key] = []
                    raise
                if time.monotonic() > deadline:
                    break
        finally:
            _store(home, found)  # once a poll, since new tags make every worker reload
    tagged = sum(map(bool, found.values()))
    summary = f"Artists looked up: {len(found):,}. Tagged: {tagged:,}."
    return Outcome(summary, unfinished=len(found) < len(waiting) and not _withdrawn(home, source))


def _withdrawn(home: Home, source: Source) -> bool:
    """Whether the admin has stopped the lookup during this poll."""
    from server.live import sources

    now = sources.find(home, source.name)
    return now is None or now.paused > source.paused or now.address != source.address


def _search(service: Service, name: str) -> list[Any]:
    from server.live import outbound
    from server.sources.batch import dig

    phrase = re.sub(r'["\\]', r"\\\g<0>", name)
    query = " OR ".join(f'{field}:"{phrase}"' for field in ("artist", "sortname", "alias"))
    reply = service.get_json("ws/2/artist", query=query, limit=CANDIDATES, fmt="json")
    if not isinstance(artists := dig(reply, "artists"), list):
        raise outbound.ServiceError(
            "MusicBrainz's answer is not in the form expected.", transient=True
        )
    return artists


def _tags(name: str, candidates: list[Any], weights: dict[str, float]) -> Iterator[dict[str, Any]]:
    """The genres of the artist so named. Of namesakes, one must have twice the others' votes."""
    from profiles import names
    from server.sources.batch import as_list, dig

    def is_named(entry: Any) -> bool:
        return names.artist_key(str(dig(entry, "name") or "")) == names.artist_key(name)

    matches = list(filter(is_named, candidates)) or [
        each for each in candidates if any(map(is_named, as_list(dig(each, "aliases"))))
    ]
    voted = sorted((_votes(each, weights) for each in matches), key=lambda v: -sum(v.values()))
    best, second = [*voted, {}, {}][:2]
    if sum(best.values()) >= 2 * sum(second.values()):
        for tag in sorted(best, key=lambda tag: -best[tag])[:MOST_TAGS]:
            yield {"artist": name, "tag": tag, "weight": best[tag]}


def _votes(artist: Any, weights: dict[str, float]) -> dict[str, float]:
    """Tags are free text, such as "seen live", and can be voted below zero."""
    from profiles import names
    from server.sources.batch import as_list, dig

    given = ((str(dig(tag, "name")), dig(tag, "count")) for tag in as_list(dig(artist, "tags")))
    weighed = {
        tag: votes * (1 if _DECADE.fullmatch(tag) else weights.get(names.tag_key(tag), 0))
        for tag, votes in given
        if isinstance(votes, int)
    }
    return {tag: weight for tag, weight in weighed.items() if weight > 0}


def _store(home: Home, found: dict[str, list[dict[str, Any]]]) -> None:
    import polars as pl

    from graph.store import bulk
    from server.data import importing
    from server.live.tables import tag_lookups
    from server.sources.batch import from_records

    if tags := [tag for each in found.values() for tag in each]:
        importing.add_batches(home, [from_records("musicbrainz", "tags", tags)])
    if found:
        with home.database.writing() as connection:
            asked = pl.DataFrame({"artist": list(found), "time": clock.now()})
            bulk.upsert(connection, tag_lookups, asked)


def _check(address: str, settings: dict[str, Any]) -> dict[str, Any]:
    host = (urlsplit(address).hostname or "").rstrip(".")
    if settings["per_second"] > 1 and host.endswith("musicbrainz.org"):
        raise SkywaveError("MusicBrainz allows one request a second; only a mirror may get more.")
    return settings


KIND = Kind(
    title="MusicBrainz",
    purpose="Genres for untagged artists, the most played first.",
    help="Look up untagged artists' genres. This sends their names, by default to musicbrainz.org.",
    poll=poll,
    every=10 * MINUTE,
    longest_back_off=HOUR,
    job_title="Look up artists' tags",
    default_address="https://musicbrainz.org",
    one_per="installation",  # two would share one rate limit
    catches_up_when_added=False,
    notice="This sends the names of artists that your stations play and your listeners hear to "
    "the address below, with your contact. It never says who heard them.",
    button="Start the lookup",
    check=_check,
    settings=[
        Setting(
            "contact",
            "Contact",
            required=True,
            limits={"pattern": r"^([!-~]+@|https?://)[!-~]+$"},
            advice="MusicBrainz asks who is calling: give an email or web address as the contact.",
            form={"help": "An email or web address. MusicBrainz asks every caller for one."},
            option={"help": "An email or web address, sent with each request."},
        ),
        Setting(
            "per_second",
            "Requests a second",
            float,
            1.0,
            limits={"ge": 0.1, "le": 1000},
            form={"step": "any", "help": "More than one only for a mirror of your own."},
            option={"help": "More only for a mirror."},
        ),
    ],
)
