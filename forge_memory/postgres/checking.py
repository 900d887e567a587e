"""Read derived rows beside what they were derived from, and put right those that differ."""

from collections.abc import Collection, Iterator
from typing import Any, LiteralString

from dream.model import Lesson
from forge_memory.postgres import evidence, lessons
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.episodes import TELLS_OF_STEPS, UNJUDGED
from forge_memory.postgres.history import ITEM_COLUMNS
from forge_memory.postgres.long_ids import ID_AS_GIVEN

_AT_ONCE = 200

# The rows that should have an owner, by table.
_STRAYS: dict[LiteralString, LiteralString] = {
    "lesson_keys": "NOT EXISTS (SELECT FROM lessons WHERE id = lesson_id)",
    "lesson_vectors": "NOT EXISTS (SELECT FROM lessons WHERE id = lesson_id)",
    "trials": "NOT EXISTS (SELECT FROM lessons WHERE id = lesson_id)",
    "item_terms": "NOT EXISTS (SELECT FROM items i WHERE i.key = item_key)",
}

# Evidence that no dream took in, and that none will. The first after an upgrade takes all unjudged attempts.
_UNQUEUED: LiteralString = f"""
    SELECT item_key, id AS attempt_id, NULL AS lesson_id FROM attempts a
    WHERE id IN (SELECT attempt_id FROM verdicts WHERE dream_id IS NULL
                 UNION SELECT attempt_id FROM reflections WHERE dream_id IS NULL
                 UNION SELECT id FROM attempts a WHERE {UNJUDGED} AND {TELLS_OF_STEPS}
                       AND (SELECT dream_version IS NOT NULL FROM dreams ORDER BY number DESC LIMIT 1))
      AND NOT EXISTS (SELECT FROM pending WHERE attempt_id = a.id)
    UNION SELECT NULL, NULL, lesson_id FROM notes n
    WHERE dream_id IS NULL AND NOT EXISTS (SELECT FROM pending WHERE lesson_id = n.lesson_id)"""

# The entries whose sentence is not the one that their row of `supersessions` makes.
_UNLIKE_THEIR_ROW: LiteralString = f"""
    SELECT position FROM {lessons.JOURNAL} WHERE what = 'superseded' AND NOT coalesce(
        why LIKE 'replaced by ' || successor || ' in %: ' || successor_reason, why = 'erased')"""


def is_replica(connection: Connection) -> bool:
    return bool(one(connection, "SELECT pg_is_in_recovery()")[0])


def lesson_rows(connection: Connection, ids: Collection[str] | None = None) -> Iterator[list[Any]]:
    """Each lesson that the projection or the journal knows, with its last entry and its index rows."""
    return _batches(
        connection,
        """SELECT known.id, l.id IS NOT NULL AS projected, l.body::text, l.kind, l.user_id, l.state,
                  l.version, l.position, l.text, l.tasks,
                  (SELECT to_json(j) FROM journal j WHERE lesson_id = known.id
                   ORDER BY position DESC LIMIT 1) AS entry,
                  (SELECT count(*) FILTER (WHERE new_version) FROM journal
                   WHERE lesson_id = known.id) AS versions,
                  ARRAY(SELECT key FROM lesson_keys WHERE lesson_id = known.id) AS keys,
                  (SELECT embedding::real[] FROM lesson_vectors WHERE lesson_id = known.id) AS vector
           FROM (SELECT id FROM lessons UNION SELECT lesson_id FROM journal) known
           LEFT JOIN lessons l USING (id)
           WHERE %(ids)s::text[] IS NULL OR known.id = ANY(%(ids)s)""",
        {"ids": None if ids is None else list(ids)},
    )


def item_rows(connection: Connection) -> Iterator[list[Any]]:
    """Each item that is marked as findable, with its index rows."""
    return _batches(
        connection,
        f"""SELECT {ITEM_COLUMNS},
                  ARRAY(SELECT t.key FROM item_terms t WHERE item_key = i.key) AS terms,
                  (SELECT embedding::real[] FROM item_vectors WHERE item_key = i.key) AS vector
           FROM items i WHERE indexed""",
    )


def absent_attempts(connection: Connection, ids: Collection[str]) -> set[str]:
    query: LiteralString = "SELECT unnest(%s::text[]) EXCEPT SELECT id FROM attempts WHERE id = ANY(%s)"
    return set(column(connection, query, [list(ids)] * 2))


def unqueued(connection: Connection) -> list[str]:
    return [row.attempt_id or row.lesson_id for row in connection.execute(_UNQUEUED)]


