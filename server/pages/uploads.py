"""The upload pages. An admin, a listener and a station's staff each get a set of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from graph.errors import NotFoundError, SkywaveError
from server.core import serving, spreadsheet
from server.data import imports, mounts
from server.pages import Link, Section, page_number, see_other
from server.pages.player.section import own_front_page
from server.sources.batch import NOISE
from server.sources.times import zone_names
from server.uploads import rejections, steps, storage
from server.uploads.storage import ADMIN_LIMITS, MEMBER_LIMITS, Scope
from server.web import allow, body_limit, current_home, current_viewer, ensure_listener, rate_limit
from server.web.policy import Access
from server.web.rates import Meter
from server.web.responses import download

PROBLEMS_PER_PAGE = 50
IMPORTS_PER_PAGE = 20
LONGEST_OPTION = 200

_TRACK = {"artist": "Artist", "title": "Title", "date": "Date", "time": "Time", "seconds": "Length"}
_LISTEN = {"station": "Station", "count": "Number of listens", "event": "Event"}
_STATION = {"name": "Station's name", "url": "Stream address", "country": "Country"}
COLUMNS = {
    "station": _TRACK | {"tags": "Genres", "listener": "Listener", "path": "File path"},
    "listener": _TRACK | _LISTEN,
    "admin": {"listener": "Listener", **_TRACK, **_LISTEN, **_STATION}
    | {"tag": "Tag", "tags": "Tags", "path": "File path"},
}
"""Those of our columns that each scope may map a header to."""


class UploadPages:
    """Adds the routes below `path`. `index` is left for the caller to route, as a page or a tab.

    `scope` and `render` take the route's own arguments, such as a station's `key`.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        path: str,
        access: Access,
        scope: Callable[..., Scope],
        render: Callable[..., str],
        limits: storage.Limits,
    ) -> None:
        self._scope, self._render = scope, render
        one = f"{path}/<upload_id>"
        routes: list[tuple[str, str, Callable[..., ResponseReturnValue]]] = [
            ("POST", path, self.send),
            ("POST", f"{path}/confirm", self.confirm),
            ("GET", one, self.show),
            ("GET", f"{one}/rejected.csv", self.rejected),
            ("POST", f"{one}/options", self.adjust),
            ("POST", f"{one}/discard", self.discard),
            ("POST", f"{path}/imports/<int:number>/undo", self.undo),
        ]
        for method, rule, action in routes:
            view: Any = partial(action)
            view.__name__ = f"upload_{action.__name__}"
            if method == "POST" and limits != ADMIN_LIMITS:
                view = rate_limit("120/hour")(view)
            if action == self.send:
                view = body_limit(limits.sent)(view)
            blueprint.add_url_rule(rule, view.__name__, access(view), methods=[method])

    def index(self, **where: str) -> str:
        home, scope = current_home(), self._scope(**where)
        states = [steps.state(home, upload) for upload in storage.listed(home, scope)]
        listed = imports.listed(home, *scope)
        return self._page(
            "uploads/list.html",
            where,
            states=states,
            imports=listed,
            undo_jobs=steps.undo_jobs(home),
            **_paging(len(listed), IMPORTS_PER_PAGE),
        )

    def _page(self, body: str, where: dict[str, Any], **context: Any) -> str:
        def link(action: str, **values: Any) -> str:
            return url_for(f".upload_{action}", **where, **values)

        scope = self._scope(**where)
        context["may_undo"] = partial(steps.may_undo, current_viewer(), scope)
        context["may_import"] = partial(steps.may_import, current_viewer())
        return self._render(body=body, scope=scope, link=link, **where, **context)

    def _onward(self, where: dict[str, Any], ids: list[str]) -> ResponseReturnValue:
        if len(ids) == 1:
            return see_other(".upload_show", **where, upload_id=ids[0])
        return see_other(".upload_send", **where)

    def first_options(self) -> dict[str, Any]:
        """Those of a new file's first preview."""
        return {}

    def send(self, **where: str) -> ResponseReturnValue:
        sent = [(f.filename, f.stream) for f in request.files.getlist("file") if f.filename]
        scope, user_id = self._scope(**where), current_viewer().user_id
        added = steps.receive(current_home(), scope, sent, user_id, **self.first_options())
        return self._onward(where, [upload.id for upload in added])

    def show(self, upload_id: str, **where: str) -> ResponseReturnValue:
        home, scope = current_home(), self._scope(**where)
        state = steps.state(home, storage.get(home, upload_id, scope))
        problems = rejections.of(state.outcome)
        if changed := scope.kind == "listener" and state.stage == "imported":
            serving.state(home, patient=True)
        return self._page(
            "uploads/one.html",
            where,
            state=state,
            problems=problems,
            **_paging(len(problems), PROBLEMS_PER_PAGE),
            noise=NOISE,
            columns=COLUMNS[scope.kind],
            zones=sorted(zone_names().values()),
            front=own_front_page() if changed else None,
        )

    def rejected(self, upload_id: str, **where: str) -> ResponseReturnValue:
        home = current_home()
        state = steps.state(home, storage.get(home, upload_id, self._scope(**where)))
        rows = rejections.of(state.outcome)
        return download(spreadsheet.to_csv(rows), "rejected.csv")

    def adjust(self, upload_id: str, **where: str) -> ResponseReturnValue:
        """Mounts have a form of their own, and each form keeps what the other has chosen."""
        home, scope = current_home(), self._scope(**where)
        before = storage.get(home, upload_id, scope).options
        if request.form.get("only") == "mounts":
            options = before | {"mounts": _mounts()}
        else:
            options = _options(scope)
            if "mounts" in before and options.get("station") == before.get("station"):
                options["mounts"] = before["mounts"]
        steps.preview(home, scope, upload_id, options, current_viewer().user_id)
        return self._onward(where, [upload_id])

    def confirm(self, **where: str) -> ResponseReturnValue:
        """Each `preview` is an upload's id, with the revision that was looked at."""
        ids, scope, viewer = [], self._scope(**where), current_viewer()
        before = [card.key for card in own_front_page().for_you] if scope.kind == "listener" else []
        for preview in request.form.getlist("preview"):
            upload_id, _, revision = preview.partition(":")
            if not revision.isdecimal() or len(revision) > 9:
                raise NotFoundError("There is no such preview.")
            steps.confirm(current_home(), scope, upload_id, int(revision), viewer, Meter(), before)
            ids.append(upload_id)
        return self._onward(where, ids)

    def discard(self, upload_id: str, **where: str) -> ResponseReturnValue:
        home = current_home()
        storage.discard(home, storage.get(home, upload_id, self._scope(**where)))
        flash("It is deleted.")
        return self._onward(where, [])

    def undo(self, number: int, **where: str) -> ResponseReturnValue:
        outcome = steps.start_undo(current_home(), self._scope(**where), number, current_viewer())
        flash(
            outcome or f"Import {number} is being undone. It leaves the list once that has ended."
        )
        return self._onward(where, [])


