import pytest

from server.core.home import Home


@pytest.fixture
def other(home, tmp_path):
    """Another machine's home, on the same database."""
    other = Home(home.settings.model_copy(update={"home": tmp_path / "other"}))
    yield other
    other.database.close()
