"""Merging and unmerging artists, tracks and tags, and choosing their spellings."""

from collections.abc import Mapping

from flask import render_template, request
from flask.typing import ResponseReturnValue

from profiles.identity import Name, NodeKind
from server.admin import explorer
from server.data import merging
from server.pages import Link, Section, see_other
from server.web import allow, current_home

KIND = "/<any(artist, track, tag):kind>"
MATCHES_SHOWN = 20

blueprint = Section(
    "merging",
    __name__,
    url_prefix="/admin/names",
    links=[Link("Names", "merging.index", "git-compare", "admin", order=50)],
)


def _name(values: Mapping[str, str], prefix: str = "") -> Name:
    return Name(values.get(f"{prefix}name", ""), values.get(f"{prefix}title", ""))


@blueprint.get("")
@allow.admin
def index() -> ResponseReturnValue:
    return of_kind("artist")


@blueprint.get(KIND)
@allow.admin
def of_kind(kind: NodeKind) -> ResponseReturnValue:
    """With `?name=`, one name's spellings; the search then looks for what to merge it into."""
    home, text, chosen = current_home(), request.args.get("q", ""), _name(request.args)
    spellings = merging.spellings(home, kind, chosen) if chosen.name else []
    found = explorer.search(home, text, [kind], MATCHES_SHOWN).get(kind, [])
    names = (Name(node.name, node.title) for node in found)
    return render_template(
        "merging/index.html",
        kind=kind,
        text=text,
        chosen=chosen if spellings else None,
        spellings=spellings,
        shown=merging.shown(home, kind, chosen) if spellings else None,
        matches=[name for name in names if name not in spellings],
        rules=[rule for rule in reversed(merging.corrections(home)) if rule.kind == kind],
    )


@blueprint.post(f"{KIND}/merge")
@allow.admin
def merge(kind: NodeKind) -> ResponseReturnValue:
    source, target = _name(request.form), _name(request.form, "into_")
    merging.merge(current_home(), kind, source, target)
    return _show(kind, target, f"{source} now counts as {target}.")


@blueprint.post(f"{KIND}/unmerge")
@allow.admin
def unmerge(kind: NodeKind) -> ResponseReturnValue:
    name = _name(request.form)
    merging.unmerge(current_home(), kind, name)
    return _show(kind, name, f"{name} now stands apart.")


@blueprint.post(f"{KIND}/rejoin")
@allow.admin
def rejoin(kind: NodeKind) -> ResponseReturnValue:
    name = _name(request.form)
    merging.rejoin(current_home(), kind, name)
    return _show(kind, name, f"{name} is no longer set apart.")


@blueprint.post(f"{KIND}/choose")
@allow.admin
def choose(kind: NodeKind) -> ResponseReturnValue:
    name = _name(request.form)
    merging.choose(current_home(), kind, name)
    return _show(kind, name, f"{name.title or name} is now the spelling shown.")


@blueprint.post(f"{KIND}/unchoose")
@allow.admin
def unchoose(kind: NodeKind) -> ResponseReturnValue:
    name = _name(request.form)
    merging.unchoose(current_home(), kind, name)
    return _show(kind, name, "The spelling that stations and listeners use is shown again.")


def _show(kind: NodeKind, name: Name, message: str) -> ResponseReturnValue:
    return see_other(".of_kind", message, kind=kind, name=name.name, title=name.title or None)
