"""What an import needs beyond the client's own writes."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from forge_memory.postgres.connections import Connection, column


def take_turn(connection: Connection) -> None:
    """Two imports that lock the same items in another order would deadlock."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('import ' || current_schema(), 0))")


def stored_attempts(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM attempts WHERE id = ANY(%s)", [list(ids)]))


def stored_shapes(connection: Connection, ids: Collection[str]) -> dict[str, Any]:
    """By id, the `fingerprint` and the number of `steps` of those that are stored."""
    query = "SELECT id, fingerprint, jsonb_array_length(actions) AS steps FROM attempts WHERE id = ANY(%s)"
    return {row.id: row for row in connection.execute(query, [list(ids)])}


def backdate(connection: Connection, times: Mapping[str, datetime]) -> None:
    """Give these verdicts and reflections the times that their source states."""
    if times:
        connection.execute(
            """WITH given AS (SELECT * FROM unnest(%s::text[], %s::timestamptz[]) AS given (id, at)),
                    judged AS (UPDATE verdicts v SET at = given.at FROM given WHERE v.id = given.id)
               UPDATE reflections r SET at = given.at FROM given WHERE r.id = given.id""",
            [list(times), list(times.values())],
            prepare=False,
        )


def has_run(connection: Connection, run: str) -> bool:
    return bool(column(connection, "SELECT id FROM runs WHERE id = %s", [run]))


def attempts_matching(connection: Connection, wanted: Mapping[str, str | None]) -> list[Any]:
    """By any of attempt, item, run, user and target, each with its standing verdict."""
    return connection.execute(
        """SELECT a.id, a.target, v.passed, v.score, v.verified, v.seq IS NOT NULL AS judged
           FROM attempts a JOIN items i ON i.key = a.item_key
           LEFT JOIN LATERAL (
               SELECT * FROM verdicts WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1) v ON true
           WHERE (%(attempt)s::text IS NULL OR a.id = %(attempt)s)
             AND (%(item)s::text IS NULL OR i.id = %(item)s)
             AND (%(run)s::text IS NULL OR a.run_id = %(run)s)
             AND (%(user)s::text IS NULL OR a.user_id = %(user)s)
             AND (%(target)s::text IS NULL OR a.target = %(target)s)
           ORDER BY a.seq""",
        wanted,
        prepare=False,
    ).fetchall()
