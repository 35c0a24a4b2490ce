"""An admin erases a listener over HTTP, and the models that knew their names serve on."""

from server.data.importing import add_rows
from server.live.tables import tag_lookups
from server.tracks import forecasting


def test_an_admin_erases_a_listener_whose_names_a_model_holds(home, client, bearer):
    def row(at, artist, **owner):
        return {"artist": artist, "title": f"Song {at % 7}", "time": 1.7e9 + at * 300, **owner}

    add_rows(home, "plays", [row(at, f"Band {at % 7}", station="fm") for at in range(60)])
    for key, word in ("bob", "Band"), ("ann", "Secret"):
        add_rows(home, "listens", [row(at, f"{word} {at % 7}", listener=key) for at in range(30)])
    forecasting.train(home)
    with home.database.writing() as connection:
        asked = [{"artist": key, "time": 0} for key in ("band1", "secret1")]
        connection.execute(tag_lookups.insert(), asked)
    admin = bearer("admin")
    assert client.delete("/api/v1/listeners/ann", headers=bearer(listener="ann")).status_code == 403
    assert client.delete("/api/v1/listeners/ann", headers=admin).json["events"] == 30
    assert client.delete("/api/v1/listeners/ann", headers=admin).status_code == 404
    for path in "stations/fm/forecast", "listeners/bob/next-artists", "mix?artist=Band+1":
        text = client.get(f"/api/v1/{path}", headers=admin).text
        assert "Band" in text and "Secret" not in text
    with home.database.reading() as connection:
        assert connection.scalars(tag_lookups.select()).all() == ["band1"]
