"""A private station is not there for anybody but its listener and admins, on any route."""

from flask import Flask, request

from server.data import favourites
from server.web.identity import current_viewer


def install(app: Flask) -> None:
    @app.before_request
    def hide() -> None:
        named = *(request.view_args or {}).values(), request.args.get("station", "")
        for station in filter(favourites.is_private, named):
            if not (viewer := current_viewer()).is_admin:
                favourites.require_access(app.extensions["home"], viewer.listener, station)
