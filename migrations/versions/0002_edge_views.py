"""The six edge kinds as views, each with two ids and a weight."""

from alembic import op

revision = "0002"
down_revision = "0001"

VIEWS = {
    # A play ends after its seconds, else at the next play, 15 minutes at most.
    # Starts of a track under a minute apart are one play, and share their `first_time`.
    "airings": """
        SELECT p.station_id, s.track_id, p.time AS start_time,
               p.time + COALESCE(
                   CAST({whole}(p.seconds * 1000) AS BIGINT),
                   (SELECT MIN(n.time) - p.time FROM plays n
                    WHERE n.station_id = p.station_id
                      AND n.time > p.time AND n.time < p.time + 900000),
                   900000) AS end_time,
               (SELECT f.time FROM plays f
                WHERE f.station_id = p.station_id AND f.time <= p.time
                  AND (SELECT track_id FROM spellings WHERE id = f.spelling_id) = s.track_id
                  AND NOT EXISTS (
                      SELECT 1 FROM plays e
                      WHERE e.station_id = f.station_id
                        AND e.time < f.time AND e.time > f.time - 60000
                        AND (SELECT track_id FROM spellings WHERE id = e.spelling_id) = s.track_id)
                ORDER BY f.time DESC LIMIT 1) AS first_time
        FROM plays p JOIN spellings s ON s.id = p.spelling_id""",
    "edge_listener_station": """
        SELECT listener_id, station_id, listens AS weight
        FROM listener_stations WHERE listens > 0""",
    "edge_station_track": "SELECT station_id, track_id, plays AS weight FROM station_tracks",
    # Tags on an artist reach all of its tracks.
    "edge_track_tag": """
        SELECT t.id AS track_id, g.tag_id, SUM(g.weight) AS weight
        FROM tracks t
        JOIN tracks tagged ON tagged.artist_id = t.artist_id AND tagged.key IN (t.key, '')
        JOIN spellings s ON s.track_id = tagged.id
        JOIN track_tags g ON g.spelling_id = s.id
        GROUP BY t.id, g.tag_id""",
    # A listen credits what was on air during it; with no length, the track at its start.
    # Its end is given twice, since PostgreSQL's index serves only a bound that is an integer.
    "edge_listener_track": """
        SELECT listener_id, track_id, SUM(weight) AS weight FROM (
            SELECT listener_id, track_id, listens AS weight FROM listener_tracks WHERE listens > 0
            UNION ALL
            SELECT listener_id, track_id, 1 FROM (
                SELECT DISTINCT l.listener_id, a.station_id, a.track_id, a.first_time
                FROM listens l JOIN airings a ON a.station_id = l.station_id
                    AND a.start_time >= COALESCE(
                        (SELECT MAX(time) FROM plays
                         WHERE station_id = l.station_id AND time <= l.time), l.time)
                    AND a.start_time < l.time + COALESCE(NULLIF(l.seconds, 0) * 1000, 1)
                    AND a.start_time <= l.time + CAST(COALESCE(l.seconds, 0) * 1000 AS BIGINT)
                    AND a.end_time > l.time
                WHERE l.event = 0 AND l.spelling_id = 0 AND l.time <> 0
            ) AS on_air
        ) AS heard GROUP BY listener_id, track_id""",
    "edge_station_tag": """
        SELECT station_id, tag_id, SUM(weight) AS weight FROM (
            SELECT station_id, tag_id, weight FROM station_tags
            UNION ALL
            SELECT p.station_id, g.tag_id, p.plays
            FROM station_tracks p JOIN edge_track_tag g ON g.track_id = p.track_id
        ) AS tagged GROUP BY station_id, tag_id""",
    "edge_listener_tag": """
        SELECT listener_id, tag_id, SUM(weight) AS weight FROM (
            SELECT listener_id, tag_id, weight FROM listener_tags
            UNION ALL
            SELECT v.listener_id, g.tag_id, v.weight
            FROM edge_listener_station v
            JOIN (SELECT DISTINCT station_id, tag_id FROM station_tags) AS g
                ON g.station_id = v.station_id
            UNION ALL
            SELECT h.listener_id, g.tag_id, h.weight
            FROM edge_listener_track h JOIN edge_track_tag g ON g.track_id = h.track_id
        ) AS tagged GROUP BY listener_id, tag_id""",
}


def upgrade() -> None:
    # SQLite's cast drops a fraction, where PostgreSQL's rounds it.
    whole = "" if op.get_bind().dialect.name == "sqlite" else "TRUNC"
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query.format(whole=whole)}")
