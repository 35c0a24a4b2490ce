"""The manual's example of a live source, added to a copy of the server."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
from flask import request

from server import jobs

ROOT = Path(__file__).parents[3]


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_source_is_one_module_and_one_line(
    home, tmp_path, stand_in, start_server, bearer, stored
):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "server", copy / "server")
    shutil.copy(ROOT / "manage.py", copy)
    for package in "graph", "profiles", "migrations":
        (copy / package).symlink_to(ROOT / package)
    section = (ROOT / "docs/extending.md").read_text().partition("## A live source")[2]
    (copy / "server/live/spins.py").write_text(re.search(r"(?s)```python\n(.*?)```", section)[1])
    registry = copy / "server/live/kinds.py"
    registry.write_text(registry.read_text().replace('"icecast",\n', '"icecast",\n    "spins",\n'))

    def latest():
        title = request.args["station"].capitalize()
        return [{"time": "2024-03-10T11:00Z", "artist": "Ana", "title": title}]

    address = stand_in({"/plays.json": latest}).url
    added = python(copy, "manage.py", "source", "add", "spins", address, "--station", "jazz")
    assert added == "New plays: 1.\n"

    server = start_server(jobs=True, script=copy / "manage.py")
    with httpx.Client(base_url=server.url, headers=bearer(), timeout=60, trust_env=False) as admin:
        assert "Add Spins" in admin.get("/admin/sources").text
        field = re.search(
            r'<input[^>]* name="station"[^>]*>', admin.get("/admin/sources/spins").text
        )
        assert 'value="jazz"' in field[0] and " required" in field[0]
        form = {"address": address, "name": "spins", "replace": "on"}
        assert admin.post("/admin/sources/new/spins", data=form).status_code == 400
        saved = admin.post("/admin/sources/new/spins", data=form | {"station": "soul"})
        assert saved.status_code == 303
    deadline = time.monotonic() + 120
    while any(job.active for job in jobs.recent(home, "poll_spins")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert stored("plays", "station", "title") == [("jazz", "Jazz"), ("soul", "Soul")]


def test_help_and_the_job_lanes_start_without_what_a_poll_needs():
    def loaded(code):
        return set(python(ROOT, "-c", f"import sys; {code}; print(*sys.modules)").split())

    heavy = {"numpy", "scipy", "numba"}
    for_help = loaded("import server.commands.live")
    assert "server.live.icecast" in for_help
    assert not for_help & {*heavy, "polars", "pydantic", "sqlalchemy", "httpx"}
    assert not loaded("from server.jobs import registry, runner; registry.all_kinds()") & heavy
