"""An upgrade that withdraws credentials leaves real stations their key and their audience."""

import pytest

from graph.store import writer
from server.accounts import users
from tests import killing, networks
from tests.graph.store.test_migrations import again

KEY = "wxyz-0123456789"
HEARD = "SELECT DISTINCT key, url FROM stations JOIN listens ON station_id = id"


@pytest.mark.both_engines
@pytest.mark.parametrize(
    ("query", "staffed", "keeps_url"),
    [("callsign=WXYZ", False, True), ("token=abc", True, True), ("token=abc", False, False)],
)
def test_a_station_with_an_audience_stays_public(home, database, query, staffed, keeps_url):
    url = f"http://wxyz.example/live?{query}"
    writer.write(database, "stations", [{"station": KEY, "name": "WXYZ", "url": url}])
    for listener in "abc":
        networks.hear(home, listener, KEY, time=10**12)
    if staffed:
        users.create(home, "dee", None, "owner", stations=[KEY])
    killing.take_back(database)
    with again(home) as upgraded, upgraded.reading() as connection:
        assert connection.exec_driver_sql(HEARD).all() == [(KEY, url if keeps_url else None)]
