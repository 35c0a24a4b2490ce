import functools
import gc
import os
import shutil

import pytest
from httpx._transports import default as transports
from hypothesis import settings
from playwright.sync_api import expect

from graph.store.database import Database
from server.core.home import Home
from server.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

ENGINES = "sqlite", "postgres"


def pytest_addoption(parser):
    parser.addoption("--engine", choices=ENGINES, help="Run tests on this database engine alone.")


def pytest_xdist_auto_num_workers():
    """Many tests wait on a server or a browser, so one more than the cores keeps them busy."""
    return (os.cpu_count() or 1) + 1


def pytest_configure(config):
    config.addinivalue_line("markers", "both_engines: runs on SQLite and on PostgreSQL")
    config.addinivalue_line("markers", "only_on(engine): is about that engine, whatever --engine")


def pytest_collection_finish():
    """What is imported by now stays, so the collector need not walk it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    wants_both = test.get_closest_marker("both_engines") or test.path.parent.name == "store"
    chosen = metafunc.config.getoption("engine") or test.get_closest_marker("only_on")
    if wants_both and not chosen and "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", ENGINES, indirect=True)


@pytest.fixture
def engine(request):
    """The name of the engine that `home` is on."""
    if only := request.node.get_closest_marker("only_on"):
        return only.args[0]
    return getattr(request, "param", None) or request.config.getoption("engine") or "sqlite"


@pytest.fixture(scope="session", autouse=True)
def loading_certificates_once():
    with pytest.MonkeyPatch.context() as patch:
        once = functools.cache(transports.create_ssl_context)
        patch.setattr(transports, "create_ssl_context", once)
        yield


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    path = tmp_path_factory.mktemp("migrated") / "skywave.db"
    Database(path).close()
    return path


@pytest.fixture(autouse=True)
def migrating_once(migrated, monkeypatch, request):
    """A new SQLite database starts as a copy of a migrated one, as those of `postgres` do."""
    migrate = Database._migrate

    def from_the_copy(database, is_copy):
        if database.path and database.path.parent.is_dir() and not database.path.exists():
            shutil.copy(migrated, database.path)
        migrate(database, is_copy)

    if request.path.name != "test_migrations.py":
        monkeypatch.setattr(Database, "_migrate", from_the_copy)


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_home(request, tmp_path_factory):
    """Makes empty homes that have nothing to do with `home`; by default on the run's engine."""

    def make(engine=None):
        on_postgres = (engine or request.config.getoption("engine")) == "postgres"
        address = request.getfixturevalue("postgres").fresh() if on_postgres else None
        return Home(Settings(home=tmp_path_factory.mktemp("home"), database_url=address))

    return make


@pytest.fixture
def home(tmp_path, monkeypatch, engine, request):
    """An empty home, which commands run by the test use too."""
    monkeypatch.setenv("SKYWAVE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SKYWAVE_DATABASE_URL", raising=False)
    if engine == "postgres":
        server = request.getfixturevalue("postgres")
        address = server.fresh()
        request.addfinalizer(lambda: server.drop(address))
        monkeypatch.setenv("SKYWAVE_DATABASE_URL", address)
    return Home()


@pytest.fixture
def database(home):
    yield home.database
    home.database.close()
