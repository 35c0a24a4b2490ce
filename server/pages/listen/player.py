"""What the player and the buttons on cards call."""

from numbers import Real
from typing import Any

from flask import render_template, request

from graph.errors import SkywaveError
from graph.store import lookup, personal
from server.pages.listen import quotas
from server.pages.listen.section import BODY_BYTES, blueprint, browser_context, posted
from server.radio import cards, feedback, outages, shelves, spells, streams
from server.tracks import airplay
from server.web import (
    allow,
    body_limit,
    current_home,
    current_viewer,
    ensure_listener,
    rate_limit,
    rates,
)

MOST_STATIONS = 100


@blueprint.get("/radio/playing")
@allow.anyone
def playing() -> str:
    """The station's part of the player."""
    home, listener = current_home(), current_viewer().listener
    card = cards.one(home, listener, request.args.get("station", ""))
    with home.database.reading() as connection:
        likes = personal.liked_tracks(connection, listener) if card.on_air else []
    return render_template("listen/playing.html", card=card, likes=likes)


@blueprint.get("/radio/on-air")
@allow.anyone
@rate_limit("600/minute")
def on_air() -> dict[str, Any]:
    plays = airplay.on_air(current_home(), request.args.getlist("station")[:MOST_STATIONS])
    return {key: f"{play.artist} – {play.title}" for key, play in plays.items()}


@blueprint.get("/radio/next")
@allow.anyone
@rate_limit("120/minute")
def following() -> dict[str, Any]:
    tried, listener = request.args.getlist("tried")[:MOST_STATIONS], current_viewer().listener
    return {"station": shelves.following(current_home(), listener, tried, browser_context())}


@blueprint.post("/radio/tune")
@allow.anyone
@body_limit(BODY_BYTES)
@rate_limit("120/minute")
def tune() -> dict[str, Any]:
    """What to play, and the ticket to report the time with. Nothing is stored."""
    key = posted("station", str)
    return {
        "sources": [source._asdict() for source in streams.sources(_address(key))],
        "ticket": spells.ticket(current_home(), ensure_listener(), key),
    }


@blueprint.post("/radio/heard")
@allow.anyone
@body_limit(BODY_BYTES)
@rate_limit("300/minute")
def heard() -> dict[str, Any]:
    """Any answer but an error tells the player not to send this report again."""
    home, ticket, claimed = current_home(), posted("ticket", str), posted("seconds", Real)  # type: ignore[type-abstract]
    try:
        spell = spells.of_ticket(home, ticket, current_viewer().listener)
    except SkywaveError:
        return {"seconds": 0}
    if seconds := spells.credible(spell, float(claimed)):
        if not spells.is_recorded(home, spell):
            quotas.admit([spell.station])
        spells.record(home, spell, seconds)
        spells.claim(home, spell, seconds, request.remote_addr or "", request.user_agent.string)
    return {"seconds": seconds}


@blueprint.post("/radio/trouble")
@allow.anyone
@body_limit(BODY_BYTES)
@rate_limit("30/minute")
def trouble() -> dict[str, Any]:
    """The browser could not play it: is the stream dead, or is there something else to try?

    Where the server cannot look for itself, the browser's word stands, unless it was the one that
    refused. Visitors at one address then count as one.
    """
    key, listener = posted("station", str), ensure_listener()
    url = _address(key)
    finding = streams.examine(url) if streams.is_playable(url) else streams.Finding("alive")
    dead = finding.state == "dead" or (finding.state == "unchecked" and not posted("refused", bool))
    if dead:
        rates.spend("300/day", "dead streams", rates.client_network())
        proven = finding.state == "dead" or current_viewer().user_id
        outages.report(
            current_home(), key, listener, listener if proven else rates.client_network()
        )
    return {"dead": dead, "sources": [source._asdict() for source in finding.sources]}


@blueprint.post("/radio/react")
@allow.anyone
@body_limit(BODY_BYTES)
def react() -> dict[str, Any]:
    key, event = posted("station", str), posted("event", str)
    listener = quotas.admit([key] if event in ("like", "favourite") else [])
    return feedback.on_station(current_home(), listener, key, event)._asdict()


@blueprint.post("/radio/like-track")
@allow.anyone
@body_limit(BODY_BYTES)
def like_track() -> dict[str, Any]:
    key, artist, title = (posted(name, str) for name in ("station", "artist", "title"))
    like = posted("like", bool)
    feedback.on_play(current_home(), quotas.admit([key] if like else []), key, artist, title, like)
    return {"like": like}


def _address(station: str) -> str:
    with current_home().database.reading() as connection:
        return lookup.station(connection, station).url or ""
