"""As much of Subsonic's and OpenSubsonic's API as a radio needs: an empty music library, and the
listener's stations. A feed signs in, and nothing can be changed."""

import hashlib
import hmac
from collections import Counter
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from apiflask import APIBlueprint
from flask import current_app, jsonify, request
from flask.typing import ResponseReturnValue

from server.accounts import feed_keys
from server.accounts.feed_keys import Feed
from server.core.escaping import one_line
from server.core.playlists import document
from server.player import feeds
from server.sources.stream_lists import is_playable
from server.web import allow, current_home, embeddable, rate_limit
from server.web.feeds import RATE, address_of
from server.web.responses import Response

Answer = dict[str, Any]
MISSING, WRONG_PASSWORD, CONFLICT, WRONG_KEY, NOT_ALLOWED, NOT_FOUND = 10, 40, 43, 44, 50, 70
_EPOCH = "1970-01-01T00:00:00Z"
_EXTENSIONS = [{"name": name, "versions": [1]} for name in ("apiKeyAuthentication", "formPost")]
_ROLES = "admin settings download upload playlist coverArt comment podcast jukebox share"

# Some apps read a list's length without asking whether it is there, so an empty one is written.
_EMPTY_LISTS = {
    **dict.fromkeys(("albumList", "albumList2"), "album"),
    **dict.fromkeys(("randomSongs", "songsByGenre", "topSongs"), "song"),
    **dict.fromkeys(("similarSongs", "similarSongs2"), "song"),
    **dict.fromkeys(("starred", "starred2"), "artist album song"),
    "genres": "genre",
    "playlists": "playlist",
    "podcasts": "channel",
    "newestPodcasts": "episode",
    "bookmarks": "bookmark",
    "shares": "share",
    "nowPlaying": "entry",
    "chatMessages": "chatMessage",
    "videos": "video",
}
_NO_MATCHES: Answer = {"artist": [], "album": [], "song": []}
_FIXED: dict[str, Answer] = {
    **{
        f"get{name[0].upper()}{name[1:]}": {name: {part: [] for part in parts.split()}}
        for name, parts in _EMPTY_LISTS.items()
    },
    # Apps report what they play, and save their queue, without being asked to.
    **{name: {} for name in ("ping", "scrobble", "reportPlayback", "savePlayQueue")},
    **{
        name: {"scanStatus": {"scanning": False, "count": 0}}
        for name in ("getScanStatus", "startScan")
    },
    "search": {"searchResult": {"offset": 0, "totalHits": 0, "match": []}},
    "search2": {"searchResult2": _NO_MATCHES},
    "search3": {"searchResult3": _NO_MATCHES},
    "getLicense": {"license": {"valid": True}},
    "getMusicFolders": {"musicFolders": {"musicFolder": []}},
    "getIndexes": {"indexes": {"ignoredArticles": "", "lastModified": 0, "index": []}},
    "getArtists": {"artists": {"ignoredArticles": "", "index": []}},
    "getLyrics": {"lyrics": {"value": ""}},
}

blueprint = APIBlueprint("subsonic", __name__, url_prefix="/rest", enable_openapi=False)


class _RefusedError(Exception):
    """Its arguments are Subsonic's code and a sentence."""


@blueprint.route("/<method>", methods=["GET", "POST"])
@allow.anyone
@embeddable
@rate_limit(RATE)
def call(method: str) -> ResponseReturnValue:
    try:
        return _written("ok", _answer(method.removesuffix(".view")))
    except _RefusedError as refusal:
        code, message = refusal.args
        return _written("failed", {"error": {"code": code, "message": message}})


def _answer(method: str) -> Answer:
    if method == "getOpenSubsonicExtensions":  # apps ask before they sign in
        return {"openSubsonicExtensions": _EXTENSIONS}
    feed = _signed_in()
    if method in _FIXED:
        return _FIXED[method]
    if method in _PERSONAL:
        return _PERSONAL[method](feed)
    if method.startswith(("get", "stream", "download", "hls")):
        raise _RefusedError(NOT_FOUND, "Skywave has only internet radio.")
    raise _RefusedError(NOT_ALLOWED, "This app can only read. Make changes on Skywave's own pages.")


