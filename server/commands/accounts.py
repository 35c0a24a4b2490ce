"""Users and API tokens."""

import sys

import click

from server.accounts.viewer import ROLE_NAMES, STATION_ROLES, Role
from server.commands import open_home


@click.group("user")
def user_command() -> None:
    """Manage accounts, starting with the first admin."""


@user_command.command("create")
@click.argument("name")
@click.option("--role", type=click.Choice(list(ROLE_NAMES)[1:]), default="listener")
@click.option("--station", "stations", metavar="KEY", multiple=True, help="For a DJ or an owner.")
@click.option("--listener", metavar="KEY", help="The imported listener whose history is theirs.")
def create_user(name: str, role: Role, stations: tuple[str, ...], listener: str | None) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from server.accounts import users

    user = users.create(open_home(), name, _password(), role, stations=stations, listener=listener)
    click.echo(f"Created {user.name} ({ROLE_NAMES[user.role]}).")


@user_command.command("list")
def list_users() -> None:
    """Print each user's name, role, listener key and stations."""
    from server.accounts import users

    for user in users.search(open_home())[0]:
        click.echo("\t".join([user.name, user.role, user.listener, ", ".join(user.stations)]))


@user_command.command()
@click.argument("name")
def password(name: str) -> None:
    """Set a new password, which signs the user out everywhere."""
    from server.accounts import authentication, users

    home = open_home()
    authentication.change_password(home, users.named(home, name).id, _password())
    click.echo("The password is changed.")


@user_command.command()
@click.argument("name")
@click.argument("role", type=click.Choice(["admin", "owner", "dj", "none"]))
@click.option("--station", metavar="KEY", help="Where the role holds; not for an admin.")
def role(name: str, role: str, station: str | None) -> None:
    """Give a role. With `none`, take away that at --station, or else that of admin."""
    from server.accounts import users

    if role != "none" and (role == "admin") == (station is not None):
        raise click.UsageError("A DJ or an owner needs --station, and an admin takes none.")
    home = open_home()
    user_id = users.named(home, name).id
    if station is None:
        users.set_admin(home, user_id, role == "admin")
    else:
        users.set_station_role(home, user_id, station, STATION_ROLES[role])
    click.echo("Saved.")


@user_command.command()
@click.argument("name")
@click.argument("listener")
def link(name: str, listener: str) -> None:
    """Give the account the history of an imported listener."""
    from server.accounts import users
    from server.admin import linking

    home = open_home()
    linking.link(home, users.named(home, name).id, listener)
    click.echo("Linked.")


@user_command.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete the account and its tokens. Its listening history stays."""
    from server.accounts import users

    home = open_home()
    users.remove(home, users.named(home, name).id)
    click.echo("Deleted.")


def _password() -> str:
    """Never an argument, which other users of the machine could read."""
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


@click.group("token")
def token_command() -> None:
    """Create, list and revoke API tokens."""


@token_command.command("create")
@click.option("--role", type=click.Choice(list(ROLE_NAMES)[1:]))
@click.option("--listener", metavar="KEY", help="Limit it to this listener.")
@click.option("--station", metavar="KEY", help="Limit it to this station; as a DJ by default.")
@click.option("--label", default="", help="What it is for.")
def create_token(role: Role | None, listener: str | None, station: str | None, label: str) -> None:
    """Print a new token. It cannot be shown again."""
    from server.accounts import tokens

    if not (role or listener or station):
        raise click.UsageError("Give --role admin, --listener KEY or --station KEY.")
    role = role or ("dj" if station else "listener")
    click.echo(tokens.create(open_home(), role, listener=listener, station=station, label=label))


@token_command.command("list")
def list_tokens() -> None:
    """Print each token's id, role, listener or station, and label."""
    from server.accounts import tokens

    for row in tokens.listed(open_home()):
        click.echo(f"{row.id}\t{row.role}\t{row.listener or row.station or ''}\t{row.label}")


@token_command.command()
@click.argument("token_id", metavar="ID", type=click.IntRange(1, 10**18))
def revoke(token_id: int) -> None:
    """End a token at once."""
    from server.accounts import tokens

    tokens.revoke(open_home(), token_id)
    click.echo(f"Revoked token {token_id}.")
