"""An admin's live sources."""

from typing import Any

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from server import jobs
from server.data import tagging
from server.live import azuracast, hook, mounts, sources
from server.live.kinds import KINDS
from server.pages import Link, Section
from server.web import allow, current_home

blueprint = Section(
    "admin_sources",
    __name__,
    url_prefix="/admin/sources",
    links=[Link("Sources", "admin_sources.index", "plug", "admin", order=25)],
    styles=["sources/sources.css"],
)


@blueprint.context_processor
def _shared() -> dict[str, Any]:
    return {"kinds": KINDS}


@blueprint.get("")
@allow.admin
def index() -> str:
    home = current_home()
    listed = sources.listed(home)
    if request.headers.get("HX-Target") == "source-list":
        return render_template("sources/list.html", sources=listed)
    followed = {source.address for source in listed if source.kind == "azuracast"}
    return render_template(
        "sources/index.html",
        sources=listed,
        offer=tagging.offers_lookup(home),
        unfollowed=[each for each in azuracast.playout_addresses(home) if each not in followed],
    )


@blueprint.get("/new/<kind>")
@allow.admin
def new(kind: str) -> ResponseReturnValue:
    if kind not in KINDS:
        abort(404)
    if kind == "musicbrainz" and (only := sources.of_kind(current_home(), kind)):
        return redirect(url_for(".one", name=only[0].name))
    return render_template("sources/new.html", kind=kind)


@blueprint.post("/new/<kind>")
@allow.admin
def save(kind: str) -> ResponseReturnValue:
    if kind not in KINDS:
        abort(404)
    form = request.form
    given: dict[str, Any] = {f: form[f] for f in KINDS[kind].settings.model_fields if form.get(f)}
    if "mounts" in given:
        given["mounts"] = sources.mapping(given["mounts"].splitlines())
    source = sources.save(
        current_home(),
        kind,
        *(form.get(field, "") for field in ("address", "name", "api_key")),
        **given,
    )
    flash("Saved.")
    return _polled(source)


@blueprint.route("/<name>", methods=["GET", "POST"])
@allow.admin
def one(name: str) -> str:
    """A POST makes the lines for Icecast, whose password this answer alone shows."""
    home, lines = current_home(), None
    if request.method == "POST":
        lines = hook.configuration(home, name, request.form.get("address", ""))
    source = sources.named(home, name)
    polled = request.headers.get("HX-Target") == "source-state"
    return render_template(
        "sources/state.html" if polled else "sources/one.html",
        source=source,
        mounts=mounts.met(home).get(source.id, {}),
        lines=lines,
    )


@blueprint.post("/<name>/poll")
@allow.admin
def poll(name: str) -> ResponseReturnValue:
    home = current_home()
    sources.pause(home, name, False)
    return _polled(sources.named(home, name))


@blueprint.post("/<name>/pause")
@allow.admin
def pause(name: str) -> ResponseReturnValue:
    sources.pause(current_home(), name)
    return redirect(url_for(".one", name=name), 303)


@blueprint.post("/<name>/remove")
@allow.admin
def remove(name: str) -> ResponseReturnValue:
    hook.remove_source(current_home(), name)
    flash("The source is removed. What it brought in stays.")
    return redirect(url_for(".index"), 303)


def _polled(source: sources.Source) -> ResponseReturnValue:
    jobs.enqueue(current_home(), f"poll_{source.kind}")
    return redirect(url_for(".one", name=source.name), 303)
