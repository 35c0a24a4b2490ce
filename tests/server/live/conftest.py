"""Stand-ins on loopback for the services that are polled."""

import csv
import io
import re
import threading
from datetime import timedelta

import pytest
from click.testing import CliRunner
from flask import Flask, request
from werkzeug.serving import make_server

from server.commands import skywave as command_line
from server.core import clock


@pytest.fixture
def stand_in():
    """stand_in({path: view}) serves at `.url` and keeps `.calls`. `.answer` overrides all views."""
    servers = []

    def start(views):
        app = Flask(__name__)
        app.calls, app.answer = [], None

        @app.before_request
        def admit():
            app.calls.append(request._get_current_object())
            return app.answer

        for path, view in views.items():
            app.add_url_rule(path, path, view)
        servers.append(make_server("127.0.0.1", 0, app, threaded=True))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02], daemon=True).start()
        app.url = f"http://127.0.0.1:{servers[-1].port}"
        return app

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def musicbrainz(stand_in):
    """Its `.artists` are found by any part of a name or an alias, as a search finds too many."""

    def search():
        phrase = re.match(r'artist:"((?:[^"\\]|\\.)*)" OR ', request.args["query"])[1]
        service.asked.append(name := re.sub(r"\\(.)", r"\1", phrase))
        if name in service.refusing:
            return {"error": "No."}, service.refusing[name]
        return {
            "artists": [
                {
                    "name": known,
                    "aliases": [{"name": alias} for alias in aliases],
                    "tags": [{"name": tag, "count": count} for tag, count in tags.items()],
                }
                for known, tags, *aliases in service.artists
                if any(name.lower() in text.lower() for text in (known, *aliases))
            ]
        }

    genres = "bebop\ngrunge\nhip hop\njazz\npop\nrock\n"
    service = stand_in({"/ws/2/artist": search, "/ws/2/genre/all": lambda: genres})
    service.artists, service.asked, service.refusing = [], [], {}
    return service


@pytest.fixture
def skywave(home):
    def run(*arguments, code=0):
        result = CliRunner().invoke(command_line, list(map(str, arguments)))
        assert result.exit_code == code, result.output
        return result

    yield run
    home.database.engine.dispose()


@pytest.fixture
def stored(skywave):
    """stored("plays", "station", "title") gives those columns of the export, sorted."""

    def rows(kind, *columns):
        table = csv.DictReader(io.StringIO(skywave("export", kind).stdout))
        return sorted(tuple(row[name] for name in columns) for row in table)

    return rows


@pytest.fixture
def time(monkeypatch):
    """The server's clock stands at `time.now`, from 2024-03-10 11:00 UTC."""

    class Time:
        now = 1_710_068_400_000

    monkeypatch.setattr(
        clock, "now", lambda ahead=timedelta(): Time.now + ahead // timedelta(milliseconds=1)
    )
    return Time
