"""The lists on a listener's pages."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from graph.stations.candidates import just_launched
from graph.stations.request import Request
from server.core import serving
from server.core.home import Home
from server.player import feedback
from server.player.cards import Card, cards
from server.stations import recommending
from server.stations.recommending import Context, Picks, StationList
from server.studio import shows

FOR_YOU = 9
IN_A_ROW = 3
ON_A_SHELF = 6
MOST_SIMILAR = 24


@dataclass(frozen=True)
class FrontPage:
    personal: bool
    for_you: list[Card]
    favourites: list[Card]
    discover: list[Card]
    launched: list[Card]
    live: list[tuple[Card, shows.Broadcast]]


def front_page(home: Home, listener: str | None, familiarity: float, context: Context) -> FrontPage:
    """Every shelf is ranked for the listener, and none holds what they have turned down."""
    recommender = recommending.recommender(home)
    stations = recommender.catalogue
    history = serving.history(home, listener, stations)

    def shelf(n: int = ON_A_SHELF, **wanted: Any) -> list[tuple[str, str]]:
        if not stations.size or wanted.get("only") == []:
            return []
        request = Request(n=n, **wanted)
        if request.mode == "heard" or request.only:  # an experiment has nothing to choose here
            return _with_reasons(recommending.list_for(recommender, history, request, context))
        ranked = recommending.shown_to(home, listener, recommender, history, request, context)
        return _with_reasons(ranked)

    for_you, edges = shelf(FOR_YOU, familiarity=familiarity), history.stations
    starred = [stations.keys[at] for at in edges.targets[edges["favourite"] > 0]]
    favourites = shelf(mode="heard", only=starred)
    if edges.known.any() and (gaps := -len(favourites) % IN_A_ROW if favourites else IN_A_ROW):
        favourites += shelf(gaps, mode="heard", exclude=starred + _keys(for_you[:1]))
    new = just_launched(stations, context.at)
    launched = shelf(only=[stations.keys[at] for at in new])
    discover = shelf(mode="new", exclude=_keys(for_you + launched)) if history.says_anything else []
    broadcasts = {each.show.station: each for each in shows.live_now(home, context.at)}
    lists = for_you, favourites, discover, launched, shelf(only=list(broadcasts))
    all_cards = iter(cards(home, stations, listener, chain(*lists)))
    first, second, third, fourth, live = (list(islice(all_cards, len(items))) for items in lists)
    live_shows = [(card, broadcasts[card.key]) for card in live]
    return FrontPage(history.says_anything, first, second, third, fourth, live_shows)


def for_picks(home: Home, picks: Picks, context: Context) -> list[Card]:
    """A preview, with nothing stored."""
    feedback.check_picks(picks)
    request = Request(n=ON_A_SHELF, mode="new")
    items = _with_reasons(recommending.from_picks(home, picks, request, context))
    return cards(home, serving.catalogue(home), None, items)


def similar(home: Home, station: str, n: int, listener: str | None = None) -> list[Card]:
    """The same for everybody, less what `listener` has turned down."""
    stations = serving.catalogue(home)
    edges = serving.history(home, listener, stations).stations
    unwanted = [stations.keys[at] for at in edges.targets[edges["disliked"] > 0]]
    request = Request(n=n, exclude=unwanted)
    items = _with_reasons(recommending.similar(home, station, request))
    return cards(home, serving.catalogue(home), listener, items)


def next_station(
    home: Home, listener: str | None, tried: list[str], context: Context
) -> str | None:
    """The best station with a stream that the listener has not just tried."""
    request, recommender = Request(n=50, exclude=tried), recommending.recommender(home)
    ranked = recommending.recommend(home, listener, request, context, recommender)
    keys = (item.station for item in ranked.items)
    urls = recommender.catalogue.stations["url"]
    return next((key for key in keys if urls[recommender.catalogue.position(key)]), None)


def _keys(items: list[tuple[str, str]]) -> list[str]:
    return [key for key, _ in items]


def _with_reasons(ranked: StationList) -> list[tuple[str, str]]:
    return [(item.station, item.reason) for item in ranked.items]
