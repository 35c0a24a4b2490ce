"""The erasing route takes any key, as the other routes about a listener do."""

from tests import networks


def test_a_key_with_a_slash(home, client, bearer):
    networks.hear(home, "lastfm/ann", "jazz")
    erased = client.delete("/api/v1/listeners/lastfm%2Fann", headers=bearer("admin"))
    assert erased.status_code == 200
