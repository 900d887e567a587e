"""What an import needs beyond the client's own writes."""

from collections.abc import Collection, Mapping
from datetime import datetime

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import column


def take_turn(connection: Connection) -> None:
    """Two imports that lock the same items in another order would deadlock."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('import ' || current_schema(), 0))")


def stored_attempts(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM attempts WHERE id = ANY(%s)", [list(ids)]))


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
