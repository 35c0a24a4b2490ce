"""The library as the audio network hears it."""

from collections import Counter
from typing import Any

from flask import render_template, request
from flask.typing import ResponseReturnValue

from profiles.audio import similarity, sizes
from server.autodj import library, orders, sound, sound_analysis, sound_checks
from server.autodj.context import StationContext
from server.pages import see_other
from server.pages.studio.frame import blueprint, render, tab
from server.web import allow, current_home, current_viewer

LISTED = 10
EXPORTED = 50
COLOURED_TAGS = 7

blueprint.styles = [*blueprint.styles, "autodj/sound.css"]
blueprint.scripts = [*blueprint.scripts, "autodj/sound.js"]


@tab("Sound", "sound", order=65)
@allow.staff
def sound_tab(key: str) -> str:
    home, viewer = current_home(), current_viewer()
    known, job = sound.find(home, key), sound_analysis.latest_job(home, key)
    return render(
        "autodj/sound.html",
        key,
        known=known,
        job=job if job and (viewer.is_admin or job.user_id == viewer.user_id) else None,
        busy=bool(job and job.active),
        folder=library.folder_of(home, key),
        lacking=sound_analysis.lacking(),
        sizes=list(sizes.SIZES),
        **(_findings(key, known) if known else {}),
    )


def _findings(key: str, known: sound.AnalysedLibrary) -> dict[str, Any]:
    row = known.row_of_track(request.args.get("track", type=int))
    row = int(known.played.argmin()) if row is None else row
    layer, number = request.args.get("layer", "style"), request.args.get("filter", 1, type=int)
    number = min(max(number, 1), known.filter_count(layer))
    alike = known.alike(row, LISTED)
    tags = Counter(point.tag for point in known.map if point.tag).most_common(COLOURED_TAGS)
    return {
        "chosen": known.track(row),
        "chosen_point": known.point(row),
        "alike": alike,
        "near": [known.point(at) for at in known.rows(track.position for track in alike)],
        "colours": {tag: colour for colour, (tag, _) in enumerate(tags, 1)},
        "layers": sound.LAYERS,
        "layer": layer,
        "number": number,
        "exciting": known.exciting(layer, number, LISTED),
        "plan": sound_checks.of_plan(current_home(), key),
        "misfits": known.misfits(),
        "least": similarity.LEAST_PLAYLIST,
        "listed": LISTED,
        "exported": EXPORTED,
    }


@blueprint.get("/<key:key>/sound/find")
@allow.staff
def find_sounds(key: str) -> str:
    known, context = sound.of_station(current_home(), key), StationContext(current_home(), key)
    text = request.args.get("q", "")[:200]
    songs = (context.pool.songs[at] for at in orders.search(context, text, LISTED))
    found = [song for song in songs if known.row_of_track(song.track_id) is not None]
    return render_template("autodj/sound_found.html", key=key, songs=found, text=text.strip())


@blueprint.post("/<key:key>/sound")
@allow.staff
def analyse_sound(key: str) -> ResponseReturnValue:
    size, retrain = request.form.get("size"), "retrain" in request.form
    sound_analysis.start(current_home(), key, current_viewer(), size, retrain)
    return see_other(".sound_tab", key=key)
