import io
import wave

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from graph.errors import SkywaveError
from graph.store.writer import write
from profiles.decay import DAY, HOUR, MINUTE
from server.demo import music, network, sound
from server.demo.home import demo_home
from server.demo.stations import SMALL, STATIONS
from server.studio.shows import live_now
from server.tracks import airplay

NOW = 1_711_022_400_000  # 2024-03-21T12:00Z, ten days before clocks change in Europe


def test_time_can_be_simulated_in_any_steps():
    start, middle, opening = NOW - 2 * DAY, NOW - DAY - 7 * MINUTE, NOW // DAY
    steps = network.events(start, middle, opening), network.events(middle, NOW, opening)
    for whole, *parts in zip(network.events(start, NOW, opening), *steps, strict=True):
        assert_frame_equal(whole, pl.concat(parts), check_row_order=False)


def test_the_network_has_a_small_station_and_new_ones():
    plays, listens = network.events(NOW - 10 * DAY, NOW, NOW // DAY)
    assert listens.filter(station=STATIONS[SMALL].key)["listener"].n_unique() == 8
    firsts = plays.group_by("station").agg(pl.min("time"))["time"]
    assert (len(firsts), (firsts > NOW - 7 * DAY).sum()) == (len(STATIONS), 2)
    assert set(listens["event"]) >= {"listen", "skip", "like", "favourite"}
    assert not music.invent().tracks.select("artist", "title").is_duplicated().any()


def test_a_later_run_brings_the_network_up_to_date(home):
    keys = [station.key for station in STATIONS]
    network.fill(home, now=NOW, days=1)
    later = NOW + 5 * HOUR
    assert not airplay.on_air(home, keys, later)
    network.fill(home, now=later, days=1)
    assert len(airplay.on_air(home, keys, later)) == len(keys)
    for week in 0, 2, 40:
        assert all(live_now(home, NOW + week * 7 * DAY + hour * HOUR) for hour in range(168))


@pytest.mark.only_on("sqlite")
def test_the_demo_keeps_away_from_real_data(home, database, tmp_path, monkeypatch):
    write(database, "stations", [{"station": "real"}])
    monkeypatch.setenv("SKYWAVE_DATABASE_URL", f"sqlite:///{database.path}")
    monkeypatch.setattr("click.get_app_dir", lambda name: str(tmp_path / name))
    assert demo_home().database.path == tmp_path / "skywave-demo" / "skywave.db"
    with pytest.raises(SkywaveError, match="not the demo's"):
        demo_home(home.folder)


def test_pieces_of_a_stream_join_into_one_wav_file():
    cuts = [0, 10, 45, 700_001, 3_000_000]
    joined = b"".join(map(sound.piece, [STATIONS[0]] * 4, cuts, cuts[1:]))
    with wave.open(io.BytesIO(joined)) as file:
        assert file.getnframes() / file.getframerate() == 12 * 3600
        samples = file.readframes(10**6)
    assert samples == (sound.loop(STATIONS[0]) * 3)[: 2 * 10**6]
    assert 1000 < np.frombuffer(samples, "<i2").std() < 10_000
    assert sound.loop(STATIONS[0]) != sound.loop(STATIONS[2])
