"""What an id names, and the little that `why` reads of it."""

from collections.abc import Collection
from typing import Any

from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.listings.runs import LATEST_VERDICT


def named(connection: Connection, ids: Collection[str]) -> list[Any]:
    """The kind of each thing that the reader may see under one of these ids, likeliest first."""
    return connection.execute(
        """SELECT DISTINCT * FROM (
               SELECT id, 'lesson' AS kind, 0 AS rank FROM lessons
               UNION ALL SELECT id, 'packet', 0 FROM packets
               UNION ALL SELECT id, 'attempt', 1 FROM attempts
               UNION ALL SELECT id, 'run', 2 FROM runs r
                         WHERE current_setting('forge.all_users') = 'on'
                            OR EXISTS (SELECT FROM attempts WHERE run_id = r.id)
               UNION ALL SELECT id, 'item', 3 FROM items
               UNION ALL SELECT id, 'dream', 4 FROM dreams) each
           WHERE id = ANY(%s) ORDER BY rank""",
        [list(ids)],
        prepare=False,
    ).fetchall()


def attempt_of(connection: Connection, id: str) -> str | None:
    """Of a verdict or a reflection."""
    found = column(
        connection,
        """SELECT attempt_id FROM verdicts v JOIN attempts a ON a.id = attempt_id WHERE v.id = %(id)s
           UNION ALL SELECT attempt_id FROM reflections WHERE id = %(id)s""",
        {"id": id},
    )
    return next(iter(found), None)


def erasure(connection: Connection, id: str) -> Any:
    return one(connection, "SELECT kind, counts, at FROM erasures WHERE id = %s", [id])


def migration(connection: Connection, id: str) -> Any:
    query = """SELECT started_at, verified_at,
                      (SELECT count(*) FROM attempts WHERE migration_id = m.id) AS attempts
               FROM migrations m WHERE id = %s"""
    return one(connection, query, [id])


def record_of_item(connection: Connection, id: str, most: int) -> Any:
    """Over all the items with this id that the reader may see."""
    return one(
        connection,
        f"""SELECT min(title) AS title, count(DISTINCT i.key) AS owners, count(a.id) AS attempts,
                   count(DISTINCT a.run_id) AS runs, count(*) FILTER (WHERE v.passed) AS passed,
                   count(*) FILTER (WHERE NOT v.passed) AS failed,
                   (array_agg(a.id ORDER BY a.at DESC, a.seq DESC))[:%s::int] AS latest
            FROM items i LEFT JOIN attempts a ON a.item_key = i.key {LATEST_VERDICT} WHERE i.id = %s""",
        [most, id],
    )


def lessons_of_attempt(connection: Connection, id: str) -> list[Any]:
    """Those that it taught, and those that it was a trial of."""
    return connection.execute(
        """SELECT l.id, l.kind, l.text, bool_or(taught) AS taught FROM (
               SELECT lesson_id, true AS taught FROM sources WHERE attempt_id = %(id)s
               UNION ALL SELECT lesson_id, false FROM trials WHERE attempt_id = %(id)s AND counted) each
           JOIN lessons l ON l.id = lesson_id WHERE l.state IN ('live', 'superseded', 'retired', 'held')
           GROUP BY l.id, l.kind, l.text ORDER BY taught DESC, l.id""",
        {"id": id},
    ).fetchall()


def why_empty(connection: Connection, packet: str) -> Any:
    """The reason that its recall logged, and whether that was asked anything."""
    query = """SELECT served->>'why_empty' AS reason, item_key IS NOT NULL OR query <> '' AS was_asked
               FROM packets WHERE id = %s"""
    return one(connection, query, [packet])


def last_empty_packet(connection: Connection, runs: list[str] | None, item: str | None) -> str | None:
    found = column(
        connection,
        """SELECT id FROM packets
           WHERE text = '' AND tokens = 0 AND served <> '{}'
             AND (%(runs)s::text[] IS NULL OR run_id = ANY(%(runs)s))
             AND (%(item)s::text IS NULL OR item_key IN (SELECT key FROM items WHERE id = %(item)s))
           ORDER BY seq DESC LIMIT 1""",
        {"runs": runs, "item": item},
    )
    return next(iter(found), None)


def items_holding(connection: Connection, words: list[str]) -> list[Any]:
    """The two items whose ids and titles hold the most of these words."""
    return connection.execute(
        """SELECT id, count(DISTINCT word) AS held FROM items, unnest(%s::text[]) word
           WHERE strpos(' ' || translate(lower(id || ' ' || title), '-_/.', '    '), ' ' || word) > 0
           GROUP BY id ORDER BY held DESC, id LIMIT 2""",
        [words],
    ).fetchall()
