"""Reads uploaded files: the dry run, the import, and the search for an erased listener."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from graph.errors import NotFoundError, SkywaveError
from graph.progress import Progress
from graph.store import former_stations
from server.core.home import Home
from server.data import importing
from server.data.imports import UploadOptions
from server.lab import retraining
from server.live import events, quotas
from server.sources import columns, files, registry, sheets
from server.sources.batch import Options
from server.uploads import rejections, storage
from server.uploads.storage import Upload

MOST_HEADERS = 60

# The readers' messages name the command line's options; a page has fields in their place.
_OPTION = re.compile(r"(\bwith )?--([a-z-]+)( [a-z]+=\w+| dmy or mdy| [\d-]{10})?")
_FIELDS = {
    "column": "Columns",
    "date-order": "Date order",
    "encoding": "Encoding",
    "listener": "Listener",
    "start": "Start of the set",
    "station": "Station",
}


def process(home: Home, progress: Progress, upload_id: str, turn: int) -> dict[str, int]:
    """Records the outcome, and deletes a file that has been imported."""
    try:
        upload = storage.get(home, upload_id)
    except NotFoundError:
        return {}

    def watched(step: str, share: float) -> None:
        if storage.is_discarded(home, upload):
            raise NotFoundError("The upload was discarded.")
        progress("Importing" if upload.confirmed else "Reading", share)

    with storage.in_use(home, upload):
        if upload.turn != turn or storage.is_discarded(home, upload):
            return {}
        if (outcome := storage.outcome(home, upload)) is None:  # else a restart came just after it
            with storage.opened(home, upload) as path:
                outcome = _outcome(home, upload, path, watched)
            storage.record(home, upload, outcome)
        report = outcome.get("report", {})
        if upload.confirmed and report:
            storage.drop_file(home, upload)
            if report["added"] or report.get("replaced"):
                retraining.after_upload(home, by_admin=upload.scope.kind == "admin")
    return {name: report[name] for name in ("read", "added") if report}


def _options(home: Home, upload: Upload) -> Options:
    """What the scope fixes comes last, so that no choice can override it."""
    scope, chosen = upload.scope, UploadOptions(**upload.options)
    chosen = replace(chosen, max_bytes=scope.limits.unpacked)
    if scope.kind == "admin":
        return chosen
    if scope.kind == "listener":
        return replace(chosen, confined=True, mounts={}, listener=scope.key, station=None)
    mounts = {mount: station and scope.key for mount, station in chosen.mounts.items()}
    chosen = replace(chosen, mounts=mounts, stand_in=partial(events.stand_in, home))
    return replace(chosen, confined=True, listener=None, station=scope.key)


def _outcome(home: Home, upload: Upload, path: Path, progress: Progress) -> dict[str, Any]:
    options = _options(home, upload)
    outcome: dict[str, Any] = {}
    try:
        report = importing.import_file(
            home, path, options, name=upload.name, dry_run=not upload.confirmed, progress=progress
        )
        if options.confined and not upload.confirmed:  # only a preview that passed is confirmed
            names = _checked_names(home, path, replace(options, secret=home.secret))
            outcome["name_bytes"] = quotas.new_name_bytes(home, names)
        report.notes = list(map(_for_a_page, report.notes))
        outcome["report"] = (replace(report, sample=[]) if upload.confirmed else report).plain()
        outcome["rejections"] = rejections.packed(report.rejections)
    except SkywaveError as error:
        outcome["error"] = _for_a_page(str(error).removeprefix(f"Cannot import {upload.name}. "))
    return outcome if upload.confirmed else outcome | _table(path, options)


def _for_a_page(message: str) -> str:
    def field(found: re.Match[str]) -> str:
        name = _FIELDS.get(found[2])
        return f"{'under' if found[1] else 'the option'} {name}" if name else found[0]

    return _OPTION.sub(field, message)


def _checked_names(home: Home, path: Path, options: Options) -> set[tuple[str, str]]:
    """The file's artists and titles.

    Refuses a listener's listens at a station that is not here: it would show to all.
    """
    named: set[str] = set()
    names: set[tuple[str, str]] = set()
    with files.opened(path, options) as sources:
        for source in sources:
            for batch in registry.read(source, options) or ():
                if options.listener and batch.kind == "listens" and "station" in batch.rows:
                    named.update(batch.rows["station"].drop_nulls().str.strip_chars().unique())
                spelled = batch.rows.select(pl.col("^(artist|title|stream_title)$")).unique()
                names |= quotas.names_in(spelled.iter_rows(named=True))
            source.release()
    if unknown := named - {""} - former_stations.current_keys(home.database, named).keys():
        raise SkywaveError(
            f"It names a station that is not here, {min(unknown)[:60]!r}. Only an admin can add "
            "stations: take those rows, or that column, out."
        )
    return names


def _table(path: Path, options: Options) -> dict[str, Any]:
    """The headers of the first table, and which of our columns they stand for as things are."""
    try:
        with files.opened(path, options) as sources:
            headers = next(filter(None, (_headers(source, options) for source in sources)), [])
        spelled = {sheets.heading(header): header for header in headers}
        matched = columns.matched(spelled, options)
    except (SkywaveError, LookupError):
        return {}
    return {"headers": headers, "columns": {ours: spelled[name] for ours, name in matched.items()}}


def _headers(source: files.Source, options: Options) -> list[str]:
    if (document := source.document) is not None:
        first = document[0] if isinstance(document, list) and document else None
        cells = list(first) if isinstance(first, dict) else []
    else:
        sheet = sheets.best_header(source, lambda names: len(columns.matched(names, options)))
        sheet = sheet or sheets.best_header(source, lambda names: int(len(names - {""}) > 1))
        cells = sheet.header if sheet else []
    return [cell for cell in cells if sheets.heading(cell) and cell.isprintable()][:MOST_HEADERS]


def uploads_naming(home: Home, listener: str) -> list[Upload]:
    """Among the files that an admin has sent and not yet imported."""
    waiting = (upload for upload in storage.listed(home, storage.Scope("admin")) if upload.waiting)
    return [upload for upload in waiting if _names_listener(home, upload, listener)]


def _names_listener(home: Home, upload: Upload, listener: str) -> bool:
    """As it would be imported or, while it cannot be, anywhere in its text."""
    options = replace(UploadOptions(**upload.options), secret=home.secret)

    def holds(source: files.Source) -> bool:
        try:
            if (batches := registry.read(source, options)) is not None:
                keys = (batch.rows["listener"] for batch in batches if "listener" in batch.rows)
                return any((column.str.strip_chars() == listener).any() for column in keys)
        except SkywaveError:
            pass
        finally:
            source.release()
        return any(listener in "".join(lines) for lines in source.blocks())

    try:
        with storage.opened(home, upload) as path, files.opened(path, options) as sources:
            return any(map(holds, sources))
    except (SkywaveError, LookupError):  # damaged, or in an encoding that does not exist
        return False
