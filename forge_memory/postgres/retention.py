"""Find the packets and the attempts that are past their time, and write what stays of them."""

from collections.abc import Sequence
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from forge_memory.postgres.connections import Connection, one

_OLD: LiteralString = "< now() - make_interval(days => %(days)s)"
# A dream has read it as it now stands. One with no verdict is read only if its steps tell how they went.
_DUE_ATTEMPTS: LiteralString = f"""
    FROM attempts a WHERE outputs_dropped_at IS NULL AND recorded_at {_OLD}
    AND NOT EXISTS (SELECT FROM pending WHERE attempt_id = a.id)
    AND (dream_id IS NOT NULL
         OR EXISTS (SELECT FROM verdicts WHERE attempt_id = a.id AND dream_id IS NOT NULL))"""
# An id that was served before any dream, and that no dream has given to a lesson, resolves by its packets.
_DUE_PACKETS: LiteralString = f"""
    FROM packets p WHERE NOT served ? 'dropped_at' AND at {_OLD} AND served <> '{{}}'
    AND NOT EXISTS (
        SELECT FROM early_lessons e WHERE e.id = ANY(p.lesson_ids) AND attempt_id IS NOT NULL
        AND NOT EXISTS (SELECT FROM lessons WHERE id = e.id)
        AND NOT EXISTS (SELECT FROM lesson_keys WHERE key = e.id COLLATE "C"))"""
_STAYS: LiteralString = """jsonb_build_object(
    'dropped_at', now(), 'adds_to', coalesce(served->'adds_to', '[]'))"""


def drop_packets(connection: Connection, days: int, most: int) -> int:
    """The row stays: its id resolves, a late attempt is credited with its lessons, a holdout counts it."""
    return connection.execute(
        f"""UPDATE packets SET text = '', query = '', environment = '{{}}', served = {_STAYS}
            WHERE id = ANY(ARRAY(
                SELECT id {_DUE_PACKETS} ORDER BY at LIMIT %(most)s FOR NO KEY UPDATE SKIP LOCKED))""",
        {"days": days, "most": most},
        prepare=False,
    ).rowcount


def dropped_packet(connection: Connection, id: str) -> Any:
    """When its content went, and the lessons that it served. None if it has its content."""
    query = """SELECT (served->>'dropped_at')::timestamptz AS at, lesson_ids FROM packets
               WHERE id = %s AND served ? 'dropped_at'"""
    return one(connection, query, [id])


def due_packets(connection: Connection, days: int) -> tuple[int, int]:
    """How many, and the bytes that would go."""
    query = f"""SELECT count(*), coalesce(sum(greatest(0,
                    pg_column_size(text) + pg_column_size(query) + pg_column_size(environment)
                    + pg_column_size(served) - pg_column_size({_STAYS}))), 0) {_DUE_PACKETS}"""
    count, size = connection.execute(query, {"days": days}, prepare=False).fetchall()[0]
    return count, size


def claim_attempts(connection: Connection, days: int, most: int) -> list[Any]:
    # Before any row: an erasure or a masking takes the table, and would then wait for our rows.
    connection.execute("LOCK TABLE attempts IN ROW EXCLUSIVE MODE")
    query = f"""SELECT id, user_id, actions, output {_DUE_ATTEMPTS}
                ORDER BY recorded_at LIMIT %(most)s FOR NO KEY UPDATE SKIP LOCKED"""
    return connection.execute(query, {"days": days, "most": most}, prepare=False).fetchall()


def keep_excerpts(connection: Connection, kept: Sequence[tuple[str, list[Any], str]]) -> None:
    connection.cursor().executemany(
        "UPDATE attempts SET actions = %s, output = %s, outputs_dropped_at = now() WHERE id = %s",
        [(Jsonb(actions), output, id) for id, actions, output in kept],
    )


def due_attempts(connection: Connection, days: int, sampled: int) -> tuple[int, int, list[Any]]:
    """How many, the bytes of their steps and outputs, and some of them, each with its own bytes."""
    size: LiteralString = "pg_column_size(actions) + pg_column_size(output)"
    values = {"days": days, "most": sampled}
    query = f"SELECT count(*), coalesce(sum({size}), 0) {_DUE_ATTEMPTS}"
    count, total = connection.execute(query, values, prepare=False).fetchall()[0]
    query = f"""SELECT id, user_id, actions, output, {size} AS bytes FROM attempts
                WHERE id IN (SELECT id {_DUE_ATTEMPTS} ORDER BY md5(id) LIMIT %(most)s)"""
    return count, total, connection.execute(query, values, prepare=False).fetchall()


def table_sizes(connection: Connection) -> dict[str, int]:
    """Each with its indexes, in bytes."""
    query = """SELECT relname::text, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r'
               AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"""
    return dict(connection.execute(query, prepare=False).fetchall())
