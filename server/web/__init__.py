"""What API routes and pages share: who is asking, who may, limits, errors and headers."""

from server.web import allow
from server.web.identity import current_home, current_viewer, ensure_listener
from server.web.policy import body_limit, cookieless, embeddable
from server.web.rates import rate_limit

__all__ = [
    "allow",
    "body_limit",
    "cookieless",
    "current_home",
    "current_viewer",
    "embeddable",
    "ensure_listener",
    "rate_limit",
]
