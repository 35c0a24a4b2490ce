"""A home's record of where its database is, so that no command works on a file that it has left."""

from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex

import orjson

from graph.errors import SkywaveError
from graph.store import copies
from graph.store.backend import Backend
from graph.store.database import Database
from graph.store.sqlite import SQLite
from server.core import cluster

DATABASE, SECRET, RECORD = "skywave.db", "secret", "database.json"
BOOKKEEPING = (
    *("revisions", "edge_changes", "station_changes", "jobs", "job_turns"),
    *cluster.TRANSIENT,
)
"""Tables that a server fills by merely running."""


@dataclass(frozen=True)
class Whereabouts:
    database: str | None = None
    """In words, without a password. None for the home's own file."""
    former: list[str] = field(default_factory=list)
    """The SQLite files that it has left, absolute or within the home."""


def read(folder: Path) -> Whereabouts:
    try:
        return Whereabouts(**orjson.loads((folder / RECORD).read_bytes()))
    except FileNotFoundError:
        moved = _last_used_postgres(folder)
        return Whereabouts("a PostgreSQL database", [DATABASE]) if moved else Whereabouts()
    except (ValueError, TypeError):
        raise SkywaveError(
            f"{folder / RECORD} is damaged. Delete it, and run this again with the same settings"
            " as the server."
        ) from None


def former_files(folder: Path) -> list[Path]:
    return [(folder / name).resolve() for name in read(folder).former]


def has_left(folder: Path, backend: Backend) -> bool:
    return backend.path is not None and backend.path.resolve() in former_files(folder)


def require_current(folder: Path, backend: Backend) -> None:
    if has_left(folder, backend):
        raise SkywaveError(
            f"The data of {folder} is in {read(folder).database}, not in {backend.path}. Set"
            " SKYWAVE_DATABASE_URL to it. To go back to the file, see skywave move --help."
        )


def notice(folder: Path, database: Database) -> None:
    """Records a database that has just been opened, unless the home's data is in another."""
    own, recorded = SQLite(folder / DATABASE), (folder / RECORD).exists()
    if _is_own(folder, database.backend) or (recorded and read(folder).database):
        return
    if not copies.holds_rows(own, BOOKKEEPING) or (not recorded and _was_moved(folder, database)):
        record(folder, database.backend)
    elif not recorded:
        record(folder, own)


def record(folder: Path, backend: Backend, *left: Path) -> None:
    """From now on the home's data is there, and no longer in its own file or in those `left`."""
    names = {DATABASE, *read(folder).former}
    names |= {str(file.resolve()) for file in left if not _is_own(folder, SQLite(file))}
    current = backend.path and backend.path.resolve()
    former = sorted(name for name in names if (folder / name).resolve() != current)
    place = None if _is_own(folder, backend) else backend.whereabouts
    draft = folder / f"{RECORD}.{token_hex(4)}"
    draft.touch(mode=0o600)
    draft.write_bytes(orjson.dumps(Whereabouts(place, former)))
    copies.flush(draft)
    draft.replace(folder / RECORD)


def secret_of(folder: Path, backend: Backend) -> bytes | None:
    """The secret is an installation's identity, as backups and moves take it along. Draws none."""
    if not backend.path:
        return cluster.stored_secret(backend)
    return (folder / SECRET).read_bytes() if (folder / SECRET).exists() else None


def _is_own(folder: Path, backend: Backend) -> bool:
    return backend.path is not None and backend.path.resolve() == (folder / DATABASE).resolve()


def _was_moved(folder: Path, database: Database) -> bool:
    """For a home that was moved before it kept a record."""
    if database.path:
        return False
    secret = secret_of(folder, database.backend)
    own = secret_of(folder, SQLite(folder / DATABASE))
    return _last_used_postgres(folder) or (secret is not None and secret == own)


def _last_used_postgres(folder: Path) -> bool:
    """For a home without a record: only PostgreSQL's models are copied to this folder."""
    mirror = folder / "cache" / "models"
    if not mirror.is_dir():
        return False
    files = (folder / f"{DATABASE}{ending}" for ending in ("", "-wal"))
    written = [file.stat().st_mtime for file in files if file.exists() and file.stat().st_size]
    newer = max(path.stat().st_mtime for path in (mirror, *mirror.iterdir())) >= max([0, *written])
    return newer or not copies.holds_rows(SQLite(folder / DATABASE), BOOKKEEPING)
