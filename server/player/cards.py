"""What a listener is shown of each station in a list. Any number of cards takes a few queries."""

from collections.abc import Iterable
from dataclasses import dataclass

from graph.catalogue import Catalogue
from graph.frames import cells
from profiles import places
from server.core import serving
from server.core.home import Home
from server.player import logos, playable
from server.stations import dead_streams
from server.stations.stances import Stance, Stances
from server.tracks import airplay

TAGS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Card:
    key: str
    name: str
    country: str | None
    description: str | None
    url: str | None
    stream: playable.Stream
    tags: list[str]
    reason: str | None
    on_air: airplay.Play | None
    has_log: bool
    """Whether the station tells what it plays."""
    down: bool
    stance: Stance
    logo: str | None
    """Changes with the station's logo; None while there is none to show."""


def cards(
    home: Home, stations: Catalogue, listener: str | None, items: Iterable[tuple[str, str | None]]
) -> list[Card]:
    """From pairs of a station's key and the reason to give for it."""
    if not (items := list(items)):
        return []
    keys = [key for key, _ in items]
    positions = [stations.position(key) for key in keys]
    logged = {key for key, at in zip(keys, positions, strict=True) if stations.plays[at]}
    on_air = airplay.on_air(home, logged) if logged else {}
    demoted, stances = dead_streams.demoted(home), Stances(home, stations, listener)
    pictures = logos.files(home, stations, positions)
    details = cells(stations.stations, positions, "name", "description", "url")
    details += cells(stations.pooled, positions, "country")
    return [
        Card(
            key,
            name,
            places.country_name(country),
            description,
            url,
            playable.Stream(playable.kinds(stations)[position]),
            [tag for tag, _ in stations.top_tags(stations.known_tags, position, TAGS_SHOWN)],
            reason,
            on_air.get(key),
            key in logged,
            key in demoted,
            stances.of(key),
            pictures[position].stem[:8] if position in pictures else None,
        )
        for (key, reason), position, name, description, url, country in zip(
            items, positions, *details, strict=True
        )
    ]


def one(home: Home, listener: str | None, station: str) -> Card:
    return cards(home, serving.catalogue(home), listener, [(station, None)])[0]
