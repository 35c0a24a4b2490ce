"""Finds a listener in the files that an admin has sent and not yet imported."""

from dataclasses import replace

from graph.errors import SkywaveError
from server.home import Home
from server.uploads import shelf


def naming(home: Home, listener: str) -> list[shelf.Upload]:
    waiting = (upload for upload in shelf.listed(home, shelf.Scope("admin")) if upload.waiting)
    return [upload for upload in waiting if _names(home, upload, listener)]


def _names(home: Home, upload: shelf.Upload, listener: str) -> bool:
    """As it would be imported or, while it cannot be, anywhere in its text."""
    from server.sources import files, registry
    from server.sources.batch import Options

    options = replace(Options(**upload.options), secret=home.secret)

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
        with shelf.opened(home, upload) as path, files.opened(path, options) as sources:
            return any(map(holds, sources))
    except (SkywaveError, LookupError):  # damaged, or in an encoding that does not exist
        return False
