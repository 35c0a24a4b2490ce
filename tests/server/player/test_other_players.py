"""Real players on a real server: mpv and mpd with Icecast, a Subsonic client, and a phone."""

import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from wsgiref.simple_server import make_server
from xml.etree import ElementTree

import httpx
import pytest
from libopensonic import Connection, errors
from playwright.sync_api import expect

from graph.store import personal
from server.accounts import feed_keys, tokens
from server.data import importing
from tests.icecast import icecast, wait_for  # noqa: F401

FRAME = b"\xff\xfb\x90\x64" + bytes(413)
"""Of silence in MP3."""
FAVOURITES = {"blue": "Blue Note Café", "cool": "Cool School", "iron": "Iron Works"}


def feed_of(home, listener):
    rows = [{"listener": listener, "station": key, "event": "favourite"} for key in FAVOURITES]
    importing.add_rows(home, "listens", rows)
    return feed_keys.create(home, listener)


def counted(home, listener):
    with home.database.reading() as connection:
        return [key for key, _ in personal.tune_ins(connection, listener, 0)]


@contextmanager
def mpd():
    """Gives a function that sends it a command, and returns the lines of its answer."""

    def send(command):
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rw", encoding="utf-8") as file:
            line.settimeout(30)
            line.connect(f"{folder}/socket")
            print(command, "close", sep="\n", file=file, flush=True)
            return file.read().splitlines()[1:]

    def answers():
        with suppress(OSError):
            return send("ping")

    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "mpd.conf")).write_text(
            f'bind_to_address "{folder}/socket"\nzeroconf_enabled "no"\n'
            'audio_output {\ntype "null"\nname "none"\n}\n'
        )
        with subprocess.Popen(["mpd", "--no-daemon", config], stderr=subprocess.DEVNULL) as daemon:
            try:
                wait_for(answers, "mpd to start")
                yield send
            finally:
                daemon.kill()


def mpv(address, *options):
    quiet = "--no-config", "--no-ytdl", "--load-scripts=no", "--ao=null", "--ao-null-untimed"
    played = subprocess.run(
        ["mpv", *quiet, "--length=0.1", *options, address],
        capture_output=True,
        text=True,
        timeout=60,
    )
    return played.stdout.count("--aid=1 (mp3")


def test_mpv_and_mpd_play_a_feed_and_only_playing_counts(home, stations, set_url, icecast, server):  # noqa: F811
    radio = icecast()
    for key in FAVOURITES:
        radio.broadcast(f"/{key}", key, sound=FRAME * 40)
        set_url(key, f"{radio.url}/{key}")
    ann, bob, eve = (
        f"{server.url}{feed_of(home, name).path}/favourites" for name in ("ann", "bob", "eve")
    )

    assert mpv(f"{ann}.m3u") == 3  # a moment of each, as a probe takes
    assert counted(home, "ann") == []
    assert mpv(f"{bob}.pls", "--playlist-start=2") == 1
    assert counted(home, "bob") == ["iron"]

    with mpd() as send:
        for ending in "m3u", "pls", "xspf":
            assert send(f'load "{eve}.{ending}"') == ["OK"]
        queue = [line.partition(": ") for line in send("playlistinfo")]
        names = [text for field, _, text in queue if field in ("Name", "Title")]
        assert names == [*FAVOURITES.values()] * 3 and counted(home, "eve") == []
        send("play 1")
        wait_for(lambda: "audio: 44100" in str(send("status")), "mpd to play")
        assert counted(home, "eve") == ["cool"]
    heard = radio.folder / "access.log"
    wait_for(lambda: "Music Player Daemon" in heard.read_text(), "Icecast's log")
    assert "/feed/" not in heard.read_text()


@pytest.fixture
def port(app):
    """Of the app in this process, which starts sooner than a server."""
    with make_server("127.0.0.1", 0, app) as served:
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served.server_port
        served.shutdown()


def test_a_subsonic_app_finds_no_music_and_the_stations(home, stations, set_url, port):
    for key in *FAVOURITES, "swing":
        set_url(key, f"http://radio.test/{key}")
    feed = feed_of(home, "ann")

    @contextmanager
    def signed_in(*login, **options):
        app = Connection("http://127.0.0.1", *login, port=port, **options)
        try:
            yield app
        finally:
            app.cleanup()

    with signed_in(feed.user, feed.key) as app:
        assert app.ping() and not app.get_user(feed.user).admin_role
        assert len(app.get_open_subsonic_extensions()) == 2
        assert not any([
            *(app.get_genres(), app.get_playlists(), app.get_album_list2("newest")),
            *(app.get_random_songs(), app.get_podcasts(), app.get_bookmarks(), app.get_shares()),
            *(app.get_artists().index, app.get_indexes().index, app.get_starred2().song),
            *(app.search3("").song, app.get_play_queue().entry, app.get_scan_status().scanning),
        ])  # fmt: skip
        radio = app.get_internet_radio_stations()
        assert [station.name for station in radio] == [*FAVOURITES.values(), "Swing Street"]
        tuned = httpx.get(radio[3].stream_url, trust_env=False)
        assert tuned.headers["Location"] == "http://radio.test/swing"
        assert counted(home, "ann") == ["swing"]
        with pytest.raises(errors.AuthError):
            app.delete_internet_radio_station("blue")
        with pytest.raises(errors.DataNotFoundError):
            app.get_album("1")
    with signed_in(feed.user, feed.key, legacy_auth=True, use_get=True, use_views=False) as app:
        assert app.ping()
    with signed_in(api_key=feed.key) as app:
        assert app.token_info().username == feed.user


