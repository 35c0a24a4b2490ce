from graph.store import rebuild, writer
from profiles.identity import Name
from server.data import merging


def test_a_merge_between_two_transactions_of_a_write_holds_for_the_rest(home, monkeypatch):
    monkeypatch.setattr(writer, "ROWS_PER_COMMIT", 4)
    rows = [
        {"listener": listener, "artist": "Ana", "title": title, "time": 10**12 + at * 10**6}
        for listener in "abc"
        for at, title in enumerate(["Blue", "Blau", "Blue", "Red"])
    ]

    def merge(_, done):
        if 0 < done < 0.5:
            merging.merge(home, "track", Name("Ana", "Blau"), Name("Ana", "Blue"))

    assert writer.write(home.database, "listens", rows, progress=merge) == (12, 0)
    with home.database.reading() as connection:
        assert rebuild.compare(connection)[1] == ("listener_tracks", 6, 0)
