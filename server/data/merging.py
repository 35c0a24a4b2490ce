"""An admin's corrections to which names are one artist, track or tag."""

from graph.store import merges, naming
from profiles.identity import Name, NodeKind, Rule
from server.core.home import Home

__all__ = ["Name", "corrections", "merge", "spellings", "unmerge"]


def merge(home: Home, kind: NodeKind, source: Name, target: Name) -> None:
    """Makes `source` count as `target`, under the target's name, in the past and from now on."""
    with home.database.writing() as connection:
        merges.merge(connection, kind, source, target)


def unmerge(home: Home, kind: NodeKind, name: Name) -> None:
    """Undoes a merge, or sets apart a spelling that was wrongly taken for another."""
    with home.database.writing() as connection:
        merges.unmerge(connection, kind, name)


def spellings(home: Home, kind: NodeKind, name: Name) -> list[Name]:
    with home.database.reading() as connection:
        return merges.spellings(connection, kind, name)


def corrections(home: Home) -> list[Rule]:
    with home.database.reading() as connection:
        return naming.rules(connection)
