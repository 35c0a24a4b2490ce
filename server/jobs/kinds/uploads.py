"""Uploaded files."""

from dataclasses import replace
from datetime import timedelta

from graph.errors import NotFoundError
from graph.progress import Progress
from server.core.home import Home
from server.jobs import job
from server.uploads import storage


@job("Read an uploaded file")
def upload(home: Home, progress: Progress, upload_id: str, turn: int) -> dict[str, int]:
    """The preview or the import of an uploaded file."""
    from server.uploads import reading

    return reading.process(home, progress, upload_id, turn)


# A small file need not wait behind long work.
upload_small = replace(upload, name="upload_small", lane="quick")


@job("Undo an import")
def undo_import(home: Home, progress: Progress, number: int, by_admin: bool) -> str:
    """Takes back an import that is too large for a page to wait for."""
    from server.uploads import steps

    try:
        return steps.undo(home, number, by_admin, progress)
    except NotFoundError:
        return f"Import {number} was undone already."


def _sweep_interval(home: Home) -> timedelta | None:
    return None if storage.is_empty(home) else timedelta(minutes=30)


@job("Delete abandoned uploads", lane="quick", every=_sweep_interval)
def upload_sweep(home: Home, progress: Progress) -> dict[str, int]:
    """Deletes uploads that nobody came back to."""
    return {"removed": storage.sweep(home)}
