"""The rows of gemma-forge's own store, migrated or live. They are kept as events, one kind for each table."""

from collections.abc import Collection
from typing import Any

from psycopg.types.json import Jsonb

from forge_memory.postgres.connections import Connection, column
from forge_memory.postgres.events import EventRow


def put(connection: Connection, event: EventRow) -> None:
    """That store updates a work item and a lesson's weight in place."""
    connection.execute(
        """INSERT INTO events (id, run_id, item_key, attempt_id, kind, data, at)
           VALUES (%(id)s, %(run)s, %(item)s, %(attempt)s, %(kind)s, %(data)s, %(at)s)
           ON CONFLICT (id) DO UPDATE SET data = excluded.data, seq = DEFAULT""",
        vars(event) | {"data": Jsonb(event.data)},
    )


def lessons(connection: Connection, category: str | None = None, text: str | None = None) -> list[Any]:
    return connection.execute(
        """SELECT DISTINCT ON (data->>'category', data->>'lesson') data, run_id, item_key, at FROM events
           WHERE kind = 'store_lessons' AND (%(category)s::text IS NULL OR data->>'category' = %(category)s)
             AND (%(text)s::text IS NULL OR data->>'lesson' = %(text)s)
           ORDER BY data->>'category', data->>'lesson', seq DESC""",
        {"category": category, "text": text},
    ).fetchall()


def reflections_on(connection: Connection, items: Collection[str]) -> list[Any]:
    return connection.execute(
        """SELECT r.id, r.attempt_id, r.text FROM reflections r JOIN attempts a ON a.id = r.attempt_id
           WHERE a.item_key = ANY(%s)""",
        [list(items)],
    ).fetchall()


def attempts(connection: Connection, item: str, limit: int) -> list[dict[str, Any]]:
    return column(
        connection,
        """SELECT data FROM events WHERE kind = 'store_attempts' AND item_key = %s
           ORDER BY at DESC NULLS LAST, seq DESC LIMIT %s""",
        [item, limit],
    )


def bans(connection: Connection, limit: int) -> list[str]:
    return column(
        connection,
        """SELECT data->>'banned_pattern' FROM events
           WHERE kind = 'store_attempts' AND data->>'banned_pattern' <> ''
           GROUP BY 1 ORDER BY max(at) DESC NULLS LAST, 1 LIMIT %s""",
        [limit],
    )


def work_items(connection: Connection) -> list[dict[str, Any]]:
    return column(
        connection,
        """SELECT DISTINCT ON (run_id, item_key) data FROM events WHERE kind = 'store_work_items'
           ORDER BY run_id, item_key, seq DESC""",
    )


def run_count(connection: Connection, harness: str) -> int:
    return int(column(connection, "SELECT count(*) FROM runs WHERE labels->>'harness' = %s", [harness])[0])
