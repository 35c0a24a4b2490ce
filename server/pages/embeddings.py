"""The state of search by meaning, and tag merges to accept or turn down."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from server import jobs
from server.core import serving
from server.data import merging
from server.pages import Link, Section, see_other
from server.stations import embeddings, synonyms
from server.web import allow, current_home, current_viewer

PAIRS_SHOWN = 30

blueprint = Section(
    "embeddings",
    __name__,
    url_prefix="/admin/words",
    links=[Link("Words", "embeddings.index", "languages", "admin", order=55)],
    styles=["embeddings/embeddings.css"],
)


@blueprint.get("")
@allow.admin
def index() -> str:
    home = current_home()
    pairs = synonyms.suggested_merges(home)
    return render_template(
        "embeddings/index.html",
        status=embeddings.status(home, serving.catalogue(home)),
        job=next(iter(jobs.recent(home, embeddings.JOB, 1)), None),
        pairs=pairs[:PAIRS_SHOWN],
        total=len(pairs),
    )


@blueprint.post("/embed")
@allow.admin
def embed() -> ResponseReturnValue:
    embeddings.start(current_home(), current_viewer().user_id)
    return see_other(".index")


@blueprint.post("/merge")
@allow.admin
def merge() -> ResponseReturnValue:
    source, target = (merging.Name(request.form[side]) for side in ("source", "target"))
    merging.merge(current_home(), "tag", source, target)
    return see_other(".index", f"{source} now counts as {target}.")


@blueprint.post("/dismiss")
@allow.admin
def dismiss() -> ResponseReturnValue:
    source, target = request.form["source"], request.form["target"]
    synonyms.dismiss(current_home(), source, target)
    return see_other(".index", f"{source} and {target} stay apart.")
