"""API tokens: an admin's, one listener's, or one station's."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from graph.errors import NotFoundError, SkywaveError
from graph.store import lookup
from server.accounts import credentials
from server.accounts.tables import tokens, users
from server.accounts.viewer import Role, Viewer
from server.core import clock
from server.core.home import Home

PREFIX = "sw_"
LONGEST_LABEL = 100
_BY_DIGEST = select(*tokens.c["role", "listener", "station"]).where(
    tokens.c.digest == bindparam("digest", "")
)


def create(
    home: Home,
    role: Role,
    *,
    listener: str | None = None,
    station: str | None = None,
    label: str = "",
    by: Viewer | None = None,
) -> str:
    """Returns the token, which cannot be read again. It never allows more than `by` may do."""
    if bool(listener) != (role == "listener"):
        raise SkywaveError("A listener token needs a listener, and no other token takes one.")
    if bool(station) != (role in ("dj", "owner")):
        raise SkywaveError("A DJ or owner token needs a station, and no other token takes one.")
    if len(label) > LONGEST_LABEL or not label.isprintable():
        raise SkywaveError(f"A label takes up to {LONGEST_LABEL} printable characters.")
    if by and not _may_grant(by, role, listener, station):
        raise SkywaveError("A token cannot allow more than you may do yourself.")
    token = PREFIX + credentials.new_secret()
    with home.database.writing() as connection:
        if station:
            lookup.station(connection, station)
        connection.execute(
            tokens.insert().values(
                digest=credentials.digest(token),
                label=label,
                role=role,
                listener=listener or None,
                station=station or None,
                user_id=by and by.user_id,
                created=clock.now(),
            )
        )
    return token


def listed(home: Home, user_id: int | None = None) -> list[Row[Any]]:
    """Every token, or those that one user made, newest first."""
    shown = tokens.c["id", "label", "role", "listener", "station", "created"]
    query = select(*shown, users.c.name.label("maker")).outerjoin(users)
    if user_id is not None:
        query = query.where(tokens.c.user_id == user_id)
    with home.database.reading() as connection:
        return list(connection.execute(query.order_by(tokens.c.id.desc())))


def revoke(home: Home, token_id: int, user_id: int | None = None) -> None:
    """Ends a token at once; with `user_id`, only one that this user made."""
    statement = tokens.delete().where(tokens.c.id == token_id)
    if user_id is not None:
        statement = statement.where(tokens.c.user_id == user_id)
    with home.database.writing() as connection:
        if not connection.execute(statement).rowcount:
            raise NotFoundError(f"There is no token {token_id}.")


def revoke_beyond(connection: Connection, maker: Viewer) -> None:
    """Ends the user's tokens that allow more than the user now may do."""
    own = connection.execute(select(tokens).where(tokens.c.user_id == maker.user_id))
    beyond = [row.id for row in own if not _may_grant(maker, row.role, row.listener, row.station)]
    connection.execute(tokens.delete().where(tokens.c.id.in_(beyond)))


def _may_grant(maker: Viewer, role: Role, listener: str | None, station: str | None) -> bool:
    if listener:
        return maker.is_listener(listener)
    if station:
        return maker.is_owner(station) if role == "owner" else maker.is_staff(station)
    return maker.is_admin


def bearer(home: Home, token: str) -> Viewer | None:
    """Whom the token stands for. Nothing is cached, so a revoked one fails at once everywhere."""
    for role, listener, station in home.database.rows(_BY_DIGEST, digest=credentials.digest(token)):
        if station is None:
            return Viewer(role, listener)
        stations = frozenset([station])
        return Viewer(role, None, stations, stations if role == "owner" else frozenset())
    return None
