from pathlib import Path

import click

from server.commands._progress import showing_progress

HOST = "127.0.0.1"


@click.command("demo")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--home",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="An empty folder for the demo, instead of its usual one.",
)
@click.option("--build-only", is_flag=True, help="Build the demo, print its folder and stop.")
def command(port: int, folder: Path | None, build_only: bool) -> None:
    """Serve a simulated radio network, from a home of its own."""
    from server.demo import running
    from server.demo.home import demo_home
    from server.operations.serving import serve

    home = demo_home(folder)
    with showing_progress() as progress:
        running.prepare(home, f"http://{HOST}:{port}", progress)
    if build_only:
        click.echo(home.folder)
        return

    def announce(address: str) -> None:
        click.echo(f"The Skywave demo is at {address}")
        click.echo(f"Its data is simulated, and lives in {home.folder}. Ctrl-C stops it.", err=True)

    with running.on_air(home):
        serve(home, HOST, port, workers=1, demo=True, on_ready=announce)