def _signed_in() -> Feed:
    user, password, token, salt, key = map(request.values.get, ("u", "p", "t", "s", "apiKey"))
    if key:
        if user or password or token:
            raise _RefusedError(CONFLICT, "Send either an API key or a user, and not both.")
        if feed := feed_keys.by_key(current_home(), key):
            return feed
        raise _RefusedError(WRONG_KEY, "This API key is unknown, or was revoked.")
    if not user or not (password or (token and salt)):
        raise _RefusedError(MISSING, "Send u with p, or with t and s.")
    if feed := feed_keys.by_user(current_home(), user):
        if token and salt:
            given, right = token.lower(), hashlib.md5((feed.key + salt).encode()).hexdigest()
        elif (given := str(password)).startswith("enc:"):
            given, right = given.lower(), f"enc:{feed.key.encode().hex()}"
        else:
            right = feed.key
        if hmac.compare_digest(given.encode(), right.encode()):
            return feed
    raise _RefusedError(
        WRONG_PASSWORD, "Wrong user or password. Take both from Other players, in Skywave."
    )


def _stations(feed: Feed) -> Answer:
    """Namesakes are numbered, as Supersonic finds a station by its name without spaces."""
    listed, seen = [], Counter[str]()
    for each in feeds.in_one_list(current_home(), feed.listener):
        seen[bare := each.name.replace(" ", "")] += 1
        name = each.name if seen[bare] == 1 else f"{each.name} ({seen[bare]})"
        listed.append({"id": each.key, "name": name, "streamUrl": address_of(feed, each)})
        if each.homepage and is_playable(each.homepage):
            listed[-1]["homePageUrl"] = each.homepage
    return {"internetRadioStations": {"internetRadioStation": listed}}


def _user(feed: Feed) -> Answer:
    denied = {f"{role}Role": False for role in (*_ROLES.split(), "videoConversion")}
    return {"username": feed.user, "scrobblingEnabled": False, "streamRole": True, **denied}


def _queue(feed: Feed) -> Answer:
    return {"username": feed.user, "changed": _EPOCH, "changedBy": "Skywave", "entry": []}


_PERSONAL: dict[str, Callable[[Feed], Answer]] = {
    "getInternetRadioStations": _stations,
    "getUser": lambda feed: {"user": _user(feed)},
    "getUsers": lambda feed: {"users": {"user": [_user(feed)]}},
    "getPlayQueue": lambda feed: {"playQueue": _queue(feed)},
    "tokenInfo": lambda feed: {"tokenInfo": {"username": feed.user}},
}


def _written(status: str, answer: Answer) -> ResponseReturnValue:
    """A refusal too has the HTTP status 200."""
    whole = {"status": status, "version": "1.16.1", "type": "skywave", "openSubsonic": True}
    whole |= {"serverVersion": getattr(current_app, "version", ""), **answer}
    if request.values.get("f") == "json":
        return jsonify({"subsonic-response": whole})
    root = _element("subsonic-response", {"xmlns": "http://subsonic.org/restapi", **whole})
    return Response(document(root), mimetype="text/xml")


def _element(name: str, content: Any) -> ElementTree.Element:
    """Of a mapping, plain values become attributes, and the others children."""
    element = ElementTree.Element(name)
    if not isinstance(content, dict):
        element.text = str(content)
        return element
    for key, value in content.items():
        if isinstance(value, list | dict):
            element.extend(
                _element(key, v) for v in (value if isinstance(value, list) else [value])
            )
        elif key == "value":
            element.text = value
        else:
            element.set(
                key, str(value).lower() if isinstance(value, bool) else one_line(str(value))
            )
    return element
