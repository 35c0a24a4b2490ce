"""Opening a database of an older, the same or a newer version."""

import sqlite3
import threading
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from graph.errors import SkywaveError
from graph.store import writer
from graph.store.database import Database, revisions
from tests import filling, killing


def again(home):
    return closing(Database(home.settings.database_url or home.folder / "skywave.db"))


def test_migrations_give_the_tables_of_the_models(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, filling.models()) == []
        keys = inspect(connection).get_multi_pk_constraint()
    for name, table in filling.models().tables.items():
        assert keys[None, name]["constrained_columns"] == table.primary_key.columns.keys()


@pytest.mark.only_on("sqlite")
def test_a_file_is_copied_before_a_migration_changes_it(home, database):
    writer.write(database, "stations", [{"station": "jazz"}])
    assert not list(home.folder.glob("*.version-*"))
    killing.take_back(database)
    with again(home) as upgraded, upgraded.reading() as connection:
        assert "airings" in inspect(connection).get_view_names()
    [copy] = home.folder.glob("*.version-*")
    assert (copy.name, copy.stat().st_mode & 0o777) == ("skywave.db.version-0001", 0o600)
    with closing(sqlite3.connect(copy)) as kept:
        assert kept.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
        assert kept.execute("SELECT key FROM stations").fetchall() == [("jazz",)]


@pytest.mark.only_on("sqlite")
def test_without_its_copy_a_file_is_not_migrated(home, database):
    killing.take_back(database)
    (home.folder / "skywave.db.version-0001").mkdir()
    with pytest.raises(OSError, match="version-0001"):
        again(home)
    assert database.backend.revision() == "0001"


def test_processes_that_start_together_migrate_once(home, database):
    killing.take_back(database)
    opened, together = [], threading.Barrier(3)

    def start():
        together.wait()
        with again(home) as each:
            opened.append(each.backend.revision())

    threads = [threading.Thread(target=start) for _ in range(3)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert opened == [revisions()[-1]] * 3


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("journal", ["DELETE", "WAL", "WAL left by a crash"])
def test_a_newer_file_is_refused_untouched(tmp_path, journal):
    file, crashed = tmp_path / "newer.db", {}
    with closing(sqlite3.connect(file, isolation_level=None)) as newer:
        newer.execute(f"PRAGMA journal_mode = {journal.split()[0]}")
        newer.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
        if "crash" in journal:
            crashed = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path, content in crashed.items():
        path.write_bytes(content)

    def files():
        kept = (path for path in tmp_path.iterdir() if not path.name.endswith("-shm"))  # an index
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in kept}

    before = files()
    with pytest.raises(SkywaveError, match="newer Skywave"):
        Database(file)
    assert files() == before


@pytest.mark.only_on("postgres")
def test_a_newer_database_is_refused_untouched(home, database, postgres):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    next_write = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
    before = postgres.execute(next_write)
    with pytest.raises(SkywaveError, match="newer Skywave"):
        again(home)
    assert postgres.execute(next_write) == before
