"""The `skywave` command group.

Each module here holds one `command`, named after the module. Modules import numeric libraries
inside their function, so that `--help` is quick.
"""

import errno
import pkgutil
from importlib import import_module
from typing import Any

import click

from graph.errors import SkywaveError, UnavailableError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.rstrip("_") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        return import_module(f"{__name__}.{module}").command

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


@click.group(cls=Commands)
@click.version_option(package_name="skywave")
def skywave() -> None:
    """A self-hosted recommender for internet radio. Its data lives in SKYWAVE_HOME."""
