"""The web pages. Each module or package here holds the `Section`s of one feature."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from apiflask import APIBlueprint
from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

Group = Literal["listen", "studio", "admin"]


class Link(NamedTuple):
    """An entry in the navigation, shown to those who may open its endpoint."""

    label: str
    endpoint: str
    icon: str
    group: Group = "listen"
    order: int = 50


class Section(APIBlueprint):
    """Pages, with their entries in the navigation and their files under `server/static`.

    Navigation never reloads the document, so every page loads the styles and scripts of all
    sections.
    """

    def __init__(
        self,
        name: str,
        import_name: str,
        *,
        links: Sequence[Link] = (),
        styles: Sequence[str] = (),
        scripts: Sequence[str] = (),
        **options: Any,
    ) -> None:
        super().__init__(name, import_name, enable_openapi=False, **options)
        self.links, self.styles, self.scripts = links, styles, scripts


def see_other(endpoint: str, message: str = "", /, **values: Any) -> ResponseReturnValue:
    """The answer to a form: the browser goes on to that page, which shows the message."""
    if message:
        flash(message)
    return redirect(url_for(endpoint, **values), 303)


def page_number(last: int = 10**6) -> int:
    """The one that was asked for, from 1 to `last`."""
    return max(min(request.args.get("page", 1, type=int), last), 1)
