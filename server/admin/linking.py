"""Gives an account the history of an imported listener. Only an admin may."""

from dataclasses import replace

from graph.errors import NotFoundError, SkywaveError
from graph.store import lookup, personal
from server.accounts import users
from server.accounts.viewer import is_own_key, new_listener_key
from server.core.home import Home
from server.uploads import steps, storage
from server.uploads.storage import Scope


def link(home: Home, user_id: int, listener: str) -> None:
    """All that is kept under the account's own key joins that history: tokens and uploads too.

    The history of a listener that it was linked to before stays where it is.
    """
    former = users.get(home, user_id).listener
    if former == listener:
        return
    with storage.deciding(home):
        uploads = storage.listed(home, Scope("listener", former)) if is_own_key(former) else []
        if any(steps.state(home, upload).stage == "importing" for upload in uploads):
            raise SkywaveError("A file of theirs is being imported. Link them once it is done.")
        with home.database.writing() as connection:
            if lookup.listener_id(connection, listener) is None:
                raise NotFoundError(f"There is no listener {listener!r}.")
            users.require_unclaimed(connection, listener)
            if is_own_key(former):
                personal.merge_listeners(connection, former, listener)
            users.set_listener(connection, user_id, listener)
        for upload in uploads:
            storage.save(home, replace(upload, scope=Scope("listener", listener)))


def unlink(home: Home, user_id: int) -> None:
    """The account starts an empty history; that of the imported listener stays."""
    with home.database.writing() as connection:
        if users.by_id(connection, user_id).linked:
            users.set_listener(connection, user_id, new_listener_key())
