"""Tags that were looked up for an artist do not keep a name that only the erased listener gave."""

import pytest
from sqlalchemy import select

from graph.store import tables, writer
from server.admin import erasure
from server.live import musicbrainz
from server.live.tables import tag_lookups


@pytest.mark.both_engines
def test_looked_up_tags_go_with_the_last_mention_of_their_artist(home):
    names = "Secret", "Shared", "Filed", "Agreed"
    heard = [("ann", name, "One") for name in names] + [("bob", "Shared", "Two")]
    listens = [{"listener": who, "artist": name, "title": title} for who, name, title in heard]
    writer.write(home.database, "listens", listens)
    musicbrainz._store(
        home, {n.lower(): [{"artist": n, "tag": f"{n.lower()}core", "weight": 1}] for n in names}
    )
    filed = [{"artist": "Filed", "tag": "folk"}, {"artist": "Agreed", "tag": "agreedcore"}]
    writer.write(home.database, "tags", filed)

    erasure.erase(home, "ann")

    with home.database.reading() as connection:
        for column in tables.artists.c.name, tables.spellings.c.artist, tag_lookups.c.artist:
            left = {name.lower() for name in connection.scalars(select(column))}
            assert left == {"shared", "filed", "agreed"}
        tags = set(connection.scalars(select(tables.tags.c.name)))
    assert tags == {"sharedcore", "filedcore", "agreedcore", "folk"}
