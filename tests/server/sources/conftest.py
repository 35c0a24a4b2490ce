import csv
import io
import json

import pytest

from server.data.exporting import export
from server.data.importing import Options, import_file


@pytest.fixture
def load(home, tmp_path):
    """load(text, bytes or JSON value, **options) imports it as a file, and gives the report."""

    def load_(content, name="file", dry_run=False, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        report = import_file(home, path, Options(**options), dry_run=dry_run)
        assert report.read == report.added + report.duplicate + sum(report.rejected.values())
        return report

    yield load_
    home.database.engine.dispose()


@pytest.fixture
def stored(home):
    """stored("plays", "time title") gives those cells of each exported row, joined by |."""

    def stored_(kind, columns):
        rows = csv.DictReader(io.StringIO("".join(export(home, kind)), newline=""))
        return ["|".join(row[name] for name in columns.split()) for row in rows]

    return stored_
