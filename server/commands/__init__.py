"""The `skywave` command group.

Each module here holds the commands of one feature. Modules import numeric libraries and the
database inside their functions, so that a command loads only what it needs.
"""

import errno
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from graph.errors import SkywaveError, UnavailableError
from server.core.discovery import declared

if TYPE_CHECKING:
    from server.core.home import Home


def open_home() -> "Home":
    """The home that the settings name. It is imported late, because it loads SQLAlchemy."""
    from server.core.home import Home

    home = Home()
    click.get_current_context().call_on_close(home.close)
    return home


@cache
def _commands() -> dict[str, click.Command]:
    found = declared(__name__, click.Command)
    nested = {each for group in found for each in getattr(group, "commands", {}).values()}
    return {str(each.name): each for each in found if each not in nested}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _commands().get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object[:80]!a} is not valid {error.encoding} text."
            ) from error
        except (SkywaveError, UnavailableError, OSError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise click.ClickException(
                    "The disk is full. Free some space and run this again."
                ) from error
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="skywave")
def skywave() -> None:
    """A self-hosted recommender for internet radio. Its data lives in SKYWAVE_HOME."""
