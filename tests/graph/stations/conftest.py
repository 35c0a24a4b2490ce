import pytest

from server.lab import training
from tests.networks import plant


@pytest.fixture(scope="package")
def planted(new_home):
    """A trained home that tests only read."""
    home = new_home()
    plant(home)
    training.train(home)
    return home
