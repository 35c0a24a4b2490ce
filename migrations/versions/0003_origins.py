"""Every fact has an origin. What is stored already gets origin 0, or is its station's claim."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

FACTS = "listens", "plays", "replaced_plays", "library", "station_tags", "track_tags"
INT, SMALL, BIG, REAL, TEXT = sa.Integer, sa.SmallInteger, sa.BigInteger, sa.Double, sa.Text
DETAILS = dict.fromkeys(("name", "url", "country", "language", "timezone", "description"), TEXT)
LISTEN = {"listener_id": INT, "station_id": INT, "spelling_id": INT, "event": SMALL}
# The key and the values of each table of readings, and what tells one reading from the next.
READINGS: dict[str, tuple[dict[str, Any], dict[str, Any], str]] = {
    "listen": (LISTEN | {"time": BIG, "wall": BIG}, {"count": BIG, "seconds": REAL}, "origin_id"),
    "play": (
        {"station_id": INT, "time": BIG, "spelling_id": INT, "wall": BIG},
        {"seconds": REAL, "in_set": SMALL},
        "origin_id",
    ),
    "station_tag": ({"station_id": INT, "label": TEXT}, {"weight": REAL}, "origin_id"),
    "track_tag": ({"spelling_id": INT, "label": TEXT}, {"weight": REAL}, "origin_id"),
    "library": (
        {"station_id": INT, "path": TEXT},
        {"spelling_id": INT, "seconds": REAL, "album": TEXT, "tags": TEXT},
        "turn",
    ),
    "station": ({"station_id": INT}, DETAILS | {"votes": BIG}, "turn"),
}
# A mark's `time` was 0 where there is a `wall`.
CLAIMS = """
    UPDATE listens SET origin_id = -2
    WHERE listener_id IN (SELECT listener_id FROM hearsay) AND EXISTS (
        SELECT 1 FROM hearsay h
        WHERE h.listener_id = listens.listener_id AND h.station_id = listens.station_id
          AND h.spelling_id = listens.spelling_id AND h.event = listens.event
          AND h.time = CASE WHEN listens.wall = 0 THEN listens.time ELSE 0 END
          AND h.wall = listens.wall)"""


def _create(name: str, key: list[str], required: dict[str, Any], optional: dict[str, Any]) -> None:
    numbered = key == ["id"]
    op.create_table(
        name,
        *(sa.Column(n, t, nullable=False, autoincrement=n == "id") for n, t in required.items()),
        *(sa.Column(n, t) for n, t in optional.items()),
        sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{name}")),
        sqlite_autoincrement=numbered,
        sqlite_with_rowid=numbered,
    )


def _index(table: str, columns: list[str], where: str) -> None:
    name, only = op.f(f"ix_{table}_{'_'.join(columns)}"), sa.text(where)
    op.create_index(name, table, columns, sqlite_where=only, postgresql_where=only)


def upgrade() -> None:
    for table in FACTS:
        op.add_column(table, sa.Column("origin_id", INT, nullable=False, server_default="0"))
    op.add_column("stations", sa.Column("origin_id", INT))
    op.execute("UPDATE stations SET origin_id = 0")
    op.execute(CLAIMS)
    op.drop_table("hearsay")
    _index("listens", ["listener_id", "station_id"], "origin_id = -2")
    _index("listens", ["listener_id", "time"], "event != 0")

    for fact, (key, values, last) in READINGS.items():
        _create(f"{fact}_readings", [*key, last], key | {"origin_id": INT, last: INT}, values)
    for table in *FACTS, "stations", *(f"{fact}_readings" for fact in READINGS):
        if not table.startswith("listen"):
            _index(table, ["origin_id"], "origin_id > 0")

    described = dict.fromkeys(("uploader", "service", "station", "state"), TEXT)
    _create("origins", ["id"], {"id": INT}, described | {"time": BIG})
    file = {"file": TEXT, "digest": TEXT, "options": sa.JSON, "report": sa.JSON}
    _create("imports", ["origin_id"], {"origin_id": INT} | file, {"listener": TEXT})
    _create("former_stations", ["key"], {"key": TEXT}, {"successor": TEXT})
    pair = {"origin_id": INT, "listener_id": INT}
    _create("imported_listeners", [*pair], pair, {})
    packs = {"id": INT, "origin_id": INT, "kind": TEXT, "rows": TEXT, "size": INT}
    _create("shelved_rows", ["id"], packs, {"listener": TEXT})
    op.create_index(op.f("ix_shelved_rows_origin_id"), "shelved_rows", ["origin_id"])