def _paging(count: int, per_page: int) -> dict[str, int]:
    pages = max(1, -(-count // per_page))
    return {"page": page_number(pages), "per_page": per_page}


def _given(name: str) -> str:
    if len(text := request.form.get(name, "").strip()) > LONGEST_OPTION:
        raise SkywaveError(f"An option may have up to {LONGEST_OPTION} characters.")
    return text


def _mounts() -> dict[str, str]:
    """Any that the page did not show are left out."""
    shown = request.form.getlist("mount")[: mounts.MOST_SHOWN]
    chosen = {mount[:LONGEST_OPTION]: _given(f"station_{at}") for at, mount in enumerate(shown)}
    if not any(chosen.values()):
        raise SkywaveError("Choose at least one mount.")
    return chosen | {"*": ""}


def _options(scope: Scope) -> dict[str, Any]:
    if _given("date_order") not in ("", "dmy", "mdy"):
        raise SkywaveError("The date order is dmy or mdy.")
    owners = ("listener", "station") if scope.kind == "admin" else ()
    options: dict[str, Any] = {
        name: _given(name) for name in ("timezone", "encoding", "date_order", "start", *owners)
    }
    mapped = {ours: _given(f"column_{ours}") for ours in COLUMNS[scope.kind]}
    options["columns"] = {ours: header for ours, header in mapped.items() if header}
    return {name: value for name, value in options.items() if value}


admin_section = Section(
    "admin_uploads",
    __name__,
    links=[Link("Uploads", "admin_uploads.index", "upload", "admin", order=30)],
    styles=["lab/uploads.css"],
)
_admin_pages = UploadPages(
    admin_section,
    "/admin/uploads",
    allow.admin,
    lambda: Scope("admin"),
    partial(render_template, "uploads/page.html"),
    ADMIN_LIMITS,
)


@admin_section.get("/admin/uploads")
@allow.admin
def index() -> str:
    """An admin's uploads, which may hold anything."""
    return _admin_pages.index()


history_section = Section("history_upload", __name__)
_history_pages = UploadPages(
    history_section,
    "/taste/upload",
    allow.account,
    lambda: Scope("listener", ensure_listener()),
    partial(render_template, "uploads/page.html"),
    MEMBER_LIMITS,
)


@history_section.get("/taste/upload")
@allow.account
def page() -> str:
    """A listener brings their own history."""
    return _history_pages.index()
