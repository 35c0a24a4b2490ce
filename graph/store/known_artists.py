"""The artists that may show which half of a stream title is the artist.

They are those that a public station has played or holds, or that a station or an admin has tagged.
What listeners say is no evidence, and neither is a title whose order was itself a guess.
"""

from sqlalchemy import ColumnElement, Connection, Table, exists, or_, select

from graph.store import bulk, origins, private, tables
from graph.store.tables import imports, spellings, stations
from profiles import names

LONGEST_KEY = 200


def _is_aired(log: Table) -> ColumnElement[bool]:
    public = exists().where(stations.c.id == log.c.station_id, ~private.IS_PRIVATE)
    return (log.c.origin_id != origins.GUESSED_TITLE.id) & public


def _is_impersonal(tagging: Table) -> ColumnElement[bool]:
    given = tagging.c.origin_id
    by_hand = given.in_([origins.UNRECORDED.id, origins.ADMIN.id, origins.EDIT.id])
    return by_hand | given.in_(select(imports.c.origin_id).where(imports.c.listener.is_(None)))


_CREDITS = (
    select(spellings.c.artist)
    .distinct()
    .where(
        or_(
            *(
                exists().where(log.c.spelling_id == spellings.c.id, _is_aired(log))
                for log in (tables.plays, tables.replaced_plays)
            ),
            *(
                exists().where(tagging.c.spelling_id == spellings.c.id, _is_impersonal(tagging))
                for tagging in (tables.track_tags, tables.track_tag_readings)
            ),
            exists().where(tables.library.c.spelling_id == spellings.c.id),
        )
    )
)


def among(connection: Connection, keys: set[str]) -> set[str]:
    credits = connection.scalars(_CREDITS.where(bulk.among(spellings.c.artist_key, keys)))
    return keys.intersection(map(names.artist_key, credits))
