"""Finding the stations that hold or have played a track."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    for table, column in (
        ("library", "spelling_id"),
        ("replaced_plays", "spelling_id"),
        ("station_tracks", "track_id"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
