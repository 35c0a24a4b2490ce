import socket

from playwright.sync_api import expect

from server.demo import network
from server.demo.home import demo_home
from server.lab import training

STREAM = "/demo/streams/hammock-fm.wav"


def test_the_demo_is_trained_lets_an_owner_in_and_plays(home, tmp_path, start_server, open_page):
    demo = demo_home(tmp_path / "demo")
    network.fill(demo, days=1)  # a short history, which the command keeps
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = start_server(arguments=["demo", f"--port={port}", f"--home={demo.folder}"])
    assert training.kept(demo)
    assert not list(home.folder.iterdir())

    page = open_page(server.url)
    page.goto("/sign-in")
    page.get_by_role("group", name="Try a role").get_by_role("button", name="Owner").click()
    expect(page.get_by_role("button", name="Owner", pressed=True)).to_be_visible()
    page.goto("/studio/lamplighter-radio/settings")
    expect(page.get_by_text("On air")).to_be_visible()
    address = page.get_by_label("Stream address").input_value()
    assert address.startswith(f"{server.url}/demo/streams/")
    reached = page.evaluate(
        """async (address) => {
            const audio = new Audio(address);
            await audio.play();
            audio.currentTime = 600;  // many pieces in
            while (audio.currentTime < 600.3) await new Promise((go) => (audio.ontimeupdate = go));
            return audio.duration;
        }""",
        address,
    )
    assert reached == 12 * 3600


def test_the_streams_exist_in_demo_mode_only(make_app):
    asked = {"Range": "bytes=0-"}
    assert make_app().test_client().get(STREAM, headers=asked).status_code == 404
    piece = make_app(demo=True).test_client().get(STREAM, headers=asked)
    assert (piece.status_code, piece.data[:4], len(piece.data)) == (206, b"RIFF", 2**20)
