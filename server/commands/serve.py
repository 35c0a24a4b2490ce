import logging

import click


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--workers", type=click.IntRange(1), help="Processes; one a core, up to 4.")
@click.option("--jobs/--no-jobs", default=True, help="Whether to run background jobs here.")
def command(host: str, port: int, workers: int | None, jobs: bool) -> None:
    """Serve the pages and the API, and run the background jobs."""
    from server.accounts import users
    from server.home import Home
    from server.operations import logs
    from server.operations.serving import serve

    home = Home()
    if not users.search(home, limit=0)[1]:
        logs.set_up(home.settings)
        hint = "No account yet. Make one: skywave user create NAME --role admin"
        logging.getLogger("skywave").warning(hint)
    serve(home, host, port, workers, jobs=jobs)