def queue_again(connection: Connection) -> None:
    connection.execute(f"INSERT INTO pending (item_key, attempt_id, lesson_id) {_UNQUEUED}")


def wrong_supersessions(connection: Connection) -> int:
    return len(connection.execute(_UNLIKE_THEIR_ROW).fetchall())


def refill_supersessions(connection: Connection) -> None:
    """The journal's trigger does it."""
    connection.execute(f"UPDATE journal SET why = why WHERE position IN ({_UNLIKE_THEIR_ROW})")


def items_missing_summaries(connection: Connection) -> list[str]:
    """Items with a dreamt pass or failure that the timeline of incidents lacks."""
    return column(
        connection,
        """SELECT DISTINCT item_key FROM attempts a
           WHERE NOT EXISTS (SELECT FROM ticks WHERE attempt_id = a.id)
             AND NOT EXISTS (SELECT FROM pending WHERE item_key = a.item_key)
             AND (SELECT passed IS NOT NULL AND NOT d.held FROM verdicts LEFT JOIN dreams d ON d.id = dream_id
                  WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1)""",
    )


def strays(connection: Connection) -> dict[str, int]:
    found = {
        table: one(connection, f"SELECT count(*) FROM {table} WHERE {ownerless}")[0]
        for table, ownerless in _STRAYS.items()
    }
    return {table: count for table, count in found.items() if count}


def delete_strays(connection: Connection) -> None:
    for table, ownerless in _STRAYS.items():
        connection.execute(f"DELETE FROM {table} WHERE {ownerless}")


def items_behind(connection: Connection, ids: Collection[str]) -> list[str]:
    """By every table that links these lessons to items, as any one may be damaged."""
    return column(
        connection,
        """SELECT key FROM items WHERE key IN (
               SELECT unnest(quoted_items) FROM journal WHERE lesson_id = ANY(%(ids)s)
               UNION SELECT key FROM lesson_keys WHERE lesson_id = ANY(%(ids)s)
               UNION SELECT item_key FROM trials WHERE lesson_id = ANY(%(ids)s)
               UNION SELECT item_key FROM sources JOIN attempts ON id = attempt_id
                     WHERE lesson_id = ANY(%(ids)s))""",
        {"ids": list(ids)},
    )


def delete_unreadable_evidence(connection: Connection, ids: Collection[str]) -> None:
    for id in ids:
        try:
            evidence.read(connection, [id])
        except ValueError:
            for table in ("sources", "trials"):
                connection.execute(f"DELETE FROM {table} WHERE lesson_id = %s", [id])


def stand_in(connection: Connection, lesson: Lesson) -> None:
    """A readable row at the journal's version, for a pass to start from."""
    connection.execute("DELETE FROM lessons WHERE id = %s", [lesson.id])
    connection.execute(
        """INSERT INTO lessons (id, user_id, kind, state, version, position, text, body)
           SELECT %(id)s, %(user)s, %(kind)s, %(state)s, coalesce(max(version), 0),
                  coalesce(max(position), 0), %(text)s, %(body)s::json
           FROM journal WHERE lesson_id = %(id)s""",
        {name: getattr(lesson, name) for name in ("id", "user", "kind", "state", "text")}
        | {"body": lessons.encode(lesson)},
    )


def fact_log_rows(connection: Connection, user: str) -> list[Any]:
    return connection.execute(
        f"""SELECT {ID_AS_GIVEN} AS id, position, thread, op, body::text
            FROM fact_log WHERE user_id = %s ORDER BY position""",
        [user],
    ).fetchall()


def fact_rows(connection: Connection, user: str) -> Iterator[list[Any]]:
    return _batches(
        connection,
        f"""SELECT {ID_AS_GIVEN} AS id, version, thread, waiting, filed, packed, body::text,
                   embedding::real[] AS vector
            FROM facts WHERE user_id = %s""",
        [user],
    )


def raise_fact_versions(connection: Connection) -> None:
    """So that the next entry's position is after every other."""
    connection.execute(
        """UPDATE fact_users u SET version = last
           FROM (SELECT user_id, max(position) AS last FROM fact_log GROUP BY 1) logged
           WHERE logged.user_id = u.user_id AND version < last"""
    )


def _batches(connection: Connection, query: LiteralString, parameters: Any = None) -> Iterator[list[Any]]:
    with connection.cursor("checking") as cursor:
        cursor.execute(query, parameters)
        while batch := cursor.fetchmany(_AT_ONCE):
            yield batch
