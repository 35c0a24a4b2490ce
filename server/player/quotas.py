"""How much a browser may add to the store. A new cookie costs nothing, so addresses are counted."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from graph.errors import SkywaveError
from graph.store import lookup, personal
from server.core.home import Home
from server.stations.recommending import Picks

EVENTS_FROM_AN_ADDRESS = ("120/minute", "3000/day")
EVENTS_OF_A_LISTENER = "600/day"
NEWCOMERS_FROM_AN_ADDRESS = ("30/hour", "100/day")
FANS_OF_A_STATION_FROM_AN_ADDRESS = "15/day"
ARTISTS_FROM_AN_ADDRESS = "300/day"
DEAD_STREAMS_FROM_AN_ADDRESS = "300/day"
MOST_EVENTS_OF_A_VISITOR = 20_000


class Client(NamedTuple):
    """A listener's browser."""

    listener: str
    signed_in: bool
    address: str
    network: str
    """What counts as one address."""
    agent: str
    spend: Callable[..., None]
    """`spend(rate, *subject)` counts one use, and raises if that is past the rate."""


def admit(
    home: Home, client: Client, stations: Collection[str] = (), artists: int = 0, events: int = 1
) -> str:
    """The key of the listener, who may now add so many events, in favour of these stations."""
    listener, address = client.listener, client.network
    for _ in range(events):
        for rate in EVENTS_FROM_AN_ADDRESS:
            client.spend(rate, "events", address)
        client.spend(EVENTS_OF_A_LISTENER, "events", listener)
    for _ in range(artists):
        client.spend(ARTISTS_FROM_AN_ADDRESS, "artists", address)
    with home.database.reading() as connection:
        is_new = lookup.listener_id(connection, listener) is None
        edges = personal.station_edges(connection, listener, list(stations))
        stored = 0 if client.signed_in else personal.event_count(connection, listener)
    if stored >= MOST_EVENTS_OF_A_VISITOR:
        raise SkywaveError("This is as much as can be kept without an account. Sign up to go on.")
    for rate in NEWCOMERS_FROM_AN_ADDRESS if is_new else ():
        client.spend(rate, "newcomers", address)
    for key in stations:
        edge = edges.get(key)
        if not (edge and (edge.listens or edge.liked or edge.favourite)):
            client.spend(FANS_OF_A_STATION_FROM_AN_ADDRESS, "fans", address, key)
    return listener


def admit_picks(home: Home, client: Client, picks: Picks) -> str:
    """All the tags together are one event."""
    events = 1 + len(picks.stations) + len(picks.artists)
    return admit(home, client, picks.stations, len(picks.artists), events)
