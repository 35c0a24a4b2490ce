"""Rate limits that hold across workers and servers."""

import hmac
import ipaddress
import logging
import math
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import limits
from flask import Flask, current_app, request
from limits.storage import MemoryStorage, storage_from_string
from limits.strategies import FixedWindowRateLimiter
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import TooManyRequests

from graph.errors import UnavailableError
from server.home import Home
from server.web.context import current_home
from server.web.counters import Counters
from server.web.identity import current_viewer, presented_token
from server.web.policy import View


def install(app: Flask) -> None:
    home: Home = app.extensions["home"]
    address = home.settings.rate_limit_storage
    storage = storage_from_string(address) if address else Counters(home)
    app.extensions["rates"] = FixedWindowRateLimiter(storage)
    app.extensions["spare rates"] = FixedWindowRateLimiter(MemoryStorage())


def rate_limit(rate: str) -> Callable[[View], View]:
    """Allows each client address a rate such as "60/minute" on this route.

    The token of a station or an admin is exempt.
    """
    limits.parse(rate)

    def decorate(view: View) -> View:
        @wraps(view)
        def limited(*args: Any, **kwargs: Any) -> Any:
            # Anyone who can sign up can make a listener's token, so that is no way around.
            if presented_token(request.environ) is None or current_viewer().role == "listener":
                spend(rate, str(request.endpoint), client_network())
            return view(*args, **kwargs)

        return cast(View, limited)

    return decorate


def spend(rate: str, *subject: str) -> None:
    """Counts one use by the subject, and refuses the request if that is past the rate."""
    limit, key = limits.parse(rate), _key(subject)

    def refused_until(limiter: FixedWindowRateLimiter) -> float | None:
        return None if limiter.hit(limit, key) else limiter.get_window_stats(limit, key).reset_time

    if (until := _counted(refused_until)) is not None:
        seconds = max(1, math.ceil(until - time.time()))
        wait = f"{math.ceil(seconds / 60)} minutes" if seconds > 60 else "a minute"
        raise TooManyRequests(f"Too many tries. Try again in {wait}.", retry_after=seconds)


def forgive(rate: str, *subject: str) -> None:
    _counted(lambda limiter: limiter.clear(limits.parse(rate), _key(subject)))


def _counted(use: Callable[[FixedWindowRateLimiter], float | None]) -> float | None:
    """While the counters cannot be written, as on a full disk, each worker counts for itself."""
    try:
        return use(current_app.extensions["rates"])
    except (UnavailableError, SQLAlchemyError, OSError) as error:
        spare = current_app.extensions["spare rates"]
        if spare.hit(limits.parse("1/minute"), "warnings"):
            logging.getLogger(__name__).warning("Counting rates in memory for now: %s", error)
        return use(spare)


def client_network() -> str:
    """The client's address or, since one IPv6 customer has a whole /64, its network."""
    try:
        address = ipaddress.IPv6Address(request.remote_addr)
    except ValueError:
        return str(request.remote_addr)
    return str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))


def _key(subject: tuple[str, ...]) -> str:
    """Neither addresses nor typed names are stored."""
    return hmac.new(current_home().secret, repr(subject).encode(), "sha256").hexdigest()