def test_subsonic_in_xml_and_its_refusals(home, client, stations, set_url):
    set_url("blue", "http://radio.test/blue")
    feed, other = feed_of(home, "ann"), feed_keys.create(home, "bob")
    login = {"u": feed.user.title(), "p": feed.key}
    answer = client.get("/rest/getInternetRadioStations.view", query_string=login)
    root, space = ElementTree.fromstring(answer.data), "{http://subsonic.org/restapi}"
    assert (root.tag, root.get("openSubsonic")) == (f"{space}subsonic-response", "true")
    assert [station.get("name") for station in root[0]] == ["Blue Note Café"]
    assert answer.headers["Access-Control-Allow-Origin"] == "*"

    def code(method="ping", **query):
        answer = client.get(f"/rest/{method}", query_string=query | {"f": "json"})
        return answer.json["subsonic-response"].get("error", {}).get("code")

    assert [code(), code(u=feed.user, t="0"), code("getOpenSubsonicExtensions")] == [10, 10, None]
    wrong = {"p": other.key}, {"p": "enc:é"}, {"t": "0" * 32, "s": "salt"}
    assert [code(u=feed.user, **each) for each in wrong] == [40] * 3
    assert [code(u=feed.user, apiKey=feed.key), code(apiKey="x"), code(**login)] == [43, 44, None]
    tokens.revoke(home, feed.id)
    assert [code(**login), code(apiKey=feed.key)] == [40, 44]


def test_what_supersonic_and_feishin_need_at_their_start(home, client):
    names = {"be": "Radio 1", "nl": "Radio1"}
    rows = [{"station": k, "name": name, "url": f"http://{k}.test/"} for k, name in names.items()]
    importing.add_rows(home, "stations", rows)
    starred = [{"listener": "ann", "station": key, "event": "favourite"} for key in names]
    importing.add_rows(home, "listens", starred)
    feed = feed_keys.create(home, "ann")

    def call(method, **query):
        answer = client.get(
            f"/rest/{method}.view", query_string={"f": "json", "u": feed.user} | query
        )
        assert answer.status_code == 200
        return answer.json["subsonic-response"]

    assert call("ping", t="", s="")["type"] == "skywave"  # Supersonic, before it signs in
    assert call("getUser", p=feed.key, username=feed.user)["user"]["adminRole"] is False
    # Feishin reads these without asking whether they are there.
    assert call("ping", p=feed.key)["serverVersion"]
    assert call("getMusicFolders", p=feed.key)["musicFolders"]["musicFolder"] == []
    assert call("getPlayQueue", p=feed.key)["playQueue"]["entry"] == []
    radio = call("getInternetRadioStations", p=feed.key)["internetRadioStations"]
    assert [each["name"] for each in radio["internetRadioStation"]] == ["Radio 1", "Radio1 (2)"]


def test_on_a_phone(stations, set_url, host, server, page_as, check_accessibility):
    host.files["/blue"] = "audio/mpeg", FRAME * 4000
    set_url("blue", f"{host.url}/blue")
    page = page_as("listener", phone=True)
    page.clock.install()
    page.goto("/players")
    page.get_by_role("button", name="Make a feed").click()
    expect(page.get_by_text("/for-you.m3u")).to_be_visible()
    check_accessibility(page)

    chromium = page.context.new_cdp_session(page)
    assert chromium.send("Page.getAppManifest")["errors"] == []
    faults = chromium.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {fault["errorId"] for fault in faults} <= {"in-incognito"}

    page.goto("/stations/blue")
    page.locator("[data-play=blue]").first.click()
    player, timer = page.locator("#player"), page.get_by_label("Sleep timer")
    volume = "document.querySelector('audio').volume"
    expect(player).to_have_attribute("data-state", "playing")
    timer.select_option("15"), timer.select_option("0")
    page.clock.fast_forward("16:00")
    timer.select_option("30")
    page.clock.fast_forward("29:45")
    expect(page.locator("#player-sleep > span")).to_have_text("1 min")
    assert player.get_attribute("data-state") == "playing" and 0 < page.evaluate(volume) <= 0.75
    page.clock.fast_forward("00:15")
    expect(player).to_have_attribute("data-state", "stopped")
    assert page.evaluate(volume) == 1 and timer.input_value() == "0"

    page.evaluate("navigator.serviceWorker.ready")
    page.expected_errors += ["503", "ERR_CONNECTION"]
    server.stop()
    page.goto("/")
    expect(page.get_by_role("heading", name="Skywave is out of reach")).to_be_visible()
